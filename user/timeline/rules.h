/* SPDX-License-Identifier: GPL-2.0-or-later */
/* State rules, whose grammar is in Documentation/ctf.rst. */
#ifndef KTAPE_TIMELINE_RULES_H
#define KTAPE_TIMELINE_RULES_H

#include "trace/trace.h"

#define MAX_PATH_STEPS 8

enum term_kind {
	TERM_NUMBER,
	TERM_WORD,
	TERM_FIELD, /* cpu, event and none are among these */
	TERM_PATH,
};

struct term {
	enum term_kind kind;
	int64_t number;
	const char *name; /* in the pool */
	uint32_t nr_steps;
	struct {
		const char *name;
		const struct term *index; /* or NULL */
	} steps[];
};

struct rule {
	const char *event;
	bool is_prefix;
	const struct term *path;
	const struct term *value;
};

/* Returns NULL, or the place in @text where it stops being a rule. */
const char *rule_parse(struct rule *rule, const char *text, struct pool *pool);

#endif /* KTAPE_TIMELINE_RULES_H */
