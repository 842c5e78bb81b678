// SPDX-License-Identifier: GPL-2.0-or-later
#include <string.h>

#include "trace/value.h"

const struct type type_s32 = INTEGER_TYPE(32, true, 10);
const struct type type_u32 = INTEGER_TYPE(32, false, 10);
const struct type type_s64 = INTEGER_TYPE(64, true, 10);
const struct type type_u64 = INTEGER_TYPE(64, false, 10);
const struct type type_x64 = INTEGER_TYPE(64, false, 16);
const struct type type_string = { .kind = TYPE_STRING };
const struct type type_bytes = { .kind = TYPE_BYTES };
const struct type type_words = { .kind = TYPE_ARRAY, .element = &type_x64, .is_open = true };

const char *const scope_paths[NR_SCOPES] = {
	"trace.packet.header.",	 "stream.packet.context.", "stream.event.header.",
	"stream.event.context.", "event.context.",	   "event.fields.",
};

int type_find(const struct type *type, const char *name)
{
	for (uint32_t i = 0; type && type->kind == TYPE_STRUCT && i < type->count; i++) {
		if (!strcmp(type->members[i].name, name))
			return i;
	}
	return -1;
}

int type_find_integer(const struct type *type, const char *name)
{
	const int index = type_find(type, name);

	return index >= 0 && type->members[index].type->kind == TYPE_INTEGER ? index : -1;
}

const struct label *value_label(const struct value *value)
{
	for (uint32_t i = 0; i < value->type->count; i++) {
		if (label_has(&value->type->labels[i], value->u))
			return &value->type->labels[i];
	}
	return NULL;
}
