// SPDX-License-Identifier: GPL-2.0-or-later
/* The names of XRay's functions. */
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "read/xtrace_files.h"
#include "trace/xray.h"

#define MAX_FUNCTIONS (1 << 20)
#define MAX_NAME 1024
#define MAX_YAML_FILE (128 << 20)

struct address {
	struct table_key key;
	uint32_t id;
};

static void set_name(struct trace_set *set, struct xray_names *map, uint64_t id, const char *name,
		     size_t length)
{
	if (!id || id > MAX_FUNCTIONS || !length || set->pool.size > MAX_METADATA_MEMORY / 2)
		return;
	while (map->count < id) {
		map->names = grow(map->names, map->count, sizeof(*map->names));
		map->names[map->count++] = NULL;
	}
	if (!map->names[id - 1])
		map->names[id - 1] = pool_find_name(&set->pool, name, MIN(length, MAX_NAME), true);
}

/* Of this @type, or else of that @name. */
static Elf_Data *find_section(Elf *elf, GElf_Word type, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;
	size_t names = 0;

	elf_getshdrstrndx(elf, &names);
	while ((section = elf_nextscn(elf, section))) {
		if (!gelf_getshdr(section, header))
			break;
		if (name ? !strcmp(elf_strptr(elf, names, header->sh_name) ?: "", name) :
			   header->sh_type == type)
			return elf_getdata(section, NULL);
	}
	return NULL;
}

/* An id is not stored: it goes up by one whenever an entry is of another function. */
static void number_functions(Elf *elf, const Elf_Data *data, uint64_t base, struct table *addresses)
{
	const bool is_big_endian = elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB;
	const unsigned int word = gelf_getclass(elf) == ELFCLASS64 ? 8 : 4;
	uint64_t previous = 0;
	uint32_t id = 0;

	for (size_t at = 0; at + 4 * word <= data->d_size && id < MAX_FUNCTIONS; at += 4 * word) {
		const uint8_t *entry = (const uint8_t *)data->d_buf + at;
		uint64_t address = load_bytes(entry + word, word, is_big_endian);

		if (entry[2 * word + 2] >= 2)
			address = (address + base + at + word) & UINT64_MAX >> (64 - 8 * word);
		if (address != previous)
			((struct address *)table_get(addresses, address, 0))->id = ++id;
		previous = address;
	}
}

static bool read_elf(struct trace_set *set, Elf *elf, struct xray_names *map)
{
	struct table addresses = TABLE_OF(struct address);
	GElf_Shdr header;
	Elf_Data *data = find_section(elf, 0, "xray_instr_map", &header);
	GElf_Sym symbol;

	if (!data || header.sh_type != SHT_PROGBITS)
		return false;
	number_functions(elf, data, header.sh_addr, &addresses);
	data = find_section(elf, SHT_SYMTAB, NULL, &header) ?:
		       find_section(elf, SHT_DYNSYM, NULL, &header);
	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const struct address *address = table_find(&addresses, symbol.st_value, 0);
		const char *name = address && GELF_ST_TYPE(symbol.st_info) == STT_FUNC ?
					   elf_strptr(elf, header.sh_link, symbol.st_name) :
					   NULL;

		if (name)
			set_name(set, map, address->id, name, strnlen(name, MAX_NAME));
	}
	table_clear(&addresses);
	return true;
}

static bool read_yaml(struct trace_set *set, const char *path, struct xray_names *map)
{
	static const char id_key[] = "{ id:", name_key[] = "function-name:";
	char *rest = read_whole_file(set, path, MAX_YAML_FILE, &(size_t){ 0 }), *text = rest;
	bool found = false;

	while (rest) {
		const char *line = strsep(&rest, "\n");
		const char *id = strstr(line, id_key), *name = strstr(line, name_key);
		bool is_quoted;

		if (!id || !name)
			continue;
		name += strlen(name_key);
		name += strspn(name, " ");
		is_quoted = *name == '\'';
		name += is_quoted;
		set_name(set, map, strtoull(id + strlen(id_key), NULL, 10), name,
			 strcspn(name, is_quoted ? "'" : ", }"));
		found = true;
	}
	free(text);
	return found;
}

void xray_read_names(struct trace_set *set, const char *path, struct xray_names *map)
{
	const int fd = open_regular(AT_FDCWD, path);
	Elf *elf;

	if (fd < 0) {
		set_problem(set, path, NULL, 0, "%s", strerror(errno));
		return;
	}
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf && elf_kind(elf) == ELF_K_ELF ? !read_elf(set, elf, map) :
						!read_yaml(set, path, map))
		set_problem(set, path, "offset", 0,
			    "no map of XRay's functions; give --map the traced program itself");
	elf_end(elf);
	close(fd);
}
