// SPDX-License-Identifier: GPL-2.0-or-later
/* Turns the text of EVENT_DESCRIBE into lists. One block holds the nodes and then the text. */
#include <errno.h>
#include <stdlib.h>

#include "lib/control.h"

union node {
	struct ktape_listed_event event;
	struct ktape_listed_field field;
};

static const char *next_column(char **line)
{
	return strsep(line, "\t") ?: "";
}

static void parse_field(struct ktape_listed_field *field, char *line)
{
	const char *kind;

	field->name = next_column(&line);
	kind = next_column(&line);
	field->type = next_column(&line);
	if (!strcmp(kind, "integer"))
		field->kind = KTAPE_LISTED_INTEGER;
	else if (!strcmp(kind, "string"))
		field->kind = KTAPE_LISTED_STRING;
}

/* @node is zeroed, and has room for every line. Returns the number of events. */
static int parse(union node *node, char *text)
{
	const struct ktape_listed_field **next_field = NULL;
	struct ktape_listed_event *event = NULL;
	int count = 0;
	char *line;

	while ((line = strsep(&text, "\n"))) {
		if (*line == '\t' && event) {
			parse_field(&node->field, line + 1);
			*next_field = &node->field;
			next_field = &node++->field.next;
		} else if (*line && *line != '\t') {
			if (event)
				event->next = &node->event;
			event = &node++->event;
			event->name = next_column(&line);
			event->trace_name = next_column(&line);
			next_field = &event->fields;
			count++;
		}
	}
	return count;
}

int ktape_describe(int fd, uint32_t channel, const char *pattern,
		   struct ktape_listed_event **events)
{
	size_t nr_lines = 1;
	union node *nodes;
	int length, count;
	char *text;

	*events = NULL;
	length = ktape_get_description(fd, channel, pattern, &text);
	if (length < 0)
		return length;
	for (const char *at = text; (at = strchr(at, '\n')); at++)
		nr_lines++;
	nodes = calloc(1, nr_lines * sizeof(*nodes) + length + 1);
	count = nodes ? parse(nodes, memcpy(nodes + nr_lines, text, length)) : -ENOMEM;
	free(text);
	if (count > 0)
		*events = &nodes->event;
	else
		free(nodes);
	return count;
}
