// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/message.h"
#include "recover/check.h"
#include "recover/session.h"
#include "recover/stream.h"

#define complain(session, format, ...) \
	((session)->is_damaged = true, say("%s: " format, (session)->name, ##__VA_ARGS__))

static int read_identity(struct session *session, struct record *record, uint64_t number)
{
	struct ktape_session_info *info = &session->image.info;
	struct ktape_dump_session found;

	snprintf(session->name, sizeof(session->name), "session-%" PRIu64, number);
	if (!journal_next(&session->journal, record) || record->type != KTAPE_DUMP_SESSION ||
	    !journal_read_fixed(&session->journal, record, &found, sizeof(found)))
		return fail("%s: its description is damaged, so it is left out", session->name);
	if (image_is_name(found.name))
		snprintf(session->name, sizeof(session->name), "%s", found.name);
	else
		complain(session, "this stands in for a name that ktape does not allow");
	memcpy(info->uuid, found.uuid, sizeof(info->uuid));
	info->clock_hz = found.clock_hz;
	info->realtime_offset_ns = found.realtime_offset_ns;
	info->monotonic_offset_ns = found.monotonic_offset_ns;
	if (!image_has_sound_clock(info))
		return fail("%s: its clock is damaged, so it is left out", session->name);
	return 0;
}

static void name_channel(struct session *session, char *name, const char *wish)
{
	uint32_t number = session->image.info.nr_channels;

	if (image_is_name(wish) && !image_has_channel(&session->image, wish)) {
		snprintf(name, KTAPE_NAME_SIZE, "%s", wish);
		return;
	}
	do {
		snprintf(name, KTAPE_NAME_SIZE, "channel-%u", number++);
	} while (image_has_channel(&session->image, name));
	complain(session, "%s stands in for a name that is taken, or that ktape does not allow",
		 name);
}

/* Before the tally, the record was shorter. */
static bool read_channel(const struct session *session, const struct record *record,
			 struct ktape_dump_channel *channel)
{
	*channel = (struct ktape_dump_channel){};
	return journal_read_fixed(&session->journal, record, channel, sizeof(*channel)) ||
	       journal_read_fixed(&session->journal, record, channel,
				  offsetof(struct ktape_dump_channel, tally));
}

static void read_tally(struct session *session, uint64_t address,
		       struct ktape_channel_info *channel)
{
	struct ktape_dump_tally tally;

	if (!memory_read(session->journal.memory, address, &tally, sizeof(tally))) {
		complain(session, "its count of the threads that got no stream is missing");
		return;
	}
	channel->unserved = tally.unserved;
	channel->lost_unplaced = tally.lost;
}

static int add_channel(struct session *session, const struct record *record)
{
	struct image *image = &session->image;
	const uint32_t id = image->info.nr_channels;
	struct ktape_channel_info *channel = &image->channels[id];
	struct ktape_channel_info wish;
	struct ktape_dump_channel found;

	if (!read_channel(session, record, &found) || found.id != id || id == KTAPE_MAX_CHANNELS) {
		session->is_damaged = true;
		return 0;
	}
	channel->channel = id;
	name_channel(session, channel->name, found.name);
	wish = (struct ktape_channel_info){
		.channel = id,
		.flags = found.flags,
		.format = found.format,
		.mode = found.mode,
		.layout = found.layout,
		.stream_limit = found.stream_limit,
		.packet_size = found.packet_size,
		.buffer_size = (uint64_t)found.nr_packets * found.packet_size,
		.header_size = found.header_size,
	};
	if (found.packet_size >= session->journal.page_size &&
	    image_takes_channel(image, &wish, found.vector_bits)) {
		memcpy(wish.name, channel->name, sizeof(wish.name));
		*channel = wish;
		if (found.format == KTAPE_FORMAT_XTRACE)
			image->info.vector_bits = found.vector_bits;
		if (ktape_format_has_lanes(found.format))
			read_tally(session, found.tally, channel);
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
	session->image.metadata = calloc(MIN(session->journal.length, IMAGE_MAX_METADATA) + 1, 1);
	session->image.maps = calloc(MIN(session->journal.length, KTAPE_MAX_MAPS_SIZE) + 1, 1);
	session->image.legend = calloc(MIN(session->journal.length, KTAPE_MAX_LEGEND_SIZE) + 1, 1);
	if (!session->image.metadata || !session->image.maps || !session->image.legend)
		return fail("out of memory");
	while (journal_next(&session->journal, &record)) {
		if (record.type == KTAPE_DUMP_METADATA)
			add_text(session, &record, image->metadata, &image->metadata_length,
				 IMAGE_MAX_METADATA);
		else if (record.type == KTAPE_DUMP_MAPS)
			add_text(session, &record, image->maps, &image->maps_length,
				 KTAPE_MAX_MAPS_SIZE);
		else if (record.type == KTAPE_DUMP_LEGEND)
			add_text(session, &record, image->legend, &image->legend_length,
				 KTAPE_MAX_LEGEND_SIZE);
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
	free((char *)session->image.legend);
	journal_close(&session->journal);
}
