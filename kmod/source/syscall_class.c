// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The classes of system calls. Their names come from the headers of the kernel
 * that the module is built for, and their arguments from the running one.
 */
#include <linux/slab.h>
#include <trace/syscall.h>

#include "source/ctype.h"
#include "source/lanes.h"

#define COMPAT KTAPE_SYSCALL_ROW

struct call {
	struct ktape_syscall_class edges[KTAPE_SYSCALL_EDGES];
	char *strings; /* the names and titles, one after another */
	struct ktape_field arguments[];
};

static const char *const names[KTAPE_SYSCALL_SLOTS] = {
#include "generated/syscalls.h"
	[KTAPE_SYSCALL_UNKNOWN] = "unknown",
	[COMPAT + KTAPE_SYSCALL_UNKNOWN] = "unknown",
};

static const struct syscall_metadata *learned[KTAPE_SYSCALL_ROW];
static struct call *calls[KTAPE_SYSCALL_SLOTS];

#define RECORD_FIELD(member) KTAPE_INTEGER_FIELD(#member, struct ktape_syscall_record, member, 0)

static const struct ktape_field unknown_fields[] = { RECORD_FIELD(id), RECORD_FIELD(ret) };
static const struct ktape_field wide_field[] = { RECORD_FIELD(ret) };
static const struct ktape_field narrow_field[] = { { .name = "ret",
						     .offset = KTAPE_WORD_OFFSET(0, sizeof(s32)),
						     .size = sizeof(s32),
						     .flags = KTAPE_FIELD_IS_SIGNED } };
static const struct ktape_fields wide_result = KTAPE_FIELDS(wide_field);
static const struct ktape_fields narrow_result = KTAPE_FIELDS(narrow_field);

/* Returns NULL for a number that names no system call. */
const char *ktape_syscall_name(unsigned int slot)
{
	return names[slot];
}

/* Comes before ktape_syscalls_init(). */
void __init ktape_syscall_learn(const struct syscall_metadata *metadata)
{
	if (metadata->syscall_nr >= 0 && metadata->syscall_nr < KTAPE_SYSCALL_UNKNOWN &&
	    metadata->nb_args <= KTAPE_SYSCALL_ARGS)
		learned[metadata->syscall_nr] = metadata;
}

/* The kernel does not mark paths. Other pointers to char are buffers, with no NUL. */
static bool __init is_path(const char *call, const char *argument, struct ktape_ctype type)
{
	static const char *const others[] __initconst = { "special", "specialfile", "new_root",
							  "put_old", "library",	    "type" };

	if (!type.is_pointer || !type.is_char || !(type.is_const || strstr(call, "mount")))
		return false;
	return strstr(argument, "name") || strstr(argument, "path") ||
	       match_string(others, ARRAY_SIZE(others), argument) >= 0;
}

/* Some calls take an address as an unsigned long. */
static bool __init is_address(const char *argument, struct ktape_ctype type)
{
	static const char *const others[] __initconst = { "start", "brk", "newsp", "tls" };

	return type.is_pointer || !type.size ||
	       (type.size == sizeof(long) &&
		(strstr(argument, "addr") ||
		 match_string(others, ARRAY_SIZE(others), argument) >= 0));
}

static struct ktape_field __init describe_argument(const struct syscall_metadata *metadata,
						   unsigned int n, u8 word_size)
{
	static const char *const numbered[KTAPE_SYSCALL_ARGS] = { "arg0", "arg1", "arg2",
								  "arg3", "arg4", "arg5" };
	const struct ktape_ctype type = ktape_ctype_parse(metadata ? metadata->types[n] : "void *");
	struct ktape_field field = { .name = metadata ? metadata->args[n] : numbered[n] };

	field.size = min(type.size ?: word_size, word_size + 0);
	field.offset = KTAPE_WORD_OFFSET(n, field.size);
	if (metadata && is_path(metadata->name, field.name, type)) {
		field.type = KTAPE_TYPE_STRING;
		field.place = KTAPE_PLACE_USER;
		field.offset = KTAPE_WORD_OFFSET(n, sizeof(long));
		field.size = sizeof(char);
	} else if (is_address(field.name, type)) {
		field.flags = KTAPE_FIELD_IS_HEX;
	} else if (type.is_signed) {
		field.flags = KTAPE_FIELD_IS_SIGNED;
	}
	return field;
}

/* The number that the call in @slot has for 64-bit code, or -1. */
static int __init native_number(unsigned int slot)
{
	unsigned int nr;

	if (slot < COMPAT)
		return slot;
	for (nr = 0; nr < KTAPE_SYSCALL_ROW; nr++) {
		if (names[nr] && !strcmp(names[nr], names[slot]))
			return nr;
	}
	return -1;
}

