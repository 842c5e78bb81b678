/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The types of ktape's CTF metadata. A function returns false where the text is not ktape's. */
#ifndef KTAPE_READ_FIELDS_H
#define KTAPE_READ_FIELDS_H

#include "read/text.h"

#define CTF_MAX_FIELDS 4096
#define CTF_MAX_ALIASES 64

enum ctf_kind {
	CTF_NUMBERS, /* @count in a row: integers, enumerations, floats or characters */
	CTF_SEQUENCE, /* as many as the field before says, which is of 32 or 64 bits */
	CTF_STRING,
	CTF_STRUCT, /* no bytes of its own: it holds the next @count fields */
};

struct ctf_field {
	enum ctf_kind kind;
	uint32_t count;
	uint8_t bits; /* of each number */
	uint8_t alignment; /* in bytes; 0 for a bit field, of which a run fills whole bytes */
};

/* A struct, and then all that it holds. */
struct ctf_fields {
	uint32_t count;
	struct ctf_field list[CTF_MAX_FIELDS];
};

struct ctf_aliases {
	uint32_t count;
	struct ctf_alias {
		struct text name;
		struct ctf_field type;
	} list[CTF_MAX_ALIASES];
};

/* What follows the word "typealias". */
bool ctf_parse_alias(struct text *text, struct ctf_aliases *aliases);
bool ctf_parse_fields(struct text *text, const struct ctf_aliases *aliases,
		      struct ctf_fields *fields);

#endif /* KTAPE_READ_FIELDS_H */
