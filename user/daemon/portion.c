// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <sys/param.h>

#include "base/message.h"
#include "daemon/ctf_wrap.h"
#include "daemon/portion.h"

/* A packet begins at its first event. @previous is the time of the event before that one. */
static uint64_t time_of_event(const struct ktape_channel_info *channel, const uint8_t *event,
			      uint64_t previous)
{
	uint32_t compact;

	if (channel->layout == KTAPE_LAYOUT_ALIGNED)
		return ((const struct ktape_ctf_aligned *)event)->timestamp;
	memcpy(&compact, event, sizeof(compact));
	if ((compact & KTAPE_CTF_ID_EXTENDED) == KTAPE_CTF_ID_EXTENDED)
		return ((const struct ktape_ctf_extended *)event)->timestamp;
	return previous + ((compact >> KTAPE_CTF_ID_BITS) - previous) % (1U << KTAPE_CTF_TIME_BITS);
}

/* @portion->packet is as the ring has it, and its content ends at @end. */
static int make(const struct portions *portions, const struct stream *stream, const uint8_t *uuid,
		uint32_t end, struct portion *portion)
{
	const struct ktape_channel_info *channel = stream->file.channel;
	const uint32_t alignment =
		channel->layout == KTAPE_LAYOUT_ALIGNED ? KTAPE_CTF_ALIGNMENT : 1;
	struct ktape_packet *packet = &portion->packet;
	const bool is_rest = portions->taken && portions->seq == packet->seq;
	const uint32_t start = is_rest ? roundup(portions->taken, alignment) : channel->header_size;
	const uint32_t size = end > start ? end - start : 0;
	uint8_t *copy = malloc(channel->header_size + size + alignment);

	if (!copy)
		return fail("out of memory");
	memcpy(copy + channel->header_size, stream_bytes(stream, packet->offset + start), size);
	if (is_rest) {
		packet->nr_events -= portions->nr_events;
		packet->time_begin =
			size ? time_of_event(channel, stream_bytes(stream, packet->offset + start),
					     portions->last.time_end) :
			       packet->time_end;
	}
	packet->seq += portions->nr_extra;
	/* Readers take losses as a difference, so the first packet can report none. */
	packet->total_lost =
		portions->has_begun ? MAX(packet->total_lost, portions->last.total_lost) : 0;
	ctf_wrap(packet, copy, size, uuid, channel, stream->file.cpu);
	portion->data = copy;
	portion->copy = copy;
	return 1;
}

static void note(struct portions *portions, const struct portion *portion, uint32_t nr_extra)
{
	portions->nr_extra += nr_extra;
	portions->last = portion->packet;
	portions->has_begun = true;
}

/* In overwrite mode, the writers may have come round while the bytes were being copied. */
static bool was_overwritten(const struct stream *stream, uint64_t seq)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return stream_has_passed(stream, seq);
}

int portion_of_open(struct portions *portions, const struct stream *stream, const uint8_t *uuid,
		    const struct ktape_peek *peek, struct portion *portion)
{
	if (!peek->nr_events || (portions->seq == peek->seq && portions->taken >= peek->used))
		return 0;
	portion->packet = (struct ktape_packet){
		.metadata_length = peek->metadata_length,
		.offset = peek->offset,
		.seq = peek->seq,
		.time_begin = peek->time_begin,
		.time_end = peek->time_end,
		.total_lost = peek->total_lost,
		.nr_events = peek->nr_events,
	};
	if (make(portions, stream, uuid, peek->used, portion) < 0)
		return -1;
	if (was_overwritten(stream, peek->seq)) {
		free(portion->copy);
		return 0;
	}
	portions->seq = peek->seq;
	portions->taken = peek->used;
	portions->nr_events = peek->nr_events;
	note(portions, portion, 1);
	return 1;
}

int portion_of_sealed(struct portions *portions, const struct stream *stream, const uint8_t *uuid,
		      struct portion *portion)
{
	const struct ktape_packet *packet = &stream->packet;

	*portion =
		(struct portion){ .packet = *packet, .data = stream_bytes(stream, packet->offset) };
	if (portions->nr_extra &&
	    make(portions, stream, uuid, packet->used - KTAPE_CTF_TAG_PADDING(packet->tag),
		 portion) < 0)
		return -1;
	note(portions, portion, 0);
	return 1;
}

int portion_of_nothing(struct portions *portions, const struct stream *stream, const uint8_t *uuid,
		       const struct ktape_peek *peek, uint64_t time, struct portion *portion)
{
	portion->packet = (struct ktape_packet){ .metadata_length = peek->metadata_length,
						 .seq = peek->seq,
						 .time_begin = time,
						 .time_end = time };
	if (make(portions, stream, uuid, 0, portion) < 0)
		return -1;
	note(portions, portion, 1);
	return 1;
}
