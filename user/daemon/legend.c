// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/message.h"
#include "daemon/legend.h"

#define MAX_COLUMNS 4
#define LOOM_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-."

static uint64_t number(const char *column)
{
	return strtoull(column, NULL, 10);
}

bool legend_is_loom(const char *name)
{
	return *name && strlen(name) < KTAPE_LOOM_SIZE && !name[strspn(name, LOOM_CHARACTERS)];
}

static void set_loom(struct legend *legend, uint64_t nr_cpus, const char *name)
{
	if (legend_is_loom(name))
		legend->loom = name;
	legend->nr_cpus = MIN(MAX(nr_cpus, 1), LEGEND_MAX_CPUS);
}

/* Two letters can share a name, which may stand only once in a file. */
static void add_model(struct legend *legend, char *text)
{
	const char *name = strsep(&text, " ");

	for (uint32_t i = 0; i < legend->nr_models; i++) {
		if (!strcmp(legend->models[i].name, name))
			return;
	}
	if (text && legend->nr_models < LEGEND_MAX_MODELS) {
		legend->models[legend->nr_models].name = name;
		legend->models[legend->nr_models++].version = text + strspn(text, " ");
	}
}

static void parse_line(struct legend *legend, char *line)
{
	char *columns[MAX_COLUMNS];
	const char *key;
	uint64_t first;

	for (int i = 0; i < MAX_COLUMNS; i++)
		columns[i] = strsep(&line, "\t") ?: (char *)"";
	key = columns[0];
	first = number(columns[1]);

	if (!strcmp(key, "flags")) {
		legend->clock_flags = first;
	} else if (!strcmp(key, "function") && first == legend->nr_functions + 1) {
		legend->functions[legend->nr_functions++] = columns[2];
	} else if (!strcmp(key, "loom")) {
		set_loom(legend, first, columns[2]);
	} else if (!strcmp(key, "clock")) {
		legend->scale = first;
		legend->epoch = number(columns[2]);
		legend->start = number(columns[3]);
	} else if (!strcmp(key, "rank") && first < number(columns[2])) {
		legend->rank = first;
		legend->nr_ranks = number(columns[2]);
	} else if (!strcmp(key, "mark") && first < KTAPE_OVNI_NR_TYPES) {
		legend->marks[first].is_stack = number(columns[2]);
		legend->marks[first].title = columns[3];
	} else if (!strcmp(key, "label") && first < KTAPE_OVNI_NR_TYPES) {
		legend->labels[legend->nr_labels++] =
			(struct legend_label){ first, strtoll(columns[2], NULL, 10), columns[3] };
	} else if (!strcmp(key, "model") && *columns[1]) {
		add_model(legend, columns[1]);
	}
}

int legend_parse(struct legend *legend, const char *text, uint32_t length)
{
	/* No line that counts is shorter than this. Only the pages that are used take memory. */
	const size_t most = length / strlen("label\n") + 1;
	char *line, *end;

	legend_free(legend);
	*legend = (struct legend){
		.text = strndup(text ?: "", length),
		.length = length,
		.functions = calloc(most, sizeof(*legend->functions)),
		.labels = calloc(most, sizeof(*legend->labels)),
		.loom = "unknown",
		.nr_cpus = 1,
	};
	if (!legend->text || !legend->functions || !legend->labels)
		return fail("out of memory");
	for (line = legend->text; (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		parse_line(legend, line);
	}
	return 0;
}

void legend_free(struct legend *legend)
{
	free(legend->text);
	free(legend->functions);
	free(legend->labels);
}
