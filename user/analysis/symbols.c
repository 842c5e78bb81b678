// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/elf_file.h"
#include "analysis/symbols.h"
#include "base/alloc.h"
#include "base/escape.h"
#include "base/table.h"
#include "read/xtrace_maps.h"

#define PAGE_SHIFT 12
#define MAX_CANDIDATES 16
#define MAX_SEARCHED 4096
#define MAX_NAME 1024

struct object {
	const char *path;
	char *label;
	struct elf_file *elf;
};

/* The mappings that cover a page, the newest first. */
struct page {
	struct table_key key;
	bool is_filled;
	bool is_borrowed; /* from other processes, because none of its own is listed */
	uint8_t count;
	uint32_t mappings[MAX_CANDIDATES];
};

/* Mappings are numbered from 1 here, so that 0 ends a chain. */
struct process {
	struct table_key pid;
	uint32_t newest;
};

struct name {
	struct table_key function;
	char *text;
};

struct symbols {
	struct xtrace_maps maps;
	const char *sysroot;
	struct object **objects; /* of each mapping, once it is needed */
	void *objects_by_path;
	uint32_t *older; /* for each mapping, the one before it in its process */
	struct table processes;
	struct table pages;
	struct table names;
	const struct xtrace_mapping *last; /* whose file had the last opcode */
	const char *unusable; /* the first file that was of no use */
};

static int compare_objects(const void *a, const void *b)
{
	return strcmp(((const struct object *)a)->path, ((const struct object *)b)->path);
}

static void free_object(void *pointer)
{
	struct object *object = pointer;

	elf_file_close(object->elf);
	free(object->label);
	free(object);
}

static struct object *get_object(struct symbols *symbols, const struct xtrace_mapping *mapping)
{
	struct object **object = &symbols->objects[mapping - symbols->maps.mappings], **node;
	const struct object key = { .path = mapping->path };
	char *path;

	if (*object)
		return *object;
	node = or_exit(tsearch(&key, &symbols->objects_by_path, compare_objects));
	if (*node == &key) {
		*node = or_exit(malloc(sizeof(key)));
		path = format_text("%s%s", symbols->sysroot, key.path);
		**node = (struct object){ key.path, escape_text(key.path),
					  *key.path == '/' ? elf_file_open(path) : NULL };
		free(path);
	}
	*object = *node;
	return *object;
}

static bool covers(const struct xtrace_mapping *mapping, uint64_t address)
{
	return address >= mapping->start && address < mapping->end;
}

static uint64_t file_offset(const struct xtrace_mapping *mapping, uint64_t address)
{
	return address - mapping->start + mapping->file_offset;
}

static const struct page *get_page(struct symbols *symbols, uint32_t pid, uint64_t address)
{
	struct page *page = table_get(&symbols->pages, address >> PAGE_SHIFT, pid);
	const struct process *process;
	uint32_t number;

	if (page->is_filled)
		return page;
	process = table_find(&symbols->processes, pid, 0);
	page->is_filled = true;
	page->is_borrowed = !process;
	number = process ? process->newest : symbols->maps.count;
	for (unsigned int i = 0; number && i < MAX_SEARCHED && page->count < MAX_CANDIDATES; i++) {
		if (covers(&symbols->maps.mappings[number - 1], address))
			page->mappings[page->count++] = number - 1;
		number = process ? symbols->older[number - 1] : number - 1;
	}
	return page;
}

static const char *get_name(struct symbols *symbols, const struct elf_function *function,
			    const char *file)
{
	struct name *name = table_get(&symbols->names, (uintptr_t)function, 0);
	char *raw;

	if (name->text)
		return name->text;
	if (!function->name) {
		name->text = format_text("%s@%#" PRIx64, file, function->offset);
		return name->text;
	}
	raw = format_text("%.*s%s", MAX_NAME, function->name, function->is_plt ? "@plt" : "");
	name->text = escape_text(raw);
	free(raw);
	return name->text;
}

