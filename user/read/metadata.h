/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What ktape's CTF metadata declares. There can be a million events, so their fields
 * stay in the text until someone asks for them.
 */
#ifndef KTAPE_READ_METADATA_H
#define KTAPE_READ_METADATA_H

#include <ktape/uapi.h>

#include "read/fields.h"

/* Where a struct is in the text, or 0 for none. */
typedef uint32_t ctf_struct_t;

struct ctf_stream {
	bool is_declared;
	enum ktape_layout layout;
	ctf_struct_t context;
	uint32_t id_limit;
	ctf_struct_t *events; /* by id */
};

struct ctf_metadata {
	struct text text;
	uint64_t clock_hz;
	int64_t origin_s; /* the Unix time at which the clock read 0, rounded down */
	struct ctf_aliases aliases;
	struct ctf_stream streams[KTAPE_MAX_CHANNELS]; /* by id, which is the channel's */
	struct ctf_fields fields;
};

/* @text may hold anything, and must outlive the result. Returns NULL after saying why. */
struct ctf_metadata *ctf_metadata_parse(const char *text, uint32_t length);
void ctf_metadata_free(struct ctf_metadata *metadata);

/* The result lasts until the next call. */
const struct ctf_fields *ctf_metadata_fields(struct ctf_metadata *metadata, ctf_struct_t which);

#endif /* KTAPE_READ_METADATA_H */
