// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/message.h"
#include "daemon/connect.h"
#include "daemon/streams.h"

static int open_stream(struct streams *streams, int session,
		       const struct ktape_channel_info *channel, uint32_t cpu)
{
	const int fd = ktape_stream_open(session, channel->channel, cpu);
	struct stream *list;

	if (fd == -ENXIO)
		return 0;
	if (fd == -EBUSY)
		return fail(HAS_A_READER);
	if (fd == -EPERM)
		return fail(LOCKED_DOWN);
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
	list[streams->count++] = (struct stream){ .file = OUTPUT_FILE(channel, cpu), .fd = fd };
	return 0;
}

/* Appends those that have appeared: of a CPU that has come online, or of a new channel. */
int streams_open_new(struct streams *streams, int session)
{
	for (uint32_t id = streams->nr_channels; id < KTAPE_MAX_CHANNELS; id++) {
		if (ktape_channel_get_info(session, id, &streams->channels[id]))
			break;
		if (streams->channels[id].format != KTAPE_FORMAT_CTF &&
		    streams->channels[id].mode == KTAPE_MODE_OVERWRITE)
			return fail("only CTF can be drained in overwrite mode; add --flight");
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

static uint64_t key_of(const struct stream *stream)
{
	return (uint64_t)stream->file.channel->channel << 32 | stream->file.cpu;
}

void streams_note(struct streams *streams, uint32_t place, struct ledger *ledger)
{
	const uint64_t key = key_of(&streams->list[place]);

	streams->list[place].file.place = place;
	ledger_put(ledger, LEDGER_STREAM, place, &key, sizeof(key));
	ledger_commit(ledger);
}

void streams_restore_order(struct streams *streams, const struct ledger *ledger)
{
	struct stream *list = streams->list;
	uint64_t key;

	for (uint32_t place = 0; ledger_get(ledger, LEDGER_STREAM, place, &key, sizeof(key));
	     place++) {
		for (uint32_t i = place; i < streams->count; i++) {
			const struct stream stream = list[i];

			if (key_of(&stream) != key)
				continue;
			list[i] = list[place];
			list[place] = stream;
			break;
		}
	}
}

static size_t map_size(const struct ktape_ring_meta *meta)
{
	return meta->data_offset + (size_t)meta->nr_packets * meta->packet_size;
}

int stream_map(struct stream *stream)
{
	const size_t first = sizeof(struct ktape_ring_meta);
	void *ring;

	if (stream->ring)
		return 0;
	ring = mmap(NULL, first, PROT_READ, MAP_SHARED, stream->fd, 0);
	if (ring != MAP_FAILED) {
		const size_t size = map_size(ring);

		munmap(ring, first);
		ring = mmap(NULL, size, PROT_READ, MAP_SHARED, stream->fd, 0);
	}
	if (ring == MAP_FAILED)
		return fail("cannot map a buffer: %s", strerror(errno));
	stream->ring = ring;
	return 0;
}

/* Their output files are the caller's to close. */
void streams_close(struct streams *streams)
{
	for (struct stream *stream = streams->list; stream < streams->list + streams->count;
	     stream++) {
		if (stream->ring)
			munmap((void *)stream->ring, map_size(stream->ring));
		close(stream->fd);
		free(stream->own);
	}
	for (uint32_t id = 0; id < streams->nr_channels; id++)
		free(streams->is_open[id]);
	free(streams->list);
}
