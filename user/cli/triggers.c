// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/message.h"
#include "base/units.h"
#include "cli/triggers.h"

#define BLANKS " \t\r\n"
#define EXAMPLE "'stop on openat keep 1s if ret < 0'"
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static const char *const actions[] = { KTAPE_ACTION_NAMES };
static const char *const causes[] = { KTAPE_CAUSE_NAMES };

struct parser {
	struct trigger *trigger;
	const char *rest;
	char word[PATH_MAX];
	bool has_limit;
};

/* A list goes on after a comma, with or without a space. Returns false at the end. */
static bool next_word(struct parser *parser)
{
	const char *start = parser->rest + strspn(parser->rest, BLANKS);
	const char *end = start + strcspn(start, BLANKS);

	while (*end && end[-1] == ',') {
		end += strspn(end, BLANKS);
		end += strcspn(end, BLANKS);
	}
	snprintf(parser->word, sizeof(parser->word), "%.*s", (int)(end - start), start);
	parser->rest = end;
	return end > start;
}

static bool word_is(const struct parser *parser, const char *word)
{
	return !strcmp(parser->word, word);
}

static int find_word(const struct parser *parser, const char *const *words, size_t count)
{
	while (count && !word_is(parser, words[count - 1]))
		count--;
	return (int)count - 1;
}

static int parse_cause(struct parser *parser)
{
	struct trigger *trigger = parser->trigger;
	int cause;

	if (trigger->has_cause)
		return fail(
			"a trigger has one 'on'; list events with commas, or give another trigger");
	trigger->has_cause = true;
	if (!next_word(parser))
		return fail("'on' needs events, 'function F', oops, panic, sysfs or hint");
	cause = find_word(parser, causes, COUNT(causes));
	if (cause > KTAPE_CAUSE_EVENT) {
		trigger->attr.cause = cause;
		return 0;
	}
	if (!word_is(parser, "function"))
		return selection_add_patterns(&trigger->selection, parser->word);
	if (!next_word(parser))
		return fail("'function' needs the kernel's NAME, or PATH:SYMBOL");
	return selection_add_function(&trigger->selection, parser->word);
}

static int parse_keep(struct parser *parser)
{
	uint64_t ns;

	if (!next_word(parser) || !parse_duration(parser->word, &ns))
		return fail("'keep %s' is not a time; try 10s, 500ms or 2m", parser->word);
	parser->trigger->attr.keep_ns = ns;
	return ns <= KTAPE_MAX_KEEP_NS ? 0 : fail("a trigger keeps at most a day");
}

static int parse_limit(struct parser *parser)
{
	uint64_t limit;

	if (!next_word(parser) || !parse_number(parser->word, &limit))
		return fail("'times %s' is not a number; try 1, or 0 for no limit", parser->word);
	parser->trigger->attr.limit = limit;
	parser->has_limit = true;
	return 0;
}

static int parse_filter(struct parser *parser)
{
	struct selection *selection = &parser->trigger->selection;
	const char *filter = parser->rest + strspn(parser->rest, BLANKS);

	parser->rest = "";
	if (selection_is_empty(selection))
		return fail("'if' is for a trigger on events, and comes last, as in " EXAMPLE);
	return selection_set_filter(selection, filter);
}

static int parse_clause(struct parser *parser)
{
	if (word_is(parser, "on"))
		return parse_cause(parser);
	if (word_is(parser, "keep"))
		return parse_keep(parser);
	if (word_is(parser, "times"))
		return parse_limit(parser);
	if (word_is(parser, "if"))
		return parse_filter(parser);
	return fail("unexpected '%s' in a trigger; use on, keep, times or if, as in " EXAMPLE,
		    parser->word);
}

/* Unless a filter may want the result, a call fires the trigger once, on entry. */
static int drop_return(struct selection *selection)
{
	char pattern[KTAPE_PATTERN_SIZE], exception[KTAPE_PATTERN_SIZE + sizeof("!_return")];

	if (!selection->nr_functions || selection->filter ||
	    ktape_function_pattern(selection->functions[0], pattern, NULL))
		return 0;
	snprintf(exception, sizeof(exception), "!%s_return", pattern);
	return selection_add_patterns(selection, exception);
}

/* The filter stays in @text. */
int trigger_parse(struct trigger *trigger, const char *text)
{
	struct parser parser = { .trigger = trigger, .rest = text };
	struct ktape_trigger *attr = &trigger->attr;
	int action;

	*trigger = (struct trigger){};
	next_word(&parser);
	action = find_word(&parser, actions, COUNT(actions));
	if (action < 0)
		return fail("a trigger begins with start, stop or snapshot, not '%s'; try " EXAMPLE,
			    parser.word);
	attr->action = action;
	while (next_word(&parser)) {
		if (parse_clause(&parser))
			return -1;
	}
	if (attr->cause == KTAPE_CAUSE_PANIC && attr->keep_ns)
		return fail(
			"nothing runs after a panic, so there is nothing to keep; leave out 'keep'");
	if (!parser.has_limit && action == KTAPE_ACTION_SNAPSHOT)
		attr->limit = KTAPE_DEFAULT_SNAPSHOTS;
	return drop_return(&trigger->selection);
}

static void refuse(const struct trigger *trigger, int err)
{
	if (err == -ENOSPC)
		say("a session has at most %d triggers, and they need one of its %d channels; remove or merge some",
		    KTAPE_MAX_TRIGGERS, KTAPE_MAX_CHANNELS);
	else if (trigger_uses_hints(trigger))
		say("cannot watch for hints: %s; that needs aarch64, no other session that uses hints, and --trigger when the session is made",
		    strerror(-err));
	else
		say("cannot add the trigger: %s", strerror(-err));
}

int trigger_add(const struct trigger *trigger, int session)
{
	struct ktape_trigger attr = trigger->attr;
	const int number = ktape_trigger_add(session, &attr);
	int status;

	if (number < 0) {
		refuse(trigger, number);
		return EXIT_FAILURE;
	}
	status = selection_enable(&trigger->selection, session, KTAPE_TRIGGER_CHANNEL(number));
	if (status)
		ktape_trigger_remove(session, number);
	return status;
}

const char *trigger_action_name(const struct ktape_trigger *attr)
{
	return attr->action < COUNT(actions) ? actions[attr->action] : "unknown";
}

const char *trigger_cause_name(const struct ktape_trigger *attr)
{
	return attr->cause < COUNT(causes) ? causes[attr->cause] : "unknown";
}

struct trigger_text trigger_describe(const struct ktape_trigger *attr)
{
	char keep[32] = "", limit[32] = "";
	struct trigger_text out;

	if (attr->keep_ns)
		snprintf(keep, sizeof(keep), " keep %.9gs", (double)attr->keep_ns / NSEC_PER_SEC);
	if (attr->limit)
		snprintf(limit, sizeof(limit), " times %llu", attr->limit);
	snprintf(out.text, sizeof(out.text), "%s on %s%s%s", trigger_action_name(attr),
		 trigger_cause_name(attr), keep, limit);
	return out;
}

bool trigger_next(int session, struct ktape_trigger *attr)
{
	for (uint32_t number = attr->number + 1; number <= KTAPE_MAX_TRIGGERS; number++) {
		if (!ktape_trigger_get_info(session, number, attr))
			return true;
	}
	return false;
}
