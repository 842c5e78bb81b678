// SPDX-License-Identifier: GPL-2.0-or-later
/* Functions as people name them: NAME in the kernel, or [LABEL=]PATH:SYMBOL. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/function.h"

#define LABEL_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.$-"
#define GLOB_CHARACTERS "*?[]!"
#define HASH_DIGITS 8
#define MAX_NAMED_REFUSALS 3

struct function {
	char label[KTAPE_FUNCTION_NAME_SIZE];
	char path[PATH_MAX];
	const char *symbol; /* NULL in the kernel */
	bool has_label; /* of the user's choice */
	bool is_glob; /* and so is the label */
	/* What the labels of a program's functions begin with. */
	char stem[KTAPE_FUNCTION_NAME_SIZE];
};

/* FNV-1a. */
static uint32_t hash(const char *text)
{
	uint32_t value = 2166136261U;

	for (; *text; text++)
		value = (value ^ (unsigned char)*text) * 16777619U;
	return value;
}

static void keep_only(char *text, const char *characters)
{
	while (*(text += strspn(text, characters)))
		*text = '_';
}

/* "STEM.SYMBOL". One that is too long, as C++ makes them, ends in a hash of the symbol. */
static void make_label(char label[KTAPE_FUNCTION_NAME_SIZE], const char *stem, const char *symbol,
		       bool is_glob)
{
	const size_t size = KTAPE_FUNCTION_NAME_SIZE;

	if (snprintf(label, size, "%s.%s", stem, symbol) >= (int)size)
		snprintf(label + size - HASH_DIGITS - 2, HASH_DIGITS + 2, "-%08x", hash(symbol));
	keep_only(label, is_glob ? LABEL_CHARACTERS GLOB_CHARACTERS : LABEL_CHARACTERS);
}

/* Either half may have colons, so the path is the shortest that exists, or else the shortest. */
static void split(struct function *function, const char *text, const char *first)
{
	const char *colon;

	for (colon = first; colon; colon = strchr(colon + 1, ':')) {
		snprintf(function->path, PATH_MAX, "%.*s", (int)(colon - text), text);
		if (!access(function->path, F_OK))
			break;
	}
	colon = colon ?: first;
	snprintf(function->path, PATH_MAX, "%.*s", (int)(colon - text), text);
	function->symbol = colon + 1;
}

static int parse(struct function *function, const char *text, struct ktape_message *message)
{
	const char *colon = strchr(text, ':');
	const size_t length =
		strspn(text, colon ? LABEL_CHARACTERS : LABEL_CHARACTERS GLOB_CHARACTERS);
	const bool has_label = length && text[length] == (colon ? '=' : '\0');

	*function = (struct function){};
	ktape_words_clear(message);
	if (colon)
		split(function, has_label ? text + length + 1 : text, colon);
	if (function->symbol ? !function->path[0] || !function->symbol[0] : !has_label)
		return ktape_refuse(
			message, -EINVAL,
			"'%s' does not name a function; give one of the kernel's, such as vfs_read, or PATH:SYMBOL, such as ./app:main",
			text);
	if (has_label && length >= sizeof(function->label))
		return ktape_refuse(message, -ENAMETOOLONG,
				    "the name '%.20s...' has more than %zu characters", text,
				    sizeof(function->label) - 1);
	function->has_label = has_label;
	function->is_glob = strpbrk(function->symbol ?: text, "*?[");
	if (has_label)
		memcpy(function->stem, text, length);
	else
		snprintf(function->stem, sizeof(function->stem), "%.40s", basename(function->path));
	keep_only(function->stem,
		  function->symbol ? LABEL_CHARACTERS : LABEL_CHARACTERS GLOB_CHARACTERS);
	if (function->symbol && (function->is_glob || !has_label))
		make_label(function->label, function->stem, function->symbol, function->is_glob);
	else
		memcpy(function->label, text, length);
	return 0;
}

int ktape_function_pattern(const char *text, char pattern[KTAPE_PATTERN_SIZE],
			   struct ktape_message *message)
{
	struct function function;
	const int err = parse(&function, text, message);

	if (!err)
		snprintf(pattern, KTAPE_PATTERN_SIZE, "function:%s", function.label);
	return err;
}

/* For a function whose prototype is unknown. */
static void describe_registers(struct ktape_function_attr *attr)
{
	attr->nr_arguments = KTAPE_MAX_ARGUMENTS;
	for (unsigned int i = 0; i < KTAPE_MAX_ARGUMENTS; i++) {
		attr->arguments[i] =
			(struct ktape_value_attr){ "", sizeof(uint64_t), KTAPE_VALUE_HEX };
		snprintf(attr->arguments[i].name, sizeof(attr->arguments[i].name), "arg%u", i);
	}
	if (!(attr->flags & KTAPE_FUNCTION_NO_RETURN))
		attr->result =
			(struct ktape_value_attr){ "ret", sizeof(uint64_t), KTAPE_VALUE_HEX };
}

