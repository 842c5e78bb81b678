// SPDX-License-Identifier: GPL-2.0-or-later
/* usage: integers ROUNDS   Ordinary compiled work: a sieve, a sort, a tree and a hash table. */
#include <search.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT 100
#define SLOTS 256

static uint32_t state = 1;

static uint32_t draw(void)
{
	state = state * 1103515245 + 12345;
	return state >> 8;
}

static int compare(const void *a, const void *b)
{
	const uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;

	return (first > second) - (first < second);
}

static unsigned int count_primes(void)
{
	char is_product[10 * COUNT] = {};
	unsigned int count = 0;

	for (size_t n = 2; n < sizeof(is_product); n++) {
		count += !is_product[n];
		for (size_t m = n * n; !is_product[n] && m < sizeof(is_product); m += n)
			is_product[m] = 1;
	}
	return count;
}

static unsigned int count_collisions(const uint32_t *numbers)
{
	uint32_t table[SLOTS] = {};
	unsigned int count = 0;

	for (size_t i = 0; i < COUNT; i++) {
		size_t slot = numbers[i] % 251;

		for (; table[slot]; slot = (slot + 1) % SLOTS)
			count++;
		table[slot] = numbers[i];
	}
	return count;
}

static void keep(void *number __attribute__((unused)))
{
}

static uint32_t run_round(void)
{
	uint32_t numbers[COUNT];
	void *tree = NULL;

	for (size_t i = 0; i < COUNT; i++) {
		numbers[i] = draw();
		tsearch(&numbers[i], &tree, compare);
	}
	tdestroy(tree, keep);
	qsort(numbers, COUNT, sizeof(*numbers), compare);
	return numbers[COUNT / 2] + count_primes() + count_collisions(numbers);
}

int main(int argc, char **argv)
{
	uint64_t sum = 0;

	for (long rounds = argc > 1 ? atol(argv[1]) : 0; rounds > 0; rounds--)
		sum += run_round();
	return printf("%lu\n", sum) < 0;
}
