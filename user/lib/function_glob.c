// SPDX-License-Identifier: GPL-2.0-or-later
/* The functions that a glob matches. Only real ones: a return probe anywhere else does harm. */
#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "lib/function.h"

bool ktape_matches_want(const struct matches *matches, const char *name)
{
	/* A cold part is jumped to, and has no return address on top of its stack. */
	return matches->count <= MAX_CANDIDATES && !fnmatch(matches->glob, name, 0) &&
	       !strstr(name, ".cold");
}

/* Returns a match with a copy of @name and zeros, or NULL if there is no memory. */
struct match *ktape_matches_add(struct matches *matches, const char *name)
{
	struct match *match;

	if (powerof2(matches->count)) {
		match = reallocarray(matches->list, MAX(2 * matches->count, 1), sizeof(*match));
		if (!match)
			goto failed;
		matches->list = match;
	}
	match = &matches->list[matches->count];
	*match = (struct match){ .name = strdup(name) };
	if (!match->name)
		goto failed;
	matches->count++;
	return match;

failed:
	matches->has_failed = true;
	return NULL;
}

void ktape_matches_free(struct matches *matches)
{
	for (size_t i = 0; i < matches->count; i++)
		free(matches->list[i].name);
	free(matches->list);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct match *)a)->name, ((const struct match *)b)->name);
}

/* Of one function's names, the shortest is most likely the one that people know. */
static int compare_places(const void *a, const void *b)
{
	const struct match *first = a, *second = b;

	if (first->attr.offset != second->attr.offset)
		return first->attr.offset < second->attr.offset ? -1 : 1;
	return (int)(strlen(first->name) - strlen(second->name)) ?: compare_names(a, b);
}

static bool has_same_place(const struct match *a, const struct match *b)
{
	return a->attr.offset == b->attr.offset;
}

static bool has_same_name(const struct match *a, const struct match *b)
{
	return !compare_names(a, b);
}

static void sort_and_merge(struct matches *matches, int (*compare)(const void *, const void *),
			   bool (*is_same)(const struct match *, const struct match *))
{
	size_t count = 0;

	if (!matches->count)
		return;
	qsort(matches->list, matches->count, sizeof(*matches->list), compare);
	for (size_t i = 1; i < matches->count; i++) {
		if (is_same(&matches->list[count], &matches->list[i])) {
			free(matches->list[i].name);
			continue;
		}
		matches->list[++count] = matches->list[i];
	}
	matches->count = count + 1;
}

/* Leaves one name for each place, sorted. Static functions can still share a name. */
void ktape_matches_settle_user(struct matches *matches)
{
	sort_and_merge(matches, compare_places, has_same_place);
	if (matches->count)
		qsort(matches->list, matches->count, sizeof(*matches->list), compare_names);
	for (size_t i = 0; i < matches->count; i++) {
		const bool is_repeated =
			i && has_same_name(&matches->list[i - 1], &matches->list[i]);

		matches->list[i].nr_places = 1 + is_repeated;
		if (is_repeated)
			matches->list[i - 1].nr_places = 2;
	}
}

/* Leaves each name once, sorted, and counts the places that the kernel has for it. */
void ktape_matches_settle_kernel(struct matches *matches)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	char line[1024];

	sort_and_merge(matches, compare_names, has_same_name);
	for (size_t i = 0; i < matches->count; i++)
		matches->list[i].nr_places = !symbols;
	if (!symbols)
		return;
	while (matches->count && fgets(line, sizeof(line), symbols)) {
		char *type = strchr(line, ' ');
		struct match key, *match;

		if (!type || (tolower(type[1]) != 't' && tolower(type[1]) != 'w'))
			continue;
		key.name = type + strlen(" t ");
		key.name[strcspn(key.name, "\t\n")] = '\0';
		match = bsearch(&key, matches->list, matches->count, sizeof(key), compare_names);
		if (match)
			match->nr_places++;
	}
	fclose(symbols);
}
