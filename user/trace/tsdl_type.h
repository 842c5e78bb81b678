/* SPDX-License-Identifier: GPL-2.0-or-later */
/* TSDL's types and declarations. Whatever fails gives a stand-in, and leaves the lexer's error. */
#ifndef KTAPE_TRACE_TSDL_TYPE_H
#define KTAPE_TRACE_TSDL_TYPE_H

#include "trace/tsdl_lex.h"
#include "trace/value.h"

struct tsdl {
	struct lexer lexer;
	bool is_big_endian; /* the trace's own order */
	bool refers_to_header; /* some field depends on the event's header */
	unsigned int depth;
	struct table bindings; /* of names to types */
	struct shadowed *shadowed; /* what the open scopes have replaced */
	size_t nr_shadowed;
};

/* KEY = VALUE; or KEY := TYPE; */
struct attribute {
	const char *key;
	const char *text; /* a string, or words with their dots; NULL for a number */
	uint64_t number;
	bool is_negative;
	const struct type *type;
};

/* Takes a typealias, a typedef, or a type that declares its name, if one is next. */
bool tsdl_declaration(struct tsdl *tsdl);
struct attribute tsdl_attribute(struct tsdl *tsdl);
bool tsdl_is_big_endian(struct tsdl *tsdl, const struct attribute *attribute);
uint64_t tsdl_number(struct tsdl *tsdl, const struct attribute *attribute);

/* The second undoes the declarations since the first. */
size_t tsdl_enter_scope(struct tsdl *tsdl);
void tsdl_leave_scope(struct tsdl *tsdl, size_t scope);
void tsdl_free(struct tsdl *tsdl);

static inline bool attribute_is(const struct attribute *attribute, const char *key)
{
	return !strcmp(attribute->key, key);
}

#endif /* KTAPE_TRACE_TSDL_TYPE_H */
