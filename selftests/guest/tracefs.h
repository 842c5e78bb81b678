/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What tracefs says about an event, for tests that hold ktape against it. */
#ifndef KTAPE_TRACEFS_H
#define KTAPE_TRACEFS_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "guest/shell.h"

#define TRACEFS "/sys/kernel/tracing"
#define MOUNT_TRACEFS "{ [ -d " TRACEFS "/events ] || mount -t tracefs none " TRACEFS "; }"
#define FORMAT_MAX_FIELDS 64

struct format_field {
	char type[96]; /* all that comes before the name */
	char name[64];
	unsigned int offset, size;
	bool is_signed;
	bool is_pointer; /* or its elements are */
	bool is_array; /* of either kind */
	bool is_dynamic;
};

/* Without the fields that every event has, or a system call's number. */
struct format {
	int id;
	int nr_fields;
	struct format_field fields[FORMAT_MAX_FIELDS];
};

/* @line is like "field:u8 address[sizeof(struct in_addr)];\toffset:8;\tsize:4;\tsigned:0;". */
static inline void parse_format_field(struct format_field *field, const char *line)
{
	const char *type = line + strlen("field:"), *end = strchr(type, ';'), *name;

	field->is_dynamic = !strncmp(type, "__data_loc", 10) || !strncmp(type, "__rel_loc", 9);
	field->is_array = field->is_dynamic || end[-1] == ']';
	if (end[-1] == ']')
		end = strchr(type, '[');
	name = (char *)memrchr(type, ' ', end - type) + 1;
	snprintf(field->type, sizeof(field->type), "%.*s", (int)(name - 1 - type), type);
	snprintf(field->name, sizeof(field->name), "%.*s", (int)(end - name), name);
	field->is_pointer = strchr(field->type, '*');
	field->offset = number_after(line, "offset:");
	field->size = number_after(line, "size:");
	field->is_signed = number_after(line, "signed:");
}

/* @event is "group:name". Returns the file's text, which the caller frees. */
static inline char *read_format(struct format *format, const char *event)
{
	char path[256], *text;
	const char *line;

	snprintf(path, sizeof(path), TRACEFS "/events/%s/format", event);
	*strchr(path, ':') = '/';
	text = read_file(path, NULL);
	format->id = number_after(text, "\nID: ");
	format->nr_fields = 0;
	line = strstr(text, "\n\n") ?: "";
	while (format->nr_fields < FORMAT_MAX_FIELDS && (line = strstr(line, "\tfield:"))) {
		struct format_field *field = &format->fields[format->nr_fields];

		parse_format_field(field, ++line);
		/* Later kernels add copies of what a system call's pointers lead to. */
		format->nr_fields += strcmp(field->name, "__syscall_nr") &&
				     !(field->is_dynamic && !strncmp(field->name, "__", 2));
	}
	return text;
}

#endif /* KTAPE_TRACEFS_H */
