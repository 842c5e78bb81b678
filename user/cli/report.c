// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/message.h"
#include "base/units.h"
#include "cli/options.h"
#include "cli/report.h"
#include "daemon/connect.h"
#include "lib/select.h"

struct phrase {
	char text[128];
};

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static bool takes_events(const struct ktape_channel_info *channel)
{
	return channel->format == KTAPE_FORMAT_CTF || ktape_format_has_lanes(channel->format);
}

struct totals report_get_totals(int session)
{
	struct ktape_channel_info channel;
	struct totals totals = {};

	ktape_session_get_info(session, &totals.session);
	for (uint32_t id = 0; !ktape_channel_get_info(session, id, &channel); id++) {
		struct ktape_channel_info *sum = &totals.instructions;

		if (takes_events(&channel))
			sum = &totals.events;
		else if (channel.format != KTAPE_FORMAT_XTRACE)
			continue;
		totals.overwrites |= channel.mode == KTAPE_MODE_OVERWRITE &&
				     !(channel.flags & KTAPE_CHANNEL_TRIGGERS);
		sum->buffer_size = channel.buffer_size;
		sum->start = channel.start;
		sum->stream_limit = channel.stream_limit;
		sum->written += channel.written;
		sum->read += channel.read;
		sum->lost += channel.lost;
		sum->overwritten += channel.overwritten;
	}
	return totals;
}

static uint64_t unread(const struct ktape_channel_info *channel)
{
	return channel->written - channel->read - channel->overwritten;
}

/* Events and instructions that reached a buffer but no file. */
uint64_t report_unread(const struct totals *totals)
{
	return unread(&totals->events) + unread(&totals->instructions);
}

static struct phrase describe(const struct totals *totals, uint64_t events, uint64_t instructions)
{
	const bool has_events = totals->events.buffer_size;
	struct phrase out = {};
	int length = 0;

	if (has_events)
		length = snprintf(out.text, sizeof(out.text), "%" PRIu64 " event%s", events,
				  plural(events));
	if (totals->instructions.buffer_size)
		snprintf(out.text + length, sizeof(out.text) - length,
			 "%s%" PRIu64 " instruction%s", has_events ? " and " : "", instructions,
			 plural(instructions));
	return out;
}

void report_progress(const struct totals *totals, const struct drain_stats *stats, double seconds)
{
	say_progress("%.1f s, %s, %s written, %llu lost", seconds,
		     describe(totals, totals->events.written, totals->instructions.written).text,
		     format_size(stats->bytes).text, totals->events.lost);
}

static void report_hints(const struct ktape_session_info *info, const struct drain_stats *stats)
{
	if (!info->hint_hits)
		say("no hint ran, so nothing was recorded: %llu hint site%s found in the command and its libraries%s",
		    info->hint_sites, plural(info->hint_sites),
		    info->hint_sites ? "" :
				       "; put 'hint #9' before and after the region of interest");
	if (stats && stats->nr_lookalikes && !info->hint_hits)
		say("%" PRIu64
		    " more word%s in code had a hint's value but seemed to be data; keep the symbols or unwind tables to settle that",
		    stats->nr_lookalikes, plural(stats->nr_lookalikes));
	if (info->hint_blind)
		say("hints may have been missed: %llu time%s, code was mapped under a debugger or could not be scanned in time",
		    info->hint_blind, plural(info->hint_blind));
}

static void report_no_start(enum ktape_start start)
{
	if (start == KTAPE_START_CODE)
		say("nothing was recorded, because no thread reached the symbol of --start; it may have been inlined, or be in another copy of the file");
	else
		say("nothing was recorded, because the program ran no instruction after --start; start earlier");
}

