// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/message.h"
#include "daemon/streams.h"

#define MAX_PIPE_SIZE (1U << 20)

static int open_pipe(struct stream *stream, uint64_t packet_size)
{
	if (pipe2(stream->pipe, O_CLOEXEC))
		return fail("cannot make a pipe: %s", strerror(errno));
	/* If this is refused, a packet just takes more splices. */
	fcntl(stream->pipe[0], F_SETPIPE_SZ, (int)MIN(packet_size, MAX_PIPE_SIZE));
	stream->pipe_size = fcntl(stream->pipe[0], F_GETPIPE_SZ);
	return 0;
}

static int open_stream(struct streams *streams, int session,
		       const struct ktape_channel_info *channel, uint32_t cpu)
{
	const int fd = ktape_stream_open(session, channel->channel, cpu);
	struct stream *list;

	if (fd == -ENXIO)
		return 0;
	if (fd == -EBUSY)
		return fail(HAS_A_READER);
	if (fd < 0)
		return fail("cannot open stream %u of channel '%s': %s", cpu, channel->name,
			    strerror(-fd));

	list = reallocarray(streams->list, streams->count + 1, sizeof(*list));
	if (!list) {
		close(fd);
		return fail("out of memory");
	}
	streams->list = list;
	streams->is_open[channel->channel][cpu] = true;
	list[streams->count] = (struct stream){
		.file = { .channel = channel, .cpu = cpu, .fd = -1, .index_fd = -1 },
		.fd = fd,
		.pipe = { -1, -1 },
	};
	return open_pipe(&list[streams->count++], channel->packet_size);
}

/* Appends those that have appeared: of a CPU that has come online, or of a new channel. */
int streams_open_new(struct streams *streams, int session)
{
	for (uint32_t id = streams->nr_channels; id < KTAPE_MAX_CHANNELS; id++) {
		if (ktape_channel_get_info(session, id, &streams->channels[id]))
			break;
		if (streams->channels[id].format == KTAPE_FORMAT_XTRACE &&
		    streams->channels[id].mode == KTAPE_MODE_OVERWRITE)
			return fail("xtrace cannot be drained in overwrite mode; add --flight");
		streams->is_open[id] = calloc(streams->channels[id].stream_limit, sizeof(bool));
		if (!streams->is_open[id])
			return fail("out of memory");
		streams->nr_channels++;
	}
	if (!streams->nr_channels)
		return fail("the session has no channels");

	for (uint32_t id = 0; id < streams->nr_channels; id++) {
		const struct ktape_channel_info *channel = &streams->channels[id];

		for (uint32_t cpu = 0; cpu < channel->stream_limit; cpu++) {
			if (!streams->is_open[id][cpu] &&
			    open_stream(streams, session, channel, cpu))
				return -1;
		}
	}
	return 0;
}

/* Their output files are the caller's to close. */
void streams_close(struct streams *streams)
{
	for (uint32_t i = 0; i < streams->count; i++) {
		close(streams->list[i].pipe[0]);
		close(streams->list[i].pipe[1]);
		close(streams->list[i].fd);
	}
	for (uint32_t id = 0; id < streams->nr_channels; id++)
		free(streams->is_open[id]);
	free(streams->list);
}
