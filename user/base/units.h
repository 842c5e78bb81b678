/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Numbers as people type and read them. The parsers return false for anything else. */
#ifndef KTAPE_UNITS_H
#define KTAPE_UNITS_H

#include <stdbool.h>
#include <stdint.h>

#define MAX_CPUS 8192
#define NSEC_PER_SEC 1000000000

/* CPU n is bit n % 8 of byte n / 8. */
struct cpu_list {
	uint8_t bits[MAX_CPUS / 8];
	unsigned int count;
};

struct short_text {
	char text[32];
};

bool parse_number(const char *text, uint64_t *number);
bool parse_count(const char *text, uint64_t *count);
bool parse_size(const char *text, uint64_t *bytes);
bool parse_duration(const char *text, uint64_t *ns);
bool parse_cpus(const char *text, struct cpu_list *cpus);

struct short_text format_size(uint64_t bytes);
struct short_text format_size_option(uint64_t bytes);

#endif /* KTAPE_UNITS_H */
