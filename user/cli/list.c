// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape list: the events whose name, or one of whose fields, contains a pattern. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <ktape/ktape.h>

#include "base/message.h"
#include "cli/commands.h"
#include "daemon/connect.h"

#define SYSCALL_PREFIX "syscalls:sys_"

enum style {
	STYLE_FIELDS,
	STYLE_NAMES,
	STYLE_JSON,
};

/* -e knows syscalls:sys_enter_read and syscalls:sys_exit_read as syscalls:read too. */
static bool call_matches(const char *glob, const char *name)
{
	char call[KTAPE_PATTERN_SIZE];

	if (strncmp(name, SYSCALL_PREFIX, strlen(SYSCALL_PREFIX)))
		return false;
	name = strchr(name + strlen(SYSCALL_PREFIX), '_');
	snprintf(call, sizeof(call), "syscalls:%s", name ? name + 1 : "");
	return !fnmatch(glob, call, 0);
}

static bool matches(const char *glob, const struct ktape_listed_event *event)
{
	for (const struct ktape_listed_field *field = event->fields; field; field = field->next) {
		if (!fnmatch(glob, field->name, 0))
			return true;
	}
	return !fnmatch(glob, event->name, 0) || call_matches(glob, event->name);
}

static void print_member(const char *before, const char *key, const char *text)
{
	printf("%s\"%s\": \"", before, key);
	for (; *text; text++) {
		if ((unsigned char)*text < ' ')
			printf("\\u%04x", *text);
		else
			printf("%s%c", strchr("\"\\", *text) ? "\\" : "", *text);
	}
	putchar('"');
}

static void print_json(const struct ktape_listed_event *event, bool is_first)
{
	static const char *const kinds[] = {
		[KTAPE_LISTED_OTHER] = "other",
		[KTAPE_LISTED_INTEGER] = "integer",
		[KTAPE_LISTED_STRING] = "string",
	};

	print_member(is_first ? "\n{" : ",\n{", "name", event->name);
	print_member(", ", "trace_name", event->trace_name);
	printf(", \"fields\": [");
	for (const struct ktape_listed_field *field = event->fields; field; field = field->next) {
		print_member(field == event->fields ? "{" : ", {", "name", field->name);
		print_member(", ", "kind", kinds[field->kind]);
		print_member(", ", "type", field->type);
		putchar('}');
	}
	printf("]}");
}

static void print_line(const struct ktape_listed_event *event, bool has_fields)
{
	fputs(event->name, stdout);
	for (const struct ktape_listed_field *field = event->fields; field && has_fields;
	     field = field->next)
		printf("%s%s (%s)", field == event->fields ? "  " : ", ", field->name, field->type);
	putchar('\n');
}

static int print_matches(const struct ktape_listed_event *event, const char *pattern,
			 enum style style)
{
	int count = 0;
	char *glob;

	if (asprintf(&glob, "*%s*", pattern) < 0)
		return fail("out of memory");
	if (style == STYLE_JSON)
		printf("{\"events\": [");
	for (; event; event = event->next) {
		if (!matches(glob, event))
			continue;
		if (style == STYLE_JSON)
			print_json(event, !count);
		else
			print_line(event, style == STYLE_FIELDS);
		count++;
	}
	if (style == STYLE_JSON)
		puts("\n]}");
	free(glob);
	return count ? 0 : fail("no event matches '%s'; 'ktape list' shows them all", pattern);
}

int cmd_list(int argc, char **argv)
{
	struct ktape_listed_event *events;
	enum style style = STYLE_FIELDS;
	const char *pattern = NULL;
	int device, err;

	for (int i = 1; i < argc; i++) {
		if (style == STYLE_FIELDS && !strcmp(argv[i], "--names")) {
			style = STYLE_NAMES;
		} else if (style == STYLE_FIELDS && !strcmp(argv[i], "--json")) {
			style = STYLE_JSON;
		} else if (!pattern && argv[i][0] != '-') {
			pattern = argv[i];
		} else {
			say("the form is: ktape list [--names|--json] [PATTERN]; quote a pattern that has a '*'");
			return EXIT_USAGE;
		}
	}
	device = connect_device();
	if (device < 0)
		return EXIT_FAILURE;
	err = ktape_describe(device, 0, "*", &events);
	close(device);
	if (err < 0) {
		say("cannot list the events: %s", strerror(-err));
		return EXIT_FAILURE;
	}
	err = print_matches(events, pattern ?: "", style);
	free(events);
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
