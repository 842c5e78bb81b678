// SPDX-License-Identifier: GPL-2.0-or-later
/* The prototypes of the kernel's functions and its modules'. */
#include <bpf/btf.h>
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/function.h"

#define BTF_DIRECTORY "/sys/kernel/btf"
#define BTF_KERNEL "vmlinux"

/* A name whose length is further than this from the one typed is not worth comparing. */
#define MAX_LENGTH_GAP 2

/* Returns true to end the walk. */
typedef bool function_visitor(const struct btf *btf, const struct btf_type *function, void *data);

static bool walk_types(const struct btf *btf, uint32_t first, function_visitor *visit, void *data)
{
	const uint32_t end = btf__type_cnt(btf);

	for (uint32_t id = first; id < end; id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (btf_is_func(type) && visit(btf, type, data))
			return true;
	}
	return false;
}

static bool walk_modules(struct btf *kernel, function_visitor *visit, void *data)
{
	DIR *dir = opendir(BTF_DIRECTORY);
	const struct dirent *entry;
	bool is_done = false;

	if (!dir)
		return false;
	while (!is_done && (entry = readdir(dir))) {
		char path[PATH_MAX];
		struct btf *module;

		if (entry->d_name[0] == '.' || !strcmp(entry->d_name, BTF_KERNEL))
			continue;
		snprintf(path, sizeof(path), BTF_DIRECTORY "/%s", entry->d_name);
		module = btf__parse_raw_split(path, kernel);
		is_done = module && walk_types(module, btf__type_cnt(kernel), visit, data);
		btf__free(module);
	}
	closedir(dir);
	return is_done;
}

static bool walk_functions(function_visitor *visit, void *data)
{
	struct btf *kernel = btf__parse_raw(BTF_DIRECTORY "/" BTF_KERNEL);
	const bool is_done =
		kernel && (walk_types(kernel, 1, visit, data) || walk_modules(kernel, visit, data));

	btf__free(kernel);
	return is_done;
}

/* Without its typedefs and qualifiers. NULL for void. */
static const struct btf_type *resolve(const struct btf *btf, uint32_t id)
{
	const int resolved = btf__resolve_type(btf, id);

	return resolved < 0 ? NULL : btf__type_by_id(btf, resolved);
}

/* Returns false, and sets nothing, unless the type is passed in one integer register. */
static bool describe_value(const struct btf_type *type, struct ktape_value_attr *value)
{
	bool is_signed;

	if (type && btf_is_ptr(type)) {
		value->bytes = sizeof(uint64_t);
		value->flags = KTAPE_VALUE_HEX;
		return true;
	}
	if (!type || !(btf_is_int(type) || btf_is_any_enum(type)) || type->size > sizeof(uint64_t))
		return false;
	is_signed = btf_is_int(type) ? btf_int_encoding(type) & BTF_INT_SIGNED : btf_kflag(type);
	value->bytes = type->size;
	value->flags = is_signed ? KTAPE_VALUE_SIGNED : 0;
	return true;
}

/* On x86_64, the address for a large result takes the first argument's register. */
static bool result_shifts_arguments(const struct btf_type *result)
{
#ifdef __x86_64__
	return result && btf_is_composite(result) && result->size > 2 * sizeof(uint64_t);
#else
	return false;
#endif
}

static bool describe(const struct btf *btf, const struct btf_type *function,
		     struct ktape_function_attr *attr)
{
	const struct btf_type *prototype = btf__type_by_id(btf, function->type), *result;

	if (!prototype || !btf_is_func_proto(prototype))
		return false;
	result = resolve(btf, prototype->type);
	if (describe_value(result, &attr->result))
		snprintf(attr->result.name, sizeof(attr->result.name), "ret");
	if (result_shifts_arguments(result))
		return true;

	for (unsigned int i = 0; i < btf_vlen(prototype) && i < KTAPE_MAX_ARGUMENTS; i++) {
		const struct btf_param *parameter = &btf_params(prototype)[i];
		const char *name = btf__name_by_offset(btf, parameter->name_off);
		struct ktape_value_attr *argument = &attr->arguments[i];

		if (!describe_value(resolve(btf, parameter->type), argument))
			break;
		if (name && *name)
			snprintf(argument->name, sizeof(argument->name), "%s", name);
		else
			snprintf(argument->name, sizeof(argument->name), "arg%u", i);
		attr->nr_arguments++;
	}
	return true;
}

static bool describe_if_named(const struct btf *btf, const struct btf_type *function, void *data)
{
	struct ktape_function_attr *attr = data;

	return !strcmp(btf__name_by_offset(btf, function->name_off) ?: "", attr->name) &&
	       describe(btf, function, attr);
}

static bool add_if_matched(const struct btf *btf, const struct btf_type *function, void *data)
{
	const char *name = btf__name_by_offset(btf, function->name_off) ?: "";
	struct match *match = ktape_matches_want(data, name) ? ktape_matches_add(data, name) : NULL;

	if (match)
		describe(btf, function, &match->attr);
	return false;
}

bool ktape_btf_match(struct matches *matches)
{
	walk_functions(add_if_matched, matches);
	ktape_matches_settle_kernel(matches);
	return !access(BTF_DIRECTORY "/" BTF_KERNEL, R_OK);
}

bool ktape_btf_describe(struct ktape_function_attr *attr)
{
	return walk_functions(describe_if_named, attr);
}

static bool offer(const struct btf *btf, const struct btf_type *function, void *data)
{
	const char *name = btf__name_by_offset(btf, function->name_off) ?: "";
	struct nearest *nearest = data;

	if (labs((long)strlen(name) - (long)strlen(nearest->typed)) <= MAX_LENGTH_GAP)
		ktape_nearest_offer(nearest, name);
	return nearest->name[0] && nearest->distance <= 1;
}

void ktape_btf_offer_functions(struct nearest *nearest)
{
	walk_functions(offer, nearest);
}
