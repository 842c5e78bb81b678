// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/units.h"
#include "cli/stat_print.h"

static const char *const use_names[NR_USES] = { "code", "read", "written", "data" };

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * part / whole : 0;
}

static void print_tally(const char *heading, const struct tally *tally, uint64_t top,
			uint64_t total)
{
	if (!tally->nr_rows)
		return;
	printf("\n%s\n", heading);
	for (const struct tally_row *row = tally->rows;
	     row < tally->rows + MIN(tally->nr_rows, top); row++)
		printf("%14" PRIu64 " %5.1f%%  %s%s%s\n", row->count, percent(row->count, total),
		       row->name, *row->detail ? "  " : "", row->detail);
	if (tally->nr_rows > top)
		printf("%23sand %" PRIu64 " more\n", "", tally->nr_rows - top);
}

static void print_levels(const struct statistics *stat)
{
	const uint64_t total = stat->nr_instructions, kernel = stat->nr_el1_instructions;

	printf("\nLevels\n%14s %19s %12s\n", "instructions", "loads", "stores");
	printf("%14" PRIu64 " %5.1f%% %12" PRIu64 " %12" PRIu64 "  user, at EL0\n", total - kernel,
	       percent(total - kernel, total), stat->nr_loads - stat->nr_el1_loads,
	       stat->nr_stores - stat->nr_el1_stores);
	printf("%14" PRIu64 " %5.1f%% %12" PRIu64 " %12" PRIu64 "  kernel, at EL1\n", kernel,
	       percent(kernel, total), stat->nr_el1_loads, stat->nr_el1_stores);
}

void statistics_print_text(const struct statistics *stat, uint64_t top)
{
	const uint64_t total = stat->nr_instructions;

	printf("%14" PRIu64 "  instructions, in %" PRIu64 " stream%s\n", total, stat->nr_streams,
	       stat->nr_streams == 1 ? "" : "s");
	printf("%14" PRIu64 "  conditional branches, %.1f%% taken\n", stat->nr_conditional,
	       percent(stat->nr_taken, stat->nr_conditional));
	printf("%14" PRIu64 "  calls\n%14" PRIu64 "  system calls\n", stat->nr_calls,
	       stat->nr_syscalls);
	printf("%14" PRIu64 "  loads, %s\n", stat->nr_loads, format_size(stat->bytes_loaded).text);
	printf("%14" PRIu64 "  stores, %s\n", stat->nr_stores,
	       format_size(stat->bytes_stored).text);
	printf("%14" PRIu64 "  memory instructions without items\n", stat->nr_without_items);

	if (stat->nr_el1_instructions)
		print_levels(stat);
	printf("\nFootprint\n%14s %12s %12s\n", "64-byte lines", "size", "4 KiB pages");
	for (enum stat_use use = 0; use < NR_USES; use++) {
		const struct footprint *footprint = &stat->footprints[use];

		printf("%14" PRIu64 " %12s %12" PRIu64 "  %s\n", footprint->nr_lines,
		       format_size(footprint->nr_lines * STAT_LINE_SIZE).text, footprint->nr_pages,
		       use_names[use]);
	}
	print_tally("Instruction mix", &stat->classes, UINT64_MAX, total);
	print_tally("Mnemonics", &stat->mnemonics, top, total);
	print_tally("Hot functions", &stat->functions, top, total);
	print_tally("Processes", &stat->processes, top, total);
	print_tally("Memory instructions without items", &stat->without_items, UINT64_MAX, total);
}

static void print_json_counts(const char *key, const struct tally *tally)
{
	printf(",\n  \"%s\": {", key);
	for (size_t i = 0; i < tally->nr_rows; i++)
		printf("%s\"%s\": %" PRIu64, i ? ", " : "", tally->rows[i].name,
		       tally->rows[i].count);
	putchar('}');
}

static void print_json_lists(const struct statistics *stat, uint64_t top)
{
	const struct tally_row *row = stat->functions.rows;

	printf(",\n  \"functions\": [");
	for (size_t i = 0; i < MIN(stat->functions.nr_rows, top); i++)
		printf("%s\n    {\"name\": \"%s\", \"file\": \"%s\", \"instructions\": %" PRIu64
		       "}",
		       i ? "," : "", row[i].name, row[i].detail, row[i].count);
	row = stat->processes.rows;
	printf("\n  ],\n  \"processes\": [");
	for (size_t i = 0; i < MIN(stat->processes.nr_rows, top); i++)
		printf("%s\n    {\"pid\": %s, \"comm\": \"%s\", \"instructions\": %" PRIu64 "}",
		       i ? "," : "", row[i].name, row[i].detail, row[i].count);
	printf("\n  ]");
}

void statistics_print_json(const struct statistics *stat, uint64_t top)
{
	const struct {
		const char *key;
		uint64_t value;
	} counts[] = {
		{ "streams", stat->nr_streams },
		{ "instructions", stat->nr_instructions },
		{ "el1_instructions", stat->nr_el1_instructions },
		{ "conditional_branches", stat->nr_conditional },
		{ "taken", stat->nr_taken },
		{ "calls", stat->nr_calls },
		{ "system_calls", stat->nr_syscalls },
		{ "loads", stat->nr_loads },
		{ "stores", stat->nr_stores },
		{ "el1_loads", stat->nr_el1_loads },
		{ "el1_stores", stat->nr_el1_stores },
		{ "bytes_loaded", stat->bytes_loaded },
		{ "bytes_stored", stat->bytes_stored },
	};

	puts("{");
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++)
		printf("  \"%s\": %" PRIu64 ",\n", counts[i].key, counts[i].value);
	printf("  \"footprint\": {\"line_size\": %d, \"page_size\": %d", STAT_LINE_SIZE,
	       STAT_PAGE_SIZE);
	for (enum stat_use use = 0; use < NR_USES; use++)
		printf(",\n    \"%s\": {\"lines\": %" PRIu64 ", \"pages\": %" PRIu64 "}",
		       use_names[use], stat->footprints[use].nr_lines,
		       stat->footprints[use].nr_pages);
	printf("\n  }");
	print_json_counts("classes", &stat->classes);
	print_json_counts("mnemonics", &stat->mnemonics);
	print_json_counts("without_items", &stat->without_items);
	print_json_lists(stat, top);
	puts("\n}");
}