static void report_xtrace(const struct ktape_session_info *info,
			  const struct ktape_channel_info *instructions)
{
	if (info->status & KTAPE_STATUS_LIMIT)
		say("stopped at --instructions");
	if (info->xtrace_unserved)
		say("%llu thread%s went unrecorded, because none of the %u streams was free; raise --threads",
		    info->xtrace_unserved, plural(info->xtrace_unserved),
		    instructions->stream_limit);
	if (info->status & KTAPE_STATUS_MAPS_CUT)
		say("capture.maps is full, so some code will have no symbols");
	if (info->xtrace_stalls)
		say("%llu capture%s ended early, because nothing read the full buffers for two seconds; write to a local disk, or raise --buffer-size",
		    info->xtrace_stalls, plural(info->xtrace_stalls));
	if (info->xtrace_incomplete)
		say("items are missing for %llu instruction%s, such as opcode %#010x; 'ktape stat' names them all",
		    info->xtrace_incomplete, plural(info->xtrace_incomplete),
		    info->xtrace_incomplete_opcode);
	if (info->xtrace_skipped)
		say("%llu time%s, something ran that cannot be recorded: a debugged task, a 32-bit task or a uprobe",
		    info->xtrace_skipped, plural(info->xtrace_skipped));
}

/* Every default channel waits for programs' events, which is news only if it has no others. */
static void report_pending(int session, const struct ktape_channel_info *channel)
{
	char *text, *rest;
	const char *line;
	bool has_events;

	if (ktape_channel_get_events(session, channel->channel, &text) < 0)
		return;
	has_events = *text != '+';
	for (rest = text; (line = strsep(&rest, "\n"));) {
		if (*line == '+' && !(has_events && !strcmp(line + 1, KTAPE_ALL_USER_EVENTS)))
			say("no event ever matched '%s'; check it with 'ktape list' while its module or program is there",
			    line + 1);
	}
	free(text);
}

static void report_losses(const struct ktape_channel_info *channel)
{
	char where[KTAPE_NAME_SIZE + sizeof(" in channel ''")] = "";

	if (channel->flags & KTAPE_CHANNEL_STATE_DUMP) {
		say("%llu of the lost events belong to the state dump, which is incomplete",
		    channel->lost);
		return;
	}
	if (channel->flags & KTAPE_CHANNEL_TRIGGERS) {
		say("%llu of the lost events belong to the triggers, which may have missed their causes",
		    channel->lost);
		return;
	}
	if (strcmp(channel->name, DEFAULT_CHANNEL))
		snprintf(where, sizeof(where), " in channel '%s'", channel->name);
	say("the buffers were full%s, or events too large; raise --buffer-size (now %s) or select fewer events, or raise --max-event-size (now %s)",
	    where, format_size_option(channel->buffer_size).text,
	    format_size_option(channel->max_event_size ?: KTAPE_DEFAULT_EVENT_SIZE).text);
}

static void report_lanes(const struct ktape_channel_info *channel)
{
	if (!channel->written && !channel->lost && !channel->unserved)
		say("the recording is empty, because %s",
		    channel->format == KTAPE_FORMAT_XRAY ?
			    "no thread made any of the chosen calls; a function may have been inlined, or be in another copy of its file" :
			    "none of the chosen threads ran");
	if (channel->unserved)
		say("%llu thread%s went unrecorded, because none of the %u streams was free; raise --threads",
		    channel->unserved, plural(channel->unserved), channel->stream_limit);
	if (channel->lost > channel->lost_unplaced)
		say("a thread's buffer was full, its calls or marks too deep or unbalanced, or a mark too large; raise --buffer-size (now %s), or select less%s",
		    format_size_option(channel->buffer_size).text,
		    channel->format == KTAPE_FORMAT_XRAY &&
				    !(channel->flags & KTAPE_CHANNEL_NO_ARGUMENTS) ?
			    ", or add --no-arguments" :
			    "");
	if (channel->lost_unplaced)
		say("%llu of the lost events were calls from inside another probe, or marks that could not be read",
		    channel->lost_unplaced);
}

static void report_channels(int session, bool has_ended)
{
	struct ktape_channel_info channel;

	for (uint32_t id = 0; !ktape_channel_get_info(session, id, &channel); id++) {
		if (!takes_events(&channel))
			continue;
		if (ktape_format_has_lanes(channel.format))
			report_lanes(&channel);
		else if (channel.lost)
			report_losses(&channel);
		if (has_ended)
			report_pending(session, &channel);
	}
}

static void report_triggers(int session)
{
	struct ktape_trigger trigger = {};

	while (trigger_next(session, &trigger)) {
		say("trigger %u (%s) fired %llu time%s", trigger.number,
		    trigger_describe(&trigger).text, trigger.nr_fired, plural(trigger.nr_fired));
		if (trigger.nr_missed)
			say("%llu more time%s, the snapshot before had yet to be saved",
			    trigger.nr_missed, plural(trigger.nr_missed));
	}
}

