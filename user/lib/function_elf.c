// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds where in a program or library a function starts. */
#include <errno.h>
#include <gelf.h>
#include <stdlib.h>

#include "base/array.h"
#include "lib/function.h"

#ifdef __aarch64__
#define NATIVE_MACHINE EM_AARCH64
#else
#define NATIVE_MACHINE EM_X86_64
#endif

#define VERSYM_IS_HIDDEN 0x8000

/* Of the symbols with the right name, the one with the highest rank is meant. */
enum rank {
	RANK_NONE,
	RANK_UNDEFINED,
	RANK_OLD_VERSION,
	RANK_LOCAL,
	RANK_GLOBAL,
};

struct search {
	Elf *elf;
	const char *path;
	const char *name;
	enum rank rank;
	GElf_Sym symbol;
	bool is_ambiguous;
	bool has_symtab;
	bool is_go;
	struct nearest *nearest; /* if not NULL, is offered every function */
	struct matches *matches; /* likewise */
	struct ktape_message *message;
};

/* .symtab spells versions out, as NAME@OLD and NAME@@DEFAULT. .dynsym has @version beside it. */
static enum rank rank_symbol(const char *wanted, const char *name, const GElf_Sym *symbol,
			     GElf_Versym version)
{
	const size_t length = strlen(wanted);

	if (strncmp(name, wanted, length) || (name[length] && name[length] != '@'))
		return RANK_NONE;
	if (symbol->st_shndx == SHN_UNDEF)
		return RANK_UNDEFINED;
	if (version & VERSYM_IS_HIDDEN || (name[length] && name[length + 1] != '@'))
		return RANK_OLD_VERSION;
	return GELF_ST_BIND(symbol->st_info) == STB_LOCAL ? RANK_LOCAL : RANK_GLOBAL;
}

static Elf_Data *find_versions(const struct search *search)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = elf_nextscn(search->elf, section))) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_GNU_versym)
			return elf_getdata(section, NULL);
	}
	return NULL;
}

static bool find_code_offset(Elf *elf, uint64_t address, __u64 *offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    address - segment.p_vaddr < segment.p_filesz) {
			*offset = address - segment.p_vaddr + segment.p_offset;
			return true;
		}
	}
	return false;
}

/* These return twice or never, are not called, or look at who called them. */
static bool needs_its_return_address(const char *name)
{
	static const char *const parts[] = { "setjmp",	    "getcontext",  "swapcontext",
					     "vfork",	    "__restore",   "start_context",
					     "_dl_runtime", "_dl_tlsdesc", "_Unwind_",
					     "dlsym",	    "dlvsym",	   "dlopen",
					     "dlmopen" };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (strstr(name, parts[i]))
			return true;
	}
	return !strcmp(name, "_start");
}

static void offer_to_glob(const struct search *search, const char *name, const GElf_Sym *symbol)
{
	char *bare = strndup(name, strcspn(name, "@"));
	struct match *match = NULL;
	__u64 offset;

	if (bare && ktape_matches_want(search->matches, bare) &&
	    find_code_offset(search->elf, symbol->st_value, &offset))
		match = ktape_matches_add(search->matches, bare);
	if (match) {
		match->attr.offset = offset;
		match->attr.flags = needs_its_return_address(bare) ? KTAPE_FUNCTION_NO_RETURN : 0;
	}
	search->matches->has_failed |= !bare;
	free(bare);
}

static void search_table(struct search *search, Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *versions = header->sh_type == SHT_DYNSYM ? find_versions(search) : NULL;
	Elf_Data *symbols = elf_getdata(section, NULL);
	GElf_Sym symbol;

	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = elf_strptr(search->elf, header->sh_link, symbol.st_name);
		const int type = GELF_ST_TYPE(symbol.st_info);
		GElf_Versym version = 0;
		enum rank rank;

		if (!name || type == STT_FILE || type == STT_SECTION)
			continue;
		if (search->nearest && type == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
			ktape_nearest_offer(search->nearest, name);
		if (versions)
			gelf_getversym(versions, i, &version);
		if (search->matches && type == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
		    rank_symbol(name, name, &symbol, version) > RANK_OLD_VERSION &&
		    (!strchr(name, '@') || strstr(name, "@@")))
			offer_to_glob(search, name, &symbol);
		rank = rank_symbol(search->name, name, &symbol, version);
		if (rank > search->rank) {
			search->rank = rank;
			search->symbol = symbol;
			search->is_ambiguous = false;
		} else if (rank == search->rank && symbol.st_value != search->symbol.st_value) {
			search->is_ambiguous = true;
		}
	}
}

static void search_sections(struct search *search)
{
	size_t names = SHN_UNDEF;
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	elf_getshdrstrndx(search->elf, &names);
	while ((section = elf_nextscn(search->elf, section))) {
		const char *name;

		if (!gelf_getshdr(section, &header))
			continue;
		name = elf_strptr(search->elf, names, header.sh_name) ?: "";
		search->is_go |= !strcmp(name, ".go.buildinfo") || !strcmp(name, ".gopclntab") ||
				 !strcmp(name, ".note.go.buildid");
		search->has_symtab |= header.sh_type == SHT_SYMTAB;
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			search_table(search, section, &header);
	}
}

