/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds what a mistyped name was meant to be. */
#ifndef KTAPE_NEAREST_H
#define KTAPE_NEAREST_H

#include <ktape/uapi.h>

/* Start with only @typed set. */
struct nearest {
	const char *typed;
	unsigned int distance;
	char name[KTAPE_PATTERN_SIZE];
};

void nearest_offer(struct nearest *nearest, const char *name);
void nearest_offer_events(struct nearest *nearest, char *list);

#endif /* KTAPE_NEAREST_H */
