// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/message.h"
#include "base/units.h"
#include "daemon/image.h"
#include "daemon/xtrace.h"
#include "qemu/settings.h"
#include "qemu/sink.h"

#define RESERVE_SIZE (256 << 10)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for all of these */
static struct image image;
static struct output output;
static struct sink_totals totals;
static int reserve = -1; /* room on the disk, for the summary after it has filled */
static _Atomic bool has_failed;

/* Times are those of the host's wall clock. */
static void describe(void)
{
	static const uint32_t formats[NR_FILES] = { KTAPE_FORMAT_XTRACE,
						    KTAPE_FORMAT_XTRACE_SNAPSHOT,
						    KTAPE_FORMAT_XTRACE_TASKS };

	image.info = (struct ktape_session_info){ .nr_channels = NR_FILES, .clock_hz = 1 };
	for (uint32_t id = 0; id < NR_FILES; id++)
		image.channels[id] = (struct ktape_channel_info){
			.channel = id,
			.format = formats[id],
			.flags = (settings.has_threads ? KTAPE_CHANNEL_PER_THREAD : 0) |
				 (settings.has_order ? KTAPE_CHANNEL_MEMORY_ORDER : 0),
		};
}

struct stream *sink_open(uint32_t nr_streams)
{
	struct stream *streams = calloc(nr_streams, sizeof(*streams));
	int err = streams ? 0 : fail("out of memory");

	describe();
	output_prepare_process();
	err = err ?: output_open_image(&output, settings.out, &image, &settings.storage, NULL);
	for (uint32_t i = 0; !err && i < nr_streams * NR_FILES; i++) {
		struct output_file *file = &streams[i / NR_FILES].files[i % NR_FILES];

		*file = OUTPUT_FILE(&image.channels[i % NR_FILES], i / NR_FILES);
		err = output_file_open(file, &output);
	}
	if (err) {
		free(streams);
		return NULL;
	}
	reserve = openat(output.dir, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, OUTPUT_FILE_MODE);
	fallocate(reserve, 0, 0, RESERVE_SIZE);
	return streams;
}

void sink_set_vector_length(uint32_t length)
{
	output.info.vector_bits = 8 * length;
}

bool sink_has_failed(void)
{
	return has_failed;
}

/* After one stream has failed, the others are cut too, and so leave the reserve alone. */
static void put(struct stream *stream, unsigned int which, struct ktape_packet packet,
		const void *data)
{
	struct output_file *file = &stream->files[which];

	packet.tag |= stream->tag;
	packet.time_begin = time(NULL);
	pthread_mutex_lock(&lock);
	file->is_cut |= has_failed && which == FILE_INSTRUCTIONS && packet.used;
	if (output_file_put(file, &packet, data) && !has_failed) {
		has_failed = true;
		close(reserve);
	}
	totals.nr_instructions += file->is_cut ? 0 : packet.nr_events;
	pthread_mutex_unlock(&lock);
}

void stream_add(struct stream *stream, unsigned int file, const void *data, size_t size)
{
	put(stream, file, (struct ktape_packet){ .used = size }, data);
}

void stream_flush(struct stream *stream)
{
	const struct ktape_packet packet = { .used = stream->at - stream->buffer,
					     .nr_events =
						     stream->nr_instructions - stream->nr_sent };

	put(stream, FILE_INSTRUCTIONS, packet, stream->buffer);
	stream->sent_size += packet.used;
	stream->nr_sent = stream->nr_instructions;
	stream->at = stream->buffer;
}

bool stream_begin(struct stream *stream, uint64_t tag)
{
	struct ktape_xtrace_header header =
		xtrace_header(output.info.vector_bits, image.channels[0].flags);

	memset(stream, 0, offsetof(struct stream, files));
	stream->buffer = malloc(SINK_BUFFER_SIZE);
	if (!stream->buffer) {
		has_failed = fail("out of memory");
		return false;
	}
	stream->at = stream->buffer;
	stream->tag = tag;
	stream->next_pc = 1;
	header.counts_all_instructions = settings.counts_all;
	stream_flush(stream);
	stream_add(stream, FILE_SNAPSHOTS, &header, sizeof(header));
	stream_add(stream, FILE_TASKS, XTRACE_TASKS_HEADING, strlen(XTRACE_TASKS_HEADING));
	return true;
}

void stream_end(struct stream *stream, enum ktape_xtrace_end end)
{
	stream_flush(stream);
	for (unsigned int file = 0; file < NR_FILES; file++)
		put(stream, file,
		    (struct ktape_packet){ .tag = (uint64_t)end << KTAPE_XTRACE_TAG_END_SHIFT },
		    NULL);
	__atomic_fetch_add(&totals.nr_user_instructions, stream->nr_user_instructions,
			   __ATOMIC_RELAXED);
	free(stream->buffer);
	stream->buffer = NULL;
}

struct sink_totals sink_close(void)
{
	has_failed |= !!output_close(&output);
	totals.bytes = output.stored_bytes;
	return totals;
}