static int check_header(const struct search *search)
{
	GElf_Ehdr header;

	if (!search->elf || !gelf_getehdr(search->elf, &header) ||
	    (header.e_type != ET_EXEC && header.e_type != ET_DYN))
		return ktape_refuse(
			search->message, -ENOEXEC,
			"'%s' is not an ELF program or shared library; for a script, probe its interpreter",
			search->path);
	if (header.e_ident[EI_CLASS] != ELFCLASS64)
		return ktape_refuse(
			search->message, -ENOEXEC,
			"'%s' is 32-bit code, which cannot be probed; use a 64-bit build",
			search->path);
	if (header.e_machine != NATIVE_MACHINE)
		return ktape_refuse(
			search->message, -ENOEXEC,
			"'%s' is for another architecture; use a build for this machine",
			search->path);
	return 0;
}

static int refuse_missing(const struct search *search)
{
	struct nearest nearest = { .typed = search->name };
	struct search again = *search;
	int err;

	again.nearest = &nearest;
	search_sections(&again);
	err = ktape_refuse(search->message, -ENOENT, "'%s' has no function '%s'; ", search->path,
			   search->name);
	if (nearest.name[0])
		ktape_words_add(search->message, "did you mean '%s'? ", nearest.name);
	ktape_words_add(
		search->message, "%s",
		search->has_symtab ?
			"'nm' lists them, C++ names in the mangled form that is needed here" :
			"it is stripped to the names that 'nm -D' lists, so others need an unstripped build");
	return err;
}

static int check_symbol(const struct search *search)
{
	const int type = GELF_ST_TYPE(search->symbol.st_info);

	if (search->rank == RANK_NONE)
		return refuse_missing(search);
	if (search->rank == RANK_UNDEFINED)
		return ktape_refuse(
			search->message, -ENOENT,
			"'%s' only uses '%s'; give the library that defines it, one of those that 'ldd' prints",
			search->path, search->name);
	if (search->is_ambiguous)
		return ktape_refuse(
			search->message, -EADDRNOTAVAIL,
			"'%s' has several functions called '%s'; probe a caller whose name is unique",
			search->path, search->name);
	if (type == STT_GNU_IFUNC)
		return ktape_refuse(
			search->message, -ENOEXEC,
			"'%s' in '%s' is an IFUNC, which only picks an implementation when a program is loaded; probe that implementation, or a caller",
			search->name, search->path);
	return 0;
}

static int locate(struct search *search, struct ktape_function_attr *attr)
{
	int type, err;

	search_sections(search);
	err = check_symbol(search);
	if (err)
		return err;
	/* Only a function's symbol promises a place where a return address can be replaced. */
	type = GELF_ST_TYPE(search->symbol.st_info);
	if (type != STT_FUNC ||
	    !find_code_offset(search->elf, search->symbol.st_value, &attr->offset))
		return ktape_refuse(
			search->message, -ENOEXEC,
			"'%s' in '%s' is not a function; 'readelf -s' shows those as FUNC",
			search->name, search->path);
	if (search->is_go) {
		attr->flags |= KTAPE_FUNCTION_NO_RETURN;
		ktape_words_add_line(
			search->message,
			"'%s' is Go, which a return probe would crash; only the entry of '%s' is recorded",
			search->path, search->name);
	} else if (!strcmp(search->name, "_start")) {
		/* Nothing has called it, and what looks like its return address is argc. */
		attr->flags |= KTAPE_FUNCTION_NO_RETURN;
	}
	return 0;
}

int ktape_elf_locate(struct ktape_function_attr *attr, const char *path, const char *symbol,
		     struct ktape_message *message)
{
	struct search search = { .path = path, .name = symbol, .message = message };
	int err;

	elf_version(EV_CURRENT);
	search.elf = elf_begin(attr->file, ELF_C_READ, NULL);
	err = check_header(&search) ?: locate(&search, attr);
	elf_end(search.elf);
	return err;
}

int ktape_elf_match(struct matches *matches, int file, const char *path,
		    struct ktape_message *message)
{
	struct search search = {
		.path = path, .name = matches->glob, .matches = matches, .message = message
	};
	int err;

	elf_version(EV_CURRENT);
	search.elf = elf_begin(file, ELF_C_READ, NULL);
	err = check_header(&search);
	if (!err)
		search_sections(&search);
	elf_end(search.elf);
	ktape_matches_settle_user(matches);
	for (size_t i = 0; search.is_go && i < matches->count; i++)
		matches->list[i].attr.flags |= KTAPE_FUNCTION_NO_RETURN;
	if (search.is_go)
		ktape_words_add_line(
			message,
			"'%s' is Go, which a return probe would crash; only entries are recorded",
			path);
	return err;
}