static int refuse_missing(const char *name, struct ktape_message *message)
{
	struct nearest nearest = { .typed = name };
	int err;

	ktape_btf_offer_functions(&nearest);
	err = ktape_refuse(message, -ENOENT, "the kernel has no function '%s'; ", name);
	if (nearest.name[0] && nearest.distance)
		ktape_words_add(message, "did you mean '%s'? ", nearest.name);
	ktape_words_add(
		message,
		"/proc/kallsyms lists those that are loaded and not inlined, and a program's is PATH:SYMBOL");
	return err;
}

/* The module would probe the first of them, and cannot see that there are more. */
static bool kernel_has_several(const char *name)
{
	FILE *symbols = fopen("/proc/kallsyms", "re");
	const size_t length = strlen(name);
	unsigned int count = 0;
	char line[1024];

	if (!symbols)
		return false;
	while (count < 2 && fgets(line, sizeof(line), symbols)) {
		const char *type = strchr(line, ' ');

		count += type && tolower(type[1]) == 't' && !strncmp(type + 3, name, length) &&
			 isspace(type[3 + length]);
	}
	fclose(symbols);
	return count > 1;
}

/* The kernel looks at the instruction only once something has it mapped. */
static int add_mapped(int session, struct ktape_function_attr *attr)
{
	const size_t size = attr->offset + 1;
	void *code = mmap(NULL, size, PROT_READ | PROT_EXEC, MAP_PRIVATE, attr->file, 0);
	const int err = ktape_call(session, KTAPE_IOC_FUNCTION_ADD, attr);

	if (code != MAP_FAILED)
		munmap(code, size);
	return err;
}

static int refuse_probe(const struct ktape_function_attr *attr, const char *name, int err,
			struct ktape_message *message)
{
	if (err != -EOPNOTSUPP)
		return ktape_refuse(message, err, "cannot probe '%s': %s", name, strerror(-err));
	return ktape_refuse(
		message, err, "cannot probe '%s': that needs a kernel with %s, and CTF or XRay",
		name, attr->flags & KTAPE_FUNCTION_USER ? "CONFIG_UPROBES" : "CONFIG_KPROBES");
}

static int add(int session, struct ktape_function_attr *attr, const char *text,
	       struct ktape_message *message)
{
	int err = -EADDRNOTAVAIL;

	if (attr->flags & KTAPE_FUNCTION_USER)
		err = add_mapped(session, attr);
	else if (!kernel_has_several(attr->name))
		err = ktape_call(session, KTAPE_IOC_FUNCTION_ADD, attr);
	if (err >= 0)
		return 0;
	if (err == -ENOENT && !(attr->flags & KTAPE_FUNCTION_USER))
		return refuse_missing(attr->name, message);
	switch (err) {
	case -EADDRNOTAVAIL:
		return ktape_refuse(
			message, err,
			"the kernel has several functions called '%s'; probe a caller whose name is unique",
			text);
	case -ENOEXEC:
		return ktape_refuse(message, err,
				    "the kernel allows no probe on '%s'; probe one of its callers",
				    text);
	case -EEXIST:
		return ktape_refuse(
			message, err,
			"the channel already has function:%s; for another file's, write LABEL=PATH:SYMBOL",
			attr->name);
	default:
		return refuse_probe(attr, text, err, message);
	}
}

static int open_program(const char *path, struct ktape_message *message)
{
	const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	const int err = -errno;
	struct stat st;

	if (fd < 0)
		return ktape_refuse(
			message, err,
			"cannot open '%s': %s; give the path of the program or library, which 'which' or 'ldd' prints",
			path, strerror(-err));
	if (!fstat(fd, &st) && S_ISREG(st.st_mode))
		return fd;
	close(fd);
	return ktape_refuse(message, -ENOEXEC,
			    "'%s' is not a file; give the path of a program or library", path);
}

/* XRay's map has a program's own name for a function, which llvm-xray can demangle. */
static bool takes_symbols(int session, uint32_t channel)
{
	struct ktape_channel_info info;

	return !ktape_channel_get_info(session, channel, &info) && info.format == KTAPE_FORMAT_XRAY;
}

