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

unsigned int ktape_edit_distance(const char *typed, const char *name);
void ktape_nearest_consider(struct nearest *nearest, unsigned int distance, const char *name);
void ktape_nearest_offer(struct nearest *nearest, const char *name);

#endif /* KTAPE_NEAREST_H */
