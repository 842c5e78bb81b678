/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds out what FUNCTION_ADD has to be told about a function. */
#ifndef KTAPE_FUNCTION_H
#define KTAPE_FUNCTION_H

#include "lib/nearest.h"
#include "lib/words.h"

/* The most functions that one glob may bring, and that are looked at to find out. */
#define MAX_MATCHES 1024
#define MAX_CANDIDATES (16 * MAX_MATCHES)

struct match {
	char *name;
	unsigned int nr_places; /* that have the name; only one can be probed */
	struct ktape_function_attr attr; /* its offset and flags, or its prototype */
};

struct matches {
	const char *glob;
	struct match *list;
	size_t count;
	bool has_failed; /* for want of memory */
};

bool ktape_matches_want(const struct matches *matches, const char *name);
struct match *ktape_matches_add(struct matches *matches, const char *name);
void ktape_matches_settle_user(struct matches *matches);
void ktape_matches_settle_kernel(struct matches *matches);
void ktape_matches_free(struct matches *matches);

/* Sets the arguments and the result of the kernel's @attr->name, if BTF has it. */
bool ktape_btf_describe(struct ktape_function_attr *attr);
/* Returns false if the kernel has no BTF. */
bool ktape_btf_match(struct matches *matches);
void ktape_btf_offer_functions(struct nearest *nearest);

/* Sets the offset of @symbol in @attr->file, which is at @path, and any flag that it needs. */
int ktape_elf_locate(struct ktape_function_attr *attr, const char *path, const char *symbol,
		     struct ktape_message *message);
int ktape_elf_match(struct matches *matches, int file, const char *path,
		    struct ktape_message *message);

#endif /* KTAPE_FUNCTION_H */
