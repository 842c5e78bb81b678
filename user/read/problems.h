/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is wrong with a trace. Readers go on where they can, so there may be several things. */
#ifndef KTAPE_READ_PROBLEMS_H
#define KTAPE_READ_PROBLEMS_H

#include <stdbool.h>
#include <stdint.h>

#define MAX_SHOWN_PROBLEMS 20

struct problems {
	bool is_quiet; /* they are only kept, not said */
	uint64_t count;
	char *shown[MAX_SHOWN_PROBLEMS];
};

/* The text must be fit for a JSON string: escape whatever comes from the trace. */
__attribute__((format(printf, 2, 3), cold)) void problem(struct problems *problems,
							 const char *format, ...);
void problems_free(struct problems *problems);

#endif /* KTAPE_READ_PROBLEMS_H */
