// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <ktape/ctf.h>

#include "daemon/message.h"
#include "recover/check.h"
#include "recover/session.h"
#include "recover/stream.h"

#define MAX_METADATA_LENGTH (32U << 20)
#define MAX_STREAMS 8192
#define VECTOR_BITS_STEP 128
#define MAX_VECTOR_BITS 2048

/* Some 146 years, which leaves room to add any time since the boot. */
#define MAX_OFFSET_NS (1LL << 62)

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-."

#define complain(session, format, ...) \
	((session)->is_damaged = true, say("%s: " format, (session)->name, ##__VA_ARGS__))

static bool is_name(const char name[KTAPE_NAME_SIZE])
{
	return memchr(name, 0, KTAPE_NAME_SIZE) && !strchr(".-", name[0]) &&
	       !name[strspn(name, NAME_CHARACTERS)];
}

static bool is_offset(int64_t ns)
{
	return ns > -MAX_OFFSET_NS && ns < MAX_OFFSET_NS;
}

static int read_identity(struct session *session, struct record *record, uint64_t number)
{
	struct ktape_session_info *info = &session->image.info;
	struct ktape_dump_session found;

	snprintf(session->name, sizeof(session->name), "session-%" PRIu64, number);
	if (!journal_next(&session->journal, record) || record->type != KTAPE_DUMP_SESSION ||
	    !journal_read_fixed(&session->journal, record, &found, sizeof(found)))
		return fail("%s: its description is damaged, so it is left out", session->name);
	if (is_name(found.name))
		snprintf(session->name, sizeof(session->name), "%s", found.name);
	else
		complain(session, "this stands in for a name that ktape does not allow");
	if (!found.clock_hz || !is_offset(found.realtime_offset_ns) ||
	    !is_offset(found.monotonic_offset_ns))
		return fail("%s: its clock is damaged, so it is left out", session->name);

	memcpy(info->uuid, found.uuid, sizeof(info->uuid));
	info->clock_hz = found.clock_hz;
	info->realtime_offset_ns = found.realtime_offset_ns;
	info->monotonic_offset_ns = found.monotonic_offset_ns;
	return 0;
}

static bool has_sound_sizes(const struct ktape_dump_channel *channel, uint32_t page_size)
{
	return powerof2(channel->packet_size) && channel->packet_size >= page_size &&
	       channel->packet_size <= KTAPE_MAX_PACKET_SIZE && powerof2(channel->nr_packets) &&
	       channel->nr_packets >= 2 &&
	       channel->nr_packets <= KTAPE_MAX_BUFFER_SIZE / channel->packet_size &&
	       channel->stream_limit && channel->stream_limit <= MAX_STREAMS;
}

static bool is_sound_ctf(const struct ktape_dump_channel *channel)
{
	const uint32_t size = sizeof(struct ktape_ctf_packet);

	if (channel->layout == KTAPE_LAYOUT_ALIGNED)
		return channel->header_size == roundup(size, KTAPE_CTF_ALIGNMENT);
	return channel->layout == KTAPE_LAYOUT_PACKED && channel->header_size == size;
}

/* A session has one channel of each of xtrace's formats at most, all for the same CPUs. */
static bool is_sound_xtrace(const struct image *image, const struct ktape_dump_channel *channel)
{
	for (uint32_t id = 0; id < image->info.nr_channels; id++) {
		const struct ktape_channel_info *other = &image->channels[id];

		if (other->format != KTAPE_FORMAT_CTF &&
		    (other->format == channel->format ||
		     other->stream_limit != channel->stream_limit))
			return false;
	}
	if (channel->format == KTAPE_FORMAT_XTRACE && !channel->vector_bits)
		return false;
	return channel->format <= KTAPE_FORMAT_XTRACE_TASKS && !channel->header_size &&
	       channel->layout == KTAPE_LAYOUT_PACKED &&
	       channel->vector_bits % VECTOR_BITS_STEP == 0 &&
	       channel->vector_bits <= MAX_VECTOR_BITS;
}

static bool is_sound(const struct session *session, const struct ktape_dump_channel *channel)
{
	if (channel->mode > KTAPE_MODE_OVERWRITE ||
	    !has_sound_sizes(channel, session->journal.page_size))
		return false;
	return channel->format == KTAPE_FORMAT_CTF ? is_sound_ctf(channel) :
						     is_sound_xtrace(&session->image, channel);
}

static bool has_channel(const struct image *image, const char *name)
{
	for (uint32_t id = 0; id < image->info.nr_channels; id++) {
		if (!strcmp(image->channels[id].name, name))
			return true;
	}
	return false;
}

static void name_channel(struct session *session, char *name, const char *wish)
{
	uint32_t number = session->image.info.nr_channels;

	if (is_name(wish) && !has_channel(&session->image, wish)) {
		snprintf(name, KTAPE_NAME_SIZE, "%s", wish);
		return;
	}
	do {
		snprintf(name, KTAPE_NAME_SIZE, "channel-%u", number++);
	} while (has_channel(&session->image, name));
	complain(session, "%s stands in for a name that is taken, or that ktape does not allow",
		 name);
}

static int add_channel(struct session *session, const struct record *record)
{
	struct image *image = &session->image;
	const uint32_t id = image->info.nr_channels;
	struct ktape_channel_info *channel = &image->channels[id];
	struct ktape_dump_channel found;

	if (!journal_read_fixed(&session->journal, record, &found, sizeof(found)) ||
	    found.id != id || id == KTAPE_MAX_CHANNELS) {
		session->is_damaged = true;
		return 0;
	}
	channel->channel = id;
	name_channel(session, channel->name, found.name);
	if (is_sound(session, &found)) {
		channel->flags = found.flags;
		channel->format = found.format;
		channel->mode = found.mode;
		channel->layout = found.layout;
		channel->stream_limit = found.stream_limit;
		channel->packet_size = found.packet_size;
		channel->buffer_size = (uint64_t)found.nr_packets * found.packet_size;
		channel->header_size = found.header_size;
		if (found.format == KTAPE_FORMAT_XTRACE)
			image->info.vector_bits = found.vector_bits;
		session->streams[id] = calloc(found.stream_limit, sizeof(*session->streams[id]));
		if (!session->streams[id])
			return fail("out of memory");
	} else {
		complain(session, "channel %s is damaged, or of a newer kind, so it is left out",
			 channel->name);
	}
	image->info.nr_channels++;
	return 0;
}

/* If the journal is not broken, a record that is cut short was still being written. */
static void add_stream(struct session *session, const struct record *record)
{
	const struct image *image = &session->image;
	struct ktape_dump_stream found;

	if (record->is_cut && !session->journal.is_broken)
		return;
	if (journal_read_fixed(&session->journal, record, &found, sizeof(found)) &&
	    found.channel < image->info.nr_channels &&
	    found.stream < image->channels[found.channel].stream_limit &&
	    record->fixed <= UINT32_MAX)
		session->streams[found.channel][found.stream] =
			record->fixed - sizeof(struct ktape_dump_record);
	else
		session->is_damaged = true;
}

/* Appends to @text, which has room for all of the journal or else for @most bytes. */
static void add_text(struct session *session, const struct record *record, const char *text,
		     uint32_t *length, uint32_t most)
{
	if (record->is_cut)
		return;
	if (record->extra_size <= most - *length &&
	    journal_read(&session->journal, record->extra, (char *)text + *length,
			 record->extra_size))
		*length += record->extra_size;
	else
		session->is_damaged = true;
}

int session_open(struct session *session, struct memory *memory, const struct journal_link *link)
{
	struct image *image = &session->image;
	struct record record = {};

	*session = (struct session){ .image.ops = &stream_ops };
	if (journal_open(&session->journal, memory, link) ||
	    read_identity(session, &record, link->number))
		return -1;
	if (session->journal.is_broken)
		complain(
			session,
			"the end of its description is missing, and with it any channel, stream or kind of event that came later");

	/* Only the pages that get text take memory. */
	session->image.metadata = calloc(MIN(session->journal.length, MAX_METADATA_LENGTH) + 1, 1);
	session->image.maps = calloc(MIN(session->journal.length, KTAPE_MAX_MAPS_SIZE) + 1, 1);
	if (!session->image.metadata || !session->image.maps)
		return fail("out of memory");
	while (journal_next(&session->journal, &record)) {
		if (record.type == KTAPE_DUMP_METADATA)
			add_text(session, &record, image->metadata, &image->metadata_length,
				 MAX_METADATA_LENGTH);
		else if (record.type == KTAPE_DUMP_MAPS)
			add_text(session, &record, image->maps, &image->maps_length,
				 KTAPE_MAX_MAPS_SIZE);
		else if (record.type == KTAPE_DUMP_STREAM)
			add_stream(session, &record);
		else if (record.type == KTAPE_DUMP_CHANNEL && add_channel(session, &record))
			return -1;
	}
	return 0;
}

void session_close(struct session *session)
{
	if (session->checker)
		checker_free(session->checker);
	for (uint32_t id = 0; id < KTAPE_MAX_CHANNELS; id++)
		free(session->streams[id]);
	free((char *)session->image.metadata);
	free((char *)session->image.maps);
	journal_close(&session->journal);
}
