/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The types and values of events' fields, in any format. */
#ifndef KTAPE_TRACE_VALUE_H
#define KTAPE_TRACE_VALUE_H

#include <stdbool.h>
#include <stdint.h>

#define MAX_TYPE_DEPTH 32

enum type_kind {
	TYPE_INTEGER, /* or, with labels, an enumeration */
	TYPE_FLOAT,
	TYPE_STRING,
	TYPE_TEXT, /* an array of characters, whose value ends at any NUL */
	TYPE_BYTES, /* with no meaning that the trace tells of */
	TYPE_ARRAY,
	TYPE_STRUCT,
	TYPE_VARIANT,
};

/* In the order in which CTF stores them. */
enum scope {
	SCOPE_PACKET_HEADER,
	SCOPE_PACKET_CONTEXT,
	SCOPE_EVENT_HEADER,
	SCOPE_STREAM_CONTEXT,
	SCOPE_EVENT_CONTEXT,
	SCOPE_PAYLOAD,
	NR_SCOPES,
};

struct label {
	const char *name;
	uint64_t low;
	uint64_t high;
};

struct member {
	const char *name;
	const struct type *type;
};

/* Names an earlier field, which gives an array's length or a variant's choice. */
struct reference {
	enum scope scope; /* NR_SCOPES for the nearest that has the first name */
	uint32_t nr_names;
	const char *names[];
};

struct type {
	enum type_kind kind;
	uint8_t bits;
	uint8_t base;
	uint8_t depth;
	bool is_signed;
	bool is_big_endian;
	bool is_character;
	bool is_open; /* an array that is as long as it turns out to be */
	uint32_t align; /* in bits */
	uint32_t count; /* of labels or members, or a fixed length */
	uint32_t weight; /* how many types it is made of */
	union {
		const struct label *labels;
		const struct member *members;
		const struct type *element;
	};
	const struct reference *reference;
	const char *clock;
};

struct value {
	const struct type *type; /* NULL for a scope that is absent */
	union {
		uint64_t u;
		int64_t s;
		double real;
		const char *text; /* any bytes, and no NUL after them */
		const struct value *items;
	};
	uint32_t count; /* of bytes or items; a variant has one item, and this is its choice */
};

/* For the formats whose types are fixed. */
#define INTEGER_TYPE(width, sign, radix)                                                    \
	{                                                                                   \
		.kind = TYPE_INTEGER, .bits = (width), .is_signed = (sign), .base = (radix) \
	}
#define STRUCT_TYPE(array)                                                                         \
	{                                                                                          \
		.kind = TYPE_STRUCT, .members = (array), .count = sizeof(array) / sizeof(*(array)) \
	}

extern const struct type type_s32, type_u32, type_s64, type_u64, type_x64, type_string;
extern const struct type type_bytes, type_words;
/* What a path to a field begins with in CTF's metadata. */
extern const char *const scope_paths[NR_SCOPES];

static inline struct value integer_value(const struct type *type, uint64_t number)
{
	return (struct value){ .type = type, .u = number };
}

static inline struct value text_value(const char *text, uint32_t length)
{
	return (struct value){ .type = &type_string, .text = text, .count = length };
}

static inline struct value bytes_value(const void *data, uint32_t size)
{
	return (struct value){ .type = &type_bytes, .text = data, .count = size };
}

static inline struct value list_value(const struct type *type, const struct value *items,
				      uint32_t count)
{
	return (struct value){ .type = type, .items = items, .count = count };
}

static inline bool type_is_text(const struct type *type)
{
	return type->kind == TYPE_STRING || type->kind == TYPE_TEXT;
}

static inline bool label_has(const struct label *label, uint64_t number)
{
	return number - label->low <= label->high - label->low;
}

/* The index of a struct's member, or -1. @type may be NULL. */
int type_find(const struct type *type, const char *name);
/* Likewise, if it is an integer. */
int type_find_integer(const struct type *type, const char *name);
/* The first of an integer's labels that has it, or NULL. */
const struct label *value_label(const struct value *value);

#endif /* KTAPE_TRACE_VALUE_H */
