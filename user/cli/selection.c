// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/message.h"
#include "cli/nearest.h"
#include "cli/selection.h"
#include "lib/filter.h"
#include "lib/select.h"

/* How much of a long filter is shown on each side of the caret. */
#define CARET_CONTEXT 100

void say_lines(const struct ktape_message *message)
{
	for (const char *line = message->text, *end; *line; line = end + !!*end) {
		end = strchrnul(line, '\n');
		say("%.*s", (int)(end - line), line);
	}
}

static bool continues_a_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

static void show_caret(const char *filter, size_t offset)
{
	size_t at = offset > CARET_CONTEXT ? offset - CARET_CONTEXT : 0;
	int width;

	while (at && continues_a_character(filter[at]))
		at--;
	width = fprintf(stderr, "    %s", at ? "..." : "");
	for (; filter[at] && (at < offset + CARET_CONTEXT || continues_a_character(filter[at]));
	     at++) {
		fputc(iscntrl((unsigned char)filter[at]) ? ' ' : filter[at], stderr);
		width += at < offset && !continues_a_character(filter[at]);
	}
	fprintf(stderr, "%s\n%*s^\n", filter[at] ? "..." : "", width, "");
}

static void refuse_filter(const char *filter, const struct ktape_message *message)
{
	const char *line = message->text, *end = strchrnul(line, '\n');

	say("bad filter: %.*s", (int)(end - line), line);
	show_caret(filter, message->column - 1);
	while (*end) {
		line = end + 1;
		end = strchrnul(line, '\n');
		fprintf(stderr, "  %.*s\n", (int)(end - line), line);
	}
}

/* @at is in a list of patterns. */
static void refuse_pattern(const char *at)
{
	char pattern[KTAPE_PATTERN_SIZE], *list;
	struct nearest nearest = { .typed = pattern };
	struct ktape_listed_event *events;
	const int device = ktape_open();
	struct ktape_info info = {};
	int count = 0;

	snprintf(pattern, sizeof(pattern), "%.*s", (int)strcspn(at, KTAPE_PATTERN_SEPARATORS), at);
	if (device >= 0) {
		count = ktape_describe(device, 0, pattern, &events);
		free(events);
		if (ktape_get_events(device, &list) >= 0) {
			nearest_offer_events(&nearest, list);
			free(list);
		}
		ktape_get_info(device, &info);
		close(device);
	}
	if (count > 0)
		say("only CTF can record '%s'; XRay takes syscalls:*, --function and user:mark, and ovni has the schedule, syscalls:* and user:mark",
		    pattern);
	else
		say("no event matches '%s'; did you mean '%s'? 'ktape list' shows them all, and '+%s' stands for those of a module that is loaded later",
		    pattern, nearest.name, pattern);
	if (!count && info.size && !(info.features & KTAPE_FEATURE_TRACEPOINTS))
		say("this kernel lacks CONFIG_BPF_EVENTS or has Clang's CFI, so its only tracepoints for ktape are the scheduler's, interrupts' and system calls'");
}

