/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Walks a JSON file without building a tree of it, so that no file can take much memory. */
#ifndef KTAPE_TRACE_JSON_H
#define KTAPE_TRACE_JSON_H

#include "trace/trace.h"

#define MAX_JSON_FILE (32 << 20)
#define MAX_JSON_DEPTH 32

enum json_kind {
	JSON_INTEGER,
	JSON_STRING,
	JSON_OTHER, /* a fraction, true, false or null */
	JSON_OBJECT, /* these two come after what they hold */
	JSON_ARRAY,
};

struct json_value {
	enum json_kind kind;
	int64_t integer;
	const char *string;
	size_t start; /* offsets in the file */
	size_t end;
	unsigned int depth;
	const char *keys[MAX_JSON_DEPTH]; /* that lead to it; "" for an array's element */
};

/* What @visit is given lasts until it returns. Returns false after reporting a problem. */
bool json_walk(struct trace_set *set, const char *path,
	       void (*visit)(void *data, const struct json_value *value), void *data);
/* @path has the keys with slashes between them, and * for any key. */
bool json_is(const struct json_value *value, enum json_kind kind, const char *path);

#endif /* KTAPE_TRACE_JSON_H */
