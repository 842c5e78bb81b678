/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the numbers in an XRay or ovni channel's streams stand for. */
#ifndef KTAPE_LEGEND_H
#define KTAPE_LEGEND_H

#include <stdbool.h>
#include <stdint.h>

#include <ktape/ovni_uapi.h>

#define LEGEND_MAX_MODELS 128
#define LEGEND_MAX_CPUS (1U << 16)

struct legend_label {
	uint32_t type;
	int64_t value;
	const char *text;
};

/* Its strings may hold any byte, but the loom's name is fit for a file's. */
struct legend {
	char *text; /* the strings are in here */
	uint32_t length;

	uint32_t clock_flags;
	const char **functions; /* the first has id 1 */
	uint32_t nr_functions;

	const char *loom;
	uint32_t nr_cpus;
	uint32_t rank;
	uint32_t nr_ranks; /* 0 without MPI */
	uint64_t scale;
	uint64_t epoch;
	uint64_t start; /* by the session's clock */
	struct {
		const char *title; /* NULL unless it is declared */
		bool is_stack;
	} marks[KTAPE_OVNI_NR_TYPES];
	struct legend_label *labels;
	uint32_t nr_labels;
	struct {
		const char *name, *version;
	} models[LEGEND_MAX_MODELS];
	uint32_t nr_models;
};

/* Replaces what @legend had, which may be zeros. Skips bad lines. Returns -1 after saying why. */
int legend_parse(struct legend *legend, const char *text, uint32_t length);
void legend_free(struct legend *legend);
bool legend_is_loom(const char *name);

/* What ovni's clock read at the session's @time. */
static inline uint64_t legend_clock(const struct legend *legend, uint64_t time)
{
	return legend->epoch + (uint64_t)((__uint128_t)time * legend->scale >> 32);
}

#endif /* KTAPE_LEGEND_H */
