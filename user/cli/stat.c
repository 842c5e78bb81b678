// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape stat: a trace in figures. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "analysis/stat.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/units.h"
#include "daemon/message.h"

#define DEFAULT_TOP 15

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

static void print_text(const struct statistics *stat, uint64_t top)
{
	const uint64_t total = stat->nr_instructions;

	printf("%14" PRIu64 "  instructions, in %" PRIu64 " stream%s\n", total, stat->nr_streams,
	       stat->nr_streams == 1 ? "" : "s");
	if (stat->nr_el1_instructions)
		printf("%14" PRIu64 "  at EL1\n", stat->nr_el1_instructions);
	printf("%14" PRIu64 "  conditional branches, %.1f%% taken\n", stat->nr_conditional,
	       percent(stat->nr_taken, stat->nr_conditional));
	printf("%14" PRIu64 "  calls\n%14" PRIu64 "  system calls\n", stat->nr_calls,
	       stat->nr_syscalls);
	printf("%14" PRIu64 "  loads, %s\n", stat->nr_loads, format_size(stat->bytes_loaded).text);
	printf("%14" PRIu64 "  stores, %s\n", stat->nr_stores,
	       format_size(stat->bytes_stored).text);
	printf("%14" PRIu64 "  memory instructions without items\n", stat->nr_without_items);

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

static void print_json(const struct statistics *stat, uint64_t top)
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
		{ "bytes_loaded", stat->bytes_loaded },
		{ "bytes_stored", stat->bytes_stored },
	};

	puts("{");
	for (size_t i = 0; i < sizeof(counts) / sizeof(counts[0]); i++)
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

int cmd_stat(int argc, char **argv)
{
	static const struct option options[] = {
		{ "capture", required_argument, NULL, OPTION_CAPTURE },
		{ "stream", required_argument, NULL, OPTION_STREAM },
		{ "pid", required_argument, NULL, 'p' },
		{ "top", required_argument, NULL, 't' },
		{ "sysroot", required_argument, NULL, 'r' },
		{ "json", no_argument, NULL, 'j' },
		{},
	};
	struct stat_options wanted = {};
	struct statistics statistics;
	struct reading reading = {};
	bool is_json = false;
	uint64_t top = 0;
	int option;

	while ((option = reading_next_option(&reading, argc, argv, "-:", options)) > 0) {
		if ((option == 'p' && reading_pid(optarg, &wanted.pid)) ||
		    (option == 't' && reading_count("--top", optarg, &top)))
			return EXIT_USAGE;
		if (option == 'r')
			wanted.sysroot = optarg;
		is_json |= option == 'j';
	}
	if (option || reading_open(&reading))
		return EXIT_USAGE;
	xtrace_stat(&reading.trace, &wanted, &statistics);
	if (is_json)
		print_json(&statistics, top ?: UINT64_MAX);
	else
		print_text(&statistics, top ?: DEFAULT_TOP);
	statistics_free(&statistics);
	return reading_close(&reading, 0);
}