/* @common has what all the matches share. */
static int add_match(int session, const struct ktape_function_attr *common,
		     const struct function *function, const struct match *match)
{
	struct ktape_function_attr attr = match->attr;

	attr.size = common->size;
	attr.channel = common->channel;
	attr.file = common->file;
	attr.flags |= common->flags;
	if (match->nr_places > 1)
		return -EADDRNOTAVAIL;
	if (!function->symbol) {
		snprintf(attr.name, sizeof(attr.name), "%s", match->name);
		return ktape_call(session, KTAPE_IOC_FUNCTION_ADD, &attr);
	}
	make_label(attr.name, function->stem, match->name, false);
	/* The glob could not enable a label that has been shortened too much. */
	if (fnmatch(function->label, attr.name, 0))
		return -ENAMETOOLONG;
	attr.symbol = common->symbol ? (uintptr_t)match->name : 0;
	describe_registers(&attr);
	return add_mapped(session, &attr);
}

static int add_matches(int session, const struct ktape_function_attr *common,
		       const struct function *function, const struct matches *matches,
		       struct ktape_message *message)
{
	const char *refused[MAX_NAMED_REFUSALS];
	size_t nr_added = 0, nr_refused = 0;

	for (const struct match *match = matches->list; match < matches->list + matches->count;
	     match++) {
		const int err =
			match->nr_places ? add_match(session, common, function, match) : -ENOENT;

		if (err >= 0 || err == -EEXIST)
			nr_added++;
		else if (err == -ENOMEM || err == -EPERM || err == -EOPNOTSUPP || err == -ENODEV)
			return refuse_probe(common, match->name, err, message);
		else if (err != -ENOENT && nr_refused++ < MAX_NAMED_REFUSALS)
			refused[nr_refused - 1] = match->name;
	}
	if (!nr_added && !nr_refused)
		return ktape_refuse(
			message, -ENOENT, "no function matches '%s'; %s", matches->glob,
			function->symbol ?
				"'nm' lists a file's, with C++ names mangled" :
				"/proc/kallsyms lists the kernel's, and a program's are PATH:SYMBOL");
	if (!nr_refused)
		return 0;
	ktape_words_add_line(
		message,
		"'%s' leaves out %zu of its %zu functions, which share a name or allow no probe: ",
		matches->glob, nr_refused, nr_refused + nr_added);
	for (size_t i = 0; i < nr_refused && i < MAX_NAMED_REFUSALS; i++)
		ktape_words_add(message, "%s%.60s", i ? ", " : "", refused[i]);
	ktape_words_add(message, "%s", nr_refused > MAX_NAMED_REFUSALS ? ", ..." : "");
	return nr_added ? 0 : -ENOEXEC;
}

static int add_glob(int session, const struct ktape_function_attr *common,
		    const struct function *function, struct ktape_message *message)
{
	struct matches matches = { .glob = function->symbol ?: function->label };
	int err = 0;

	if (function->symbol)
		err = ktape_elf_match(&matches, common->file, function->path, message);
	else if (!ktape_btf_match(&matches))
		err = ktape_refuse(
			message, -EOPNOTSUPP,
			"a glob needs the kernel's BTF to tell functions from other symbols; name each function in place of '%s'",
			matches.glob);
	if (!err && matches.has_failed)
		err = ktape_refuse(message, -ENOMEM, "out of memory");
	if (!err && matches.count > MAX_MATCHES)
		err = ktape_refuse(message, -E2BIG,
				   "'%s' matches more than %d functions; narrow it", matches.glob,
				   MAX_MATCHES);
	err = err ?: add_matches(session, common, function, &matches, message);
	ktape_matches_free(&matches);
	return err;
}

int ktape_channel_add_function(int session, uint32_t channel, const char *text,
			       struct ktape_message *message)
{
	struct ktape_function_attr attr = { .size = sizeof(attr), .channel = channel };
	struct function function;
	int err;

	err = parse(&function, text, message);
	if (err)
		return err;
	memcpy(attr.name, function.label, sizeof(attr.name));
	if (!function.symbol) {
		if (function.is_glob)
			return add_glob(session, &attr, &function, message);
		if (!ktape_btf_describe(&attr))
			describe_registers(&attr);
		return add(session, &attr, text, message);
	}

	attr.flags = KTAPE_FUNCTION_USER;
	attr.file = open_program(function.path, message);
	if (attr.file < 0)
		return attr.file;
	if ((function.is_glob || !function.has_label) && takes_symbols(session, channel))
		attr.symbol = (uintptr_t)function.symbol;
	err = function.is_glob ? add_glob(session, &attr, &function, message) :
				 ktape_elf_locate(&attr, function.path, function.symbol, message);
	if (!err && !function.is_glob) {
		describe_registers(&attr);
		err = add(session, &attr, text, message);
	}
	close(attr.file);
	return err;
}