/* What holds for a session whether or not it was drained. */
static void report_session(int session, const struct totals *totals,
			   const struct drain_stats *stats)
{
	const struct ktape_channel_info *instructions = &totals->instructions;

	if (totals->session.status & KTAPE_STATUS_LOCKED_DOWN)
		say("recording was stopped: " LOCKED_DOWN);
	/* A trigger can start xtrace with no hint. */
	if (instructions->start != KTAPE_START_HINT && !instructions->written &&
	    !totals->session.xtrace_skipped)
		report_no_start(instructions->start);
	else if ((instructions->buffer_size && instructions->start == KTAPE_START_HINT &&
		  (!instructions->written || totals->session.hint_hits)) ||
		 totals->session.flags & KTAPE_SESSION_HINT_GATE)
		report_hints(&totals->session, stats);
	report_xtrace(&totals->session, instructions);
	report_triggers(session);
	if (stats && stats->nr_captures > 1)
		say("the hints made %" PRIu64 " captures, each with its own files",
		    stats->nr_captures);
}

void report_image(const struct image_totals *totals, const char *path)
{
	const struct totals kinds = {
		.events.buffer_size = totals->nr_events || !totals->nr_instructions,
		.instructions.buffer_size = totals->nr_instructions,
	};

	say("saved %s, %" PRIu64 " bytes (%s), %" PRIu64 " lost, %" PRIu64 " overwritten, in %s",
	    describe(&kinds, totals->nr_events, totals->nr_instructions).text, totals->bytes,
	    format_size(totals->bytes).text, totals->nr_lost, totals->nr_earlier, path);
}

/* For a flight recorder that has stopped. */
void report_buffers(int session, const struct totals *totals, const char *name)
{
	const struct ktape_channel_info *events = &totals->events;

	report_session(session, totals, NULL);
	say("the buffers held %s, %llu lost, %llu overwritten",
	    describe(totals, unread(events), unread(&totals->instructions)).text, events->lost,
	    events->overwritten + totals->instructions.overwritten);
	if (totals->session.state != KTAPE_STATE_DESTROYED)
		say("'ktape snapshot %s -o DIR' saves them", name);
	report_channels(session, totals->session.state == KTAPE_STATE_DESTROYED);
}

/* @stats and @path are NULL if another process did the draining. */
void report_summary(int session, const struct totals *totals, const struct drain_stats *stats,
		    const char *path)
{
	const struct ktape_channel_info *events = &totals->events;
	const struct ktape_channel_info *instructions = &totals->instructions;
	const struct phrase saved = describe(totals, events->read, instructions->read);
	struct phrase more = {};
	int length = 0;

	report_session(session, totals, stats);
	if (stats && stats->is_flight) {
		report_image(&stats->last, path);
		report_channels(session, true);
		return;
	}
	if (stats && stats->is_full)
		say("stopped at --max-size");
	if (stats && stats->is_dump_cut)
		say("the state dump was cut short, to leave half of --max-size to the events");
	if (report_unread(totals))
		say("%s reached the buffers but not the trace%s",
		    describe(totals, unread(events), unread(instructions)).text,
		    stats && (stats->is_full || stats->is_dump_cut) ? "; raise --max-size" : "");

	if (events->overwritten)
		length = snprintf(more.text, sizeof(more.text), ", %llu overwritten",
				  events->overwritten);
	if (stats && stats->delivered_bytes && stats->delivered_bytes < stats->bytes)
		length += snprintf(more.text + length, sizeof(more.text) - length,
				   ", compressed to %s", format_size(stats->delivered_bytes).text);
	if (instructions->written)
		snprintf(more.text + length, sizeof(more.text) - length, ", %.2f%% stepped",
			 100.0 * (double)totals->session.xtrace_steps /
				 (double)instructions->written);
	if (stats)
		say("recorded %s, %" PRIu64 " bytes (%s), %llu lost%s, in %s", saved.text,
		    stats->bytes, format_size(stats->bytes).text, events->lost, more.text, path);
	else
		say("recorded %s, %llu lost%s", saved.text, events->lost, more.text);
	report_channels(session, totals->session.state == KTAPE_STATE_DESTROYED);
}