static struct place describe(struct symbols *symbols, const struct xtrace_mapping *mapping,
			     uint64_t address, bool trusts_file)
{
	const struct object *object = get_object(symbols, mapping);
	struct place place = { .path = object->label,
			       .file = basename(object->label),
			       .file_offset = file_offset(mapping, address) };
	const struct elf_function *function =
		trusts_file ? elf_file_find(object->elf, place.file_offset) : NULL;

	if (!trusts_file && !symbols->unusable && *object->path == '/')
		symbols->unusable = object->label;
	if (!function)
		return place;
	place.function = get_name(symbols, function, place.file);
	place.function_offset = place.file_offset - function->offset;
	place.is_named = function->name;
	return place;
}

static bool has_opcode(struct symbols *symbols, const struct xtrace_mapping *mapping, uint64_t pc,
		       uint32_t opcode)
{
	const struct elf_file *elf = get_object(symbols, mapping)->elf;

	return elf && covers(mapping, pc) &&
	       elf_file_has_opcode(elf, file_offset(mapping, pc), opcode);
}

struct place symbols_find(struct symbols *symbols, uint32_t pid, uint64_t pc, uint32_t opcode)
{
	const struct xtrace_mapping *mappings = symbols->maps.mappings;
	const struct page *page;

	if (!symbols->maps.count)
		return (struct place){};
	/* Two files can have the same word at one address; then the program has not changed. */
	if (symbols->last && symbols->last->pid == pid &&
	    has_opcode(symbols, symbols->last, pc, opcode))
		return describe(symbols, symbols->last, pc, true);
	page = get_page(symbols, pid, pc);
	for (unsigned int i = 0; i < page->count; i++) {
		symbols->last = &mappings[page->mappings[i]];
		if (has_opcode(symbols, symbols->last, pc, opcode))
			return describe(symbols, symbols->last, pc, true);
	}
	symbols->last = NULL;
	if (page->count && (!pid || !page->is_borrowed))
		return describe(symbols, &mappings[page->mappings[0]], pc, false);
	return (struct place){};
}

struct place symbols_find_target(struct symbols *symbols, uint64_t address)
{
	if (!symbols->last || !covers(symbols->last, address))
		return (struct place){};
	return describe(symbols, symbols->last, address, true);
}

char *place_text(const struct place *place)
{
	if (place->is_named && !place->function_offset)
		return format_text("%s", place->function);
	if (place->is_named)
		return format_text("%s+%#" PRIx64, place->function, place->function_offset);
	if (place->path)
		return format_text("%s+0x%" PRIx64, place->file, place->file_offset);
	return or_exit(strdup(""));
}

struct symbols *symbols_open(struct xtrace_trace *trace, const char *sysroot)
{
	struct symbols *symbols = or_exit(calloc(1, sizeof(*symbols)));

	xtrace_maps_read(&symbols->maps, trace);
	symbols->sysroot = sysroot ?: "";
	symbols->objects = or_exit(calloc(symbols->maps.count + 1, sizeof(*symbols->objects)));
	symbols->pages = TABLE_OF(struct page);
	symbols->names = TABLE_OF(struct name);
	symbols->processes = TABLE_OF(struct process);
	symbols->older = or_exit(calloc(symbols->maps.count + 1, sizeof(*symbols->older)));
	for (size_t i = 0; i < symbols->maps.count; i++) {
		struct process *process =
			table_get(&symbols->processes, symbols->maps.mappings[i].pid, 0);

		symbols->older[i] = process->newest;
		process->newest = i + 1;
	}
	return symbols;
}

void symbols_close(struct symbols *symbols)
{
	if (symbols->unusable)
		say("some code has no symbols, because '%s%s' is missing or is not the file that ran; --sysroot DIR looks under DIR",
		    symbols->sysroot, symbols->unusable);
	for (size_t i = 0; i < symbols->names.count; i++)
		free(((struct name *)table_at(&symbols->names, i))->text);
	table_clear(&symbols->names);
	table_clear(&symbols->pages);
	table_clear(&symbols->processes);
	free(symbols->older);
	tdestroy(symbols->objects_by_path, free_object);
	free(symbols->objects);
	xtrace_maps_free(&symbols->maps);
	free(symbols);
}
