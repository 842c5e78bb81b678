// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: trace_fuzz FIRST COUNT CASE...
 * Gives the analyzer COUNT changed copies of the cases, which depend only on their numbers. The
 * latest is in the file "case", and what the analyzer has said of it in "log". A COUNT of 0 gives it
 * each case as it is. Linked as frame_fuzz, it does the same to the receiver.
 */
#include <err.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "fuzz/trace_case.h"

#define MAX_CASE (1 << 20)
#define MAX_SPLICE 64
#define PATIENCE 60 /* seconds */

static uint8_t data[MAX_CASE];

static size_t below(size_t bound)
{
	return bound ? random() % bound : 0;
}

/* Returns the new size. */
static size_t change(size_t size)
{
	static const char *const numbers[] = { "0", "-1", "65", "4294967296",
					       "18446744073709551615" };
	static const uint64_t words[] = { 0, 1, 8, 0x7fffffff, 1ULL << 32, INT64_MAX, -8, -1 };
	const size_t at = below(size), length = below(MIN(MAX_SPLICE, size - at) + 1);
	const char *number = numbers[below(sizeof(numbers) / sizeof(*numbers))];
	uint8_t *digit = memchr(data + at, '0' + below(10), size - at);

	switch (below(6)) {
	case 0:
		data[at] ^= 1 << below(8);
		return size;
	case 1:
		memcpy(data + at, &words[below(sizeof(words) / sizeof(*words))], 1 << below(4));
		return size;
	case 2:
		memmove(data + at, data + below(size), length);
		return size;
	case 3:
		memmove(data + at, data + at + length, size - at - length);
		return size - length;
	case 4:
		if (!digit)
			return size;
		memmove(digit + strlen(number), digit + 1, data + size - digit - 1);
		mempcpy(digit, number, strlen(number));
		return size + strlen(number) - 1;
	default:
		return below(4) ? size : at;
	}
}

static void try_case(uint64_t number, const char *path, bool changes)
{
	FILE *file = fopen(path, "r");
	size_t size;

	if (!file)
		err(2, "%s", path);
	size = fread(data, 1, MAX_CASE / 2, file);
	fclose(file);
	for (int count = changes ? 1 << below(4) : 0; count--;)
		size = change(size);
	if (changes)
		data[0] = random();
	file = fopen("case", "w");
	if (!file || !freopen("log", "w", stderr) || fwrite(data, 1, size, file) != size ||
	    fclose(file))
		err(2, "cannot keep the case");
	fprintf(stderr, "case %" PRIu64 "\n", number);
	fflush(stderr);
	alarm(PATIENCE);
	LLVMFuzzerTestOneInput(data, size);
}

int main(int argc, char **argv)
{
	const int report = dup(STDOUT_FILENO);
	uint64_t first, count;

	if (argc < 4 || !freopen("/dev/null", "w", stdout))
		errx(2, "usage: trace_fuzz FIRST COUNT CASE...");
	first = strtoull(argv[1], NULL, 10);
	count = strtoull(argv[2], NULL, 10);
	for (uint64_t number = first; number < first + count; number++) {
		srandom(number);
		try_case(number, argv[3 + below(argc - 3)], true);
	}
	for (int i = 3; !count && i < argc; i++)
		try_case(i, argv[i], false);
	dprintf(report, "%" PRIu64 " whole, %" PRIu64 " damaged, %" PRIu64 " refused\n",
		nr_by_status[0], nr_by_status[1], nr_by_status[2]);
	return 0;
}
