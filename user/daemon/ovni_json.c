// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>

#include "daemon/ovni_json.h"

#define SPECIFICATION 3
#define OVNI_MODEL "1.1.0"
#define KERNEL_MODEL "1.0.0"

/* The bytes of the character that begins with a byte above 127, or 0 if that is not UTF-8. */
static int character_size(const unsigned char *text)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const int size = __builtin_clz(~((uint32_t)*text << 24));
	uint32_t point = *text & 0x7f >> size;

	if (size < 2 || size > 4)
		return 0;
	for (int i = 1; i < size; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		point = point << 6 | (text[i] & 0x3f);
	}
	return point >= least[size] && point <= 0x10ffff && point >> 11 != 0xd800 >> 11 ? size : 0;
}

/* Readers bound a text's bytes, so what is not text becomes a '?' of the same size. */
static void print_string(FILE *to, const char *string)
{
	const unsigned char *text = (const unsigned char *)string;

	fputc('"', to);
	for (int size; *text; text += size ?: 1) {
		size = *text < ' ' ? 0 : *text < 0x80 ? 1 : character_size(text);
		if (*text == '"' || *text == '\\')
			fputc('\\', to);
		fwrite(size ? text : (const unsigned char *)"?", size ?: 1, 1, to);
	}
	fputc('"', to);
}

static void print_labels(FILE *to, const struct legend *legend, uint32_t type)
{
	bool has_any = false;

	for (uint32_t i = 0; i < legend->nr_labels; i++) {
		if (legend->labels[i].type != type)
			continue;
		fprintf(to, "%s\n        \"%" PRId64 "\": ", has_any ? "," : ", \"labels\": {",
			legend->labels[i].value);
		print_string(to, legend->labels[i].text);
		has_any = true;
	}
	if (has_any)
		fputs(" }", to);
}

static void print_marks(FILE *to, const struct legend *legend, bool has_labels)
{
	const char *comma = "";

	fputs("    \"mark\": {", to);
	for (uint32_t type = 0; type < KTAPE_OVNI_NR_TYPES; type++) {
		if (!legend->marks[type].title)
			continue;
		fprintf(to, "%s\n      \"%u\": { \"title\": ", comma, type);
		print_string(to, legend->marks[type].title);
		fprintf(to, ", \"chan_type\": \"%s\"",
			legend->marks[type].is_stack ? "stack" : "single");
		if (has_labels)
			print_labels(to, legend, type);
		fputs(" }", to);
		comma = ",";
	}
	fputs("\n    }", to);
}

void ovni_json_print(FILE *to, const struct legend *legend, uint32_t pid, uint32_t tid,
		     unsigned int flags)
{
	fprintf(to, "{\n  \"version\": %d,\n  \"ovni\": {\n", SPECIFICATION);
	fprintf(to, "    \"lib\": { \"version\": \"%d.%d.0\", \"commit\": \"ktape\" },\n",
		KTAPE_VERSION_MAJOR, KTAPE_VERSION_MINOR);
	fprintf(to, "    \"part\": \"thread\",\n    \"loom\": \"%s\",\n", legend->loom);
	fprintf(to, "    \"pid\": %u,\n    \"tid\": %u,\n    \"app_id\": 1,\n", pid, tid);
	if (legend->nr_ranks)
		fprintf(to, "    \"rank\": %u,\n    \"nranks\": %u,\n", legend->rank,
			legend->nr_ranks);

	fputs("    \"require\": { \"ovni\": \"" OVNI_MODEL "\", \"kernel\": \"" KERNEL_MODEL "\"",
	      to);
	for (uint32_t i = 0; i < legend->nr_models; i++) {
		fputs(", ", to);
		print_string(to, legend->models[i].name);
		fputs(": ", to);
		print_string(to, legend->models[i].version);
	}
	fputs(" },\n    \"loom_cpus\": [", to);
	for (uint32_t cpu = 0; cpu < legend->nr_cpus; cpu++)
		fprintf(to, "%s\n      { \"index\": %u, \"phyid\": %u }", cpu ? "," : "", cpu, cpu);
	fputs("\n    ],\n", to);
	print_marks(to, legend, flags & OVNI_JSON_LABELS);
	fputs(flags & OVNI_JSON_FINISHED ? ",\n    \"finished\": 1\n  }\n}\n" : "\n  }\n}\n", to);
}