/* Says what the library has to say of @patterns and @filter, and returns an exit status. */
static int conclude(int err, const char *patterns, const char *filter,
		    const struct ktape_message *message)
{
	if (filter && message->input == KTAPE_INPUT_FILTER) {
		refuse_filter(filter, message);
		return EXIT_USAGE;
	}
	if (patterns && message->input == KTAPE_INPUT_PATTERNS)
		refuse_pattern(patterns + message->column - 1);
	else
		say_lines(message);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int append(char **list, const char *prefix, const char *text, size_t length)
{
	char *joined;

	if (asprintf(&joined, "%s,%s%.*s", *list ?: "", prefix, (int)length, text) < 0)
		return fail("out of memory");
	free(*list);
	*list = joined;
	return 0;
}

int selection_add_patterns(struct selection *selection, const char *list)
{
	if (!list[strspn(list, KTAPE_PATTERN_SEPARATORS)])
		return fail("-e needs an event, such as -e sched_switch; 'ktape list' shows them");
	return append(&selection->patterns, "", list, strlen(list));
}

static bool has_function_pattern(const struct selection *selection, const char *pattern)
{
	char other[KTAPE_PATTERN_SIZE];

	for (unsigned int i = 0; i < selection->nr_functions; i++) {
		if (!ktape_function_pattern(selection->functions[i], other, NULL) &&
		    !strcmp(pattern, other))
			return true;
	}
	return false;
}

/* Files of the same name in two directories would give one label, so the later gets a number. */
static char *with_own_label(const struct selection *selection, const char *function,
			    const char *pattern)
{
	const char *label = strchr(pattern, ':') + 1;
	const size_t length = strlen(label);
	char numbered[KTAPE_PATTERN_SIZE], *result;
	unsigned int number = 2;

	if (!has_function_pattern(selection, pattern))
		return strdup(function);
	if (!strncmp(function, label, length) && function[length] == '=')
		function += length + 1;
	do {
		snprintf(numbered, sizeof(numbered), "function:%.90s-%u", label, number++);
	} while (has_function_pattern(selection, numbered));
	return asprintf(&result, "%s=%s", strchr(numbered, ':') + 1, function) < 0 ? NULL : result;
}

int selection_add_function(struct selection *selection, const char *function)
{
	char pattern[KTAPE_PATTERN_SIZE], **functions;
	struct ktape_message message;

	if (ktape_function_pattern(function, pattern, &message))
		return fail("%s", message.text);
	for (unsigned int i = 0; i < selection->nr_functions; i++) {
		if (!strcmp(function, selection->functions[i]))
			return 0;
	}
	if (!strchr(function, ':') && has_function_pattern(selection, pattern))
		return fail("two functions are called '%s'; give the program's another label",
			    function);
	if (strpbrk(pattern, "*?[") && has_function_pattern(selection, pattern))
		return fail("two files have the name in '%s'; tell them apart with LABEL=PATH:GLOB",
			    function);

	functions =
		reallocarray(selection->functions, selection->nr_functions + 1, sizeof(*functions));
	if (!functions)
		return fail("out of memory");
	selection->functions = functions;
	functions[selection->nr_functions] = with_own_label(selection, function, pattern);
	if (!functions[selection->nr_functions])
		return fail("out of memory");
	selection->nr_functions++;
	return 0;
}

/* Its syntax can be refused without asking the module. */
int selection_set_filter(struct selection *selection, const char *filter)
{
	struct ktape_message message;
	struct filter parsed;

	if (selection->filter)
		return fail(
			"a channel takes one --filter; join them with && or ||, or begin another --channel");
	if (ktape_filter_parse(&parsed, filter, &message)) {
		refuse_filter(filter, &message);
		return -1;
	}
	selection->filter = filter;
	return 0;
}

void selection_free(struct selection *selection)
{
	for (unsigned int i = 0; i < selection->nr_functions; i++)
		free(selection->functions[i]);
	free(selection->functions);
	free(selection->patterns);
}

/* Functions have no fields until a channel has them, so selection_enable() checks those. */
int selection_check(const struct selection *selection, int device)
{
	struct ktape_message message;
	int err;

	if (!selection->filter || selection->nr_functions)
		return EXIT_SUCCESS;
	err = ktape_select_check(device, selection->patterns, selection->filter, &message);
	return err ? conclude(err, selection->patterns, selection->filter, &message) : EXIT_SUCCESS;
}

static int add_functions(const struct selection *selection, int session, uint32_t channel)
{
	for (unsigned int i = 0; i < selection->nr_functions; i++) {
		const char *function = selection->functions[i];
		struct ktape_message message;
		const int err = ktape_channel_add_function(session, channel, function, &message);

		/* One that the channel has is just enabled again. Only a label can be ambiguous. */
		if (err != -EEXIST || strchr(function, ':'))
			say_lines(&message);
		if (err && err != -EEXIST)
			return -1;
	}
	return 0;
}

/* The functions come first, so that a pattern can make an exception to them. */
static int list_patterns(const struct selection *selection, const char *prefix, char **list)
{
	char pattern[KTAPE_PATTERN_SIZE];
	size_t length;

	for (unsigned int i = 0; i < selection->nr_functions; i++) {
		if (ktape_function_pattern(selection->functions[i], pattern, NULL) ||
		    append(list, prefix, pattern, strlen(pattern)))
			return -1;
	}
	for (const char *at = selection->patterns ?: ""; *at; at += length + !!at[length]) {
		length = strcspn(at, KTAPE_PATTERN_SEPARATORS);
		if (length && append(list, *at == '!' ? "" : prefix, at, length))
			return -1;
	}
	return 0;
}

static int apply(const struct selection *selection, const char *prefix, int session,
		 uint32_t channel)
{
	struct ktape_message message;
	int status = EXIT_FAILURE;
	char *list = NULL;

	if (!list_patterns(selection, prefix, &list))
		status = conclude(
			ktape_channel_select(session, channel, list, selection->filter, &message),
			list, selection->filter, &message);
	free(list);
	return status;
}

int selection_enable(const struct selection *selection, int session, uint32_t channel)
{
	if (selection_is_empty(selection))
		return EXIT_SUCCESS;
	if (add_functions(selection, session, channel))
		return EXIT_FAILURE;
	return apply(selection, "", session, channel);
}

int selection_disable(const struct selection *selection, int session, uint32_t channel)
{
	return apply(selection, "!", session, channel);
}