/* Does 32-bit code pass the same arguments, one in each register? */
static bool __init is_alike_in_compat(const char *name, const struct syscall_metadata *metadata)
{
	static const char *const unlike[] __initconst = { "clone", "mmap", "select" };
	int n;

	for (n = 0; n < metadata->nb_args; n++) {
		if (!strchr(metadata->types[n], '*') &&
		    (strstr(metadata->types[n], "64") || strstr(metadata->types[n], "loff_t")))
			return false;
	}
	return match_string(unlike, ARRAY_SIZE(unlike), name) < 0;
}

static const char *__init next_string(char **strings)
{
	return strsep(strings, " ");
}

/* x86 enters the kernel so for a probe. No program has made such a call. */
static bool __init is_of_uprobes(const char *name)
{
	return !strcmp(name, "uretprobe") || !strcmp(name, "uprobe");
}

/* The kernel's events are named for its functions, such as sys_newfstat for fstat. */
static int __init name_edges(struct call *call, unsigned int slot, const char *kernel_name)
{
	const char *name = names[slot];
	enum ktape_syscall_edge edge;
	char *strings;

	strings = kasprintf(
		GFP_KERNEL,
		"sys_enter_%s sys_enter_%s %ssys_%s sys_exit_%s sys_exit_%s exit_syscall_%s",
		kernel_name, name, slot < COMPAT ? "" : "compat_", name, kernel_name, name, name);
	if (!strings)
		return -ENOMEM;
	call->strings = strings;
	for (edge = 0; edge < KTAPE_SYSCALL_EDGES; edge++) {
		struct ktape_class *class = &call->edges[edge].class;

		class->name = next_string(&strings);
		class->alias = next_string(&strings);
		class->title = next_string(&strings);
		class->family = name;
		class->group = KTAPE_SYSCALL_GROUP;
		class->ops = &ktape_syscall_ops;
		class->lane_ops = edge == KTAPE_SYSCALL_ENTER && !is_of_uprobes(name) ?
					  &ktape_lane_syscall_ops :
					  &ktape_lane_idle_ops;
		call->edges[edge].edge = edge;
		call->edges[edge].slot = slot;
	}
	return 0;
}

static int __init add_call(unsigned int slot)
{
	const int native = native_number(slot);
	const struct syscall_metadata *metadata = native < 0 ? NULL : learned[native];
	const char *kernel_name = metadata ? metadata->name + strlen("sys_") : names[slot];
	struct ktape_class *entry, *exit;
	unsigned int n, nr_arguments;
	struct call *call;

	if (metadata && slot >= COMPAT && !is_alike_in_compat(names[slot], metadata))
		metadata = NULL;
	nr_arguments = metadata ? metadata->nb_args : KTAPE_SYSCALL_ARGS;
	call = kzalloc(struct_size(call, arguments, nr_arguments), GFP_KERNEL);
	calls[slot] = call;
	if (!call || name_edges(call, slot, kernel_name))
		return -ENOMEM;
	for (n = 0; n < nr_arguments; n++)
		call->arguments[n] =
			describe_argument(metadata, n, slot < COMPAT ? sizeof(long) : sizeof(u32));

	entry = &call->edges[KTAPE_SYSCALL_ENTER].class;
	exit = &call->edges[KTAPE_SYSCALL_EXIT].class;
	entry->is_unlisted = slot >= COMPAT && native >= 0;
	exit->is_unlisted = entry->is_unlisted;
	if (slot % KTAPE_SYSCALL_ROW == KTAPE_SYSCALL_UNKNOWN) {
		entry->fields = (struct ktape_fields){ unknown_fields, 1 };
		exit->fields = (struct ktape_fields)KTAPE_FIELDS(unknown_fields);
	} else {
		entry->fields = (struct ktape_fields){ call->arguments, nr_arguments };
		exit->fields = slot < COMPAT ? wide_result : narrow_result;
		exit->short_form = slot < COMPAT ? &narrow_result : NULL;
	}
	ktape_class_add(entry);
	ktape_class_add(exit);
	return 0;
}

/* Even after a failure, ktape_syscalls_exit() must follow. */
int __init ktape_syscalls_init(void)
{
	unsigned int slot;
	int err = 0;

	mutex_lock(&ktape_catalog_lock);
	for (slot = 0; slot < KTAPE_SYSCALL_SLOTS && !err; slot++)
		err = names[slot] ? add_call(slot) : 0;
	mutex_unlock(&ktape_catalog_lock);
	return err;
}

/* Nothing looks at the catalog after this. */
void ktape_syscalls_exit(void)
{
	unsigned int slot;

	for (slot = 0; slot < KTAPE_SYSCALL_SLOTS; slot++) {
		if (calls[slot])
			kfree(calls[slot]->strings);
		kfree(calls[slot]);
	}
}
