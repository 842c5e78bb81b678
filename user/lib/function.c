// SPDX-License-Identifier: GPL-2.0-or-later
/* Functions as people name them: NAME in the kernel, or [LABEL=]PATH:SYMBOL. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/function.h"

#define LABEL_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.$-"
#define HASH_DIGITS 8

struct function {
	char label[KTAPE_FUNCTION_NAME_SIZE];
	char path[PATH_MAX];
	const char *symbol; /* NULL in the kernel */
};

/* FNV-1a. */
static uint32_t hash(const char *text)
{
	uint32_t value = 2166136261U;

	for (; *text; text++)
		value = (value ^ (unsigned char)*text) * 16777619U;
	return value;
}

/* "FILE.SYMBOL". One that is too long, as C++ makes them, ends in a hash of the symbol. */
static void make_label(struct function *function)
{
	const size_t size = sizeof(function->label);
	char *label = function->label;

	if (snprintf(label, size, "%.40s.%s", basename(function->path), function->symbol) >=
	    (int)size)
		snprintf(label + size - HASH_DIGITS - 2, HASH_DIGITS + 2, "-%08x",
			 hash(function->symbol));
	while (*(label += strspn(label, LABEL_CHARACTERS)))
		*label = '_';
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
	const size_t length = strspn(text, LABEL_CHARACTERS);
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
	if (has_label)
		memcpy(function->label, text, length);
	else
		make_label(function);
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
		return ktape_refuse(message, err, "cannot probe '%s': %s", text, strerror(-err));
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
		if (!ktape_btf_describe(&attr))
			describe_registers(&attr);
		return add(session, &attr, text, message);
	}

	attr.flags = KTAPE_FUNCTION_USER;
	attr.file = open_program(function.path, message);
	if (attr.file < 0)
		return attr.file;
	err = ktape_elf_locate(&attr, function.path, function.symbol, message);
	if (!err) {
		describe_registers(&attr);
		err = add(session, &attr, text, message);
	}
	close(attr.file);
	return err;
}
