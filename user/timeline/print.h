/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Values and tasks, as text or as JSON according to the output's quoting. */
#ifndef KTAPE_TIMELINE_PRINT_H
#define KTAPE_TIMELINE_PRINT_H

#include "timeline/out.h"
#include "timeline/tasks.h"

void print_value(struct out *out, const struct value *value);
/* NAME/TID, with ? for what is unknown. */
void print_identity(struct out *out, const struct identity *task);
/* The members tid, pid and comm of a JSON object, with null for what is unknown. */
void print_identity_members(struct out *out, const struct identity *task);
void print_id(struct out *out, int32_t id);

static inline void print_integer(struct out *out, const struct value *value)
{
	char *to = out_room(out);

	out->at = value->type->is_signed ? put_signed(to, value->s) : put_decimal(to, value->u);
}

/* One member of a struct. Names of fields are identifiers, and need no escapes. */
static inline void print_member(struct out *out, const char *name, const struct value *value)
{
	const struct type *type = value->type;

	if (out->quoting != FOR_TERMINAL)
		out_char(out, '"');
	out_text(out, name);
	if (out->quoting != FOR_TERMINAL)
		out_text(out, "\": ");
	else
		out_char(out, '=');
	if (type->kind == TYPE_INTEGER && type->base == 10 && !type->count)
		print_integer(out, value);
	else
		print_value(out, value);
}

#endif /* KTAPE_TIMELINE_PRINT_H */
