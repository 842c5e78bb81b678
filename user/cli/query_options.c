// SPDX-License-Identifier: GPL-2.0-or-later
#include "base/message.h"
#include "base/units.h"
#include "cli/query_options.h"
#include "cli/reading.h"
#include "read/text.h"

int query_set_moment(const char *option, const char *text, struct moment *moment)
{
	if (parse_moment(text, moment))
		return 0;
	return fail(
		"%s '%s' is not a time; give seconds as they are shown, +1.5 or +20ms from the start, -2 from the end, or a date such as 2026-03-01T12:00:00",
		option, text);
}

static int add_ids(struct id_list *list, const char *option, const char *noun, const char *text,
		   uint64_t lowest)
{
	struct text rest = { text, text + strlen(text) };
	uint64_t id;

	while (text_take_number(&rest, INT32_MAX, &id) && id >= lowest) {
		id_list_add(list, id);
		if (text_is_over(&rest))
			return 0;
		if (!text_take(&rest, ","))
			break;
	}
	return fail("%s '%s' is not a %s id; 'ktape stat' lists a trace's", option, text, noun);
}

static int add_cpus(struct id_list *list, const char *text)
{
	struct cpu_list cpus = {};

	if (!parse_cpus(text, &cpus))
		return fail("--cpu '%s' is not a list of CPUs; give one such as 0,2-3", text);
	for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
		if (cpus.bits[cpu / 8] & 1 << cpu % 8)
			id_list_add(list, cpu);
	}
	return 0;
}

static int add_names(struct name_list *list, const char *option, const char *text)
{
	for (const char *at = text;; at++) {
		const size_t length = strcspn(at += strspn(at, " "), ",");

		if (!length)
			return fail(
				"%s '%s' has an empty name; give names or globs, with commas between",
				option, text);
		name_list_add(list, at, length);
		at += length;
		if (!*at)
			return 0;
	}
}

static int set_style(struct query *query, const char *text)
{
	static const char *const names[] = {
		[TIME_WALL] = "wall",
		[TIME_MONOTONIC] = "monotonic",
		[TIME_RELATIVE] = "relative",
		[TIME_DATE] = "date",
		NULL,
	};
	const int style = find_choice("--time", text, names);

	query->style = style < 0 ? TIME_WALL : style;
	return -(style < 0);
}

int query_set(struct query *query, int option, const char *text)
{
	switch (option) {
	case OPTION_PID:
		return add_ids(&query->pids, "--pid", "process", text, 1);
	case OPTION_TID:
		return add_ids(&query->tids, "--tid", "thread", text, 0);
	case OPTION_CPU:
		return add_cpus(&query->cpus, text);
	case OPTION_BEGIN:
		return query_set_moment("--begin", text, &query->begin);
	case OPTION_END:
		return query_set_moment("--end", text, &query->end);
	case OPTION_TIME:
		return set_style(query, text);
	case OPTION_CHANNEL:
		return add_names(&query->channels, "--channel", text);
	case OPTION_EVENT:
		return add_names(&query->events, "--event", text);
	case OPTION_COMM:
		return add_names(&query->comms, "--comm", text);
	default:
		query->map = text;
		return 0;
	}
}
