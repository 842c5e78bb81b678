// SPDX-License-Identifier: GPL-2.0-or-later
/* Makes a class of what the kernel says about a tracepoint's record. */
#include <linux/log2.h>
#include <linux/slab.h>
#include <linux/trace_events.h>

#include "source/ctype.h"
#include "source/generic.h"
#include "source/print_format.h"

static bool is_number_size(int size)
{
	return is_power_of_2(size) && size <= sizeof(u64);
}

/* Fills in @field's place, and the size and number of its elements. */
static void set_shape(struct ktape_field *field, const struct trace_event_fields *from)
{
	const struct ktape_ctype type = ktape_ctype_parse(from->type);

	if (str_has_prefix(from->type, "__data_loc") || str_has_prefix(from->type, "__rel_loc")) {
		field->place = from->type[2] == 'd' ? KTAPE_PLACE_DATA_LOC : KTAPE_PLACE_REL_LOC;
		field->size = type.size ?: sizeof(u8);
	} else if (strchr(from->type, '[') || !is_number_size(from->size)) {
		/* A number is aligned to its size. An array of anything else is just bytes. */
		field->place = KTAPE_PLACE_ARRAY;
		field->size = is_number_size(from->align) && !strstr(from->type, "struct ") ?
				      from->align :
				      sizeof(u8);
		if (type.is_pointer)
			field->size = sizeof(void *);
		field->count = from->size / field->size;
	} else {
		field->size = from->size;
	}
}

static void describe(struct ktape_field *field, const struct trace_event_fields *from,
		     enum ktape_shown shown)
{
	const struct ktape_ctype type = ktape_ctype_parse(from->type);
	const bool is_bytes = field->place != KTAPE_PLACE_VALUE && field->size == sizeof(u8);

	if (field->place == KTAPE_PLACE_VALUE && type.is_pointer && type.is_char &&
	    shown == KTAPE_SHOWN_TEXT) {
		field->type = KTAPE_TYPE_STRING;
		field->place = KTAPE_PLACE_POINTER;
		field->size = sizeof(char);
	} else if (is_bytes &&
		   (shown == KTAPE_SHOWN_TEXT || (type.is_char && shown == KTAPE_SHOWN_NOT))) {
		field->type = KTAPE_TYPE_STRING;
	} else if (type.is_pointer || shown == KTAPE_SHOWN_HEX || (is_bytes && !type.size)) {
		field->flags = KTAPE_FIELD_IS_HEX;
	} else if (from->is_signed) {
		field->flags = KTAPE_FIELD_IS_SIGNED;
	}
	if (ktape_field_is_scalar(field) && !strcmp(from->type, "pid_t"))
		field->flags |= KTAPE_FIELD_IS_TASK_ID;
}

/* A dynamic array can have the name of another field, which no CTF reader accepts. */
static int make_names_unique(struct ktape_generic_class *generic)
{
	struct ktape_field *field;

	for (field = generic->fields; field < generic->fields + generic->class.fields.count;
	     field++) {
		const char *name = field->name;

		while (ktape_field_is_repeated(field, generic->fields)) {
			field->name = kasprintf(GFP_KERNEL, "%s_2", name);
			kfree_const(name);
			name = field->name;
			if (!name)
				return -ENOMEM;
		}
	}
	return 0;
}

/* Lays the fields out as the compiler did, which is also how tracefs works out its offsets. */
static int describe_fields(struct ktape_generic_class *generic, const struct trace_event_call *call)
{
	const struct trace_event_fields *from = call->class->fields_array;
	const u32 count = generic->class.fields.count;
	u32 offset = sizeof(struct trace_entry), i;
	enum ktape_shown *shown;

	for (i = 0; i < count; i++) {
		if (!ktape_is_identifier(from[i].name, SIZE_MAX))
			return -EINVAL;
		offset = ALIGN(offset, from[i].align);
		generic->fields[i].name = kstrdup_const(from[i].name, GFP_KERNEL);
		if (!generic->fields[i].name)
			return -ENOMEM;
		generic->fields[i].offset = offset;
		set_shape(&generic->fields[i], &from[i]);
		offset += from[i].size;
	}
	if (offset > PERF_MAX_TRACE_SIZE)
		return -E2BIG;

	shown = kcalloc(count, sizeof(*shown), GFP_KERNEL);
	if (!shown)
		return -ENOMEM;
	ktape_print_format_read(call->print_fmt, &generic->class.fields, shown);
	for (i = 0; i < count; i++)
		describe(&generic->fields[i], &from[i], shown[i]);
	kfree(shown);
	return make_names_unique(generic);
}

/* The result points into @call's module, if it has one. */
struct ktape_generic_class *ktape_generic_class_create(struct trace_event_call *call)
{
	const char *name = trace_event_name(call), *group = call->class->system;
	struct ktape_generic_class *generic;
	u32 count = 0;
	int err;

	while (call->class->fields_array[count].type)
		count++;
	generic = kzalloc(struct_size(generic, fields, count), GFP_KERNEL);
	if (!generic)
		return ERR_PTR(-ENOMEM);
	generic->tracepoint = call->tp;
	generic->perf_probe = call->class->perf_probe;
	generic->class = (struct ktape_class){
		.ops = &ktape_generic_ops,
		.group = group,
		.name = name,
		.fields = { generic->fields, count },
		/* Trace Compass takes every event whose name starts like this for a system call. */
		.title = str_has_prefix(name, "sys_") ?
				 kasprintf(GFP_KERNEL, "%s_%s", group, name) :
				 name,
	};
	err = generic->class.title ? describe_fields(generic, call) : -ENOMEM;
	if (!err)
		return generic;
	ktape_generic_class_free(generic);
	return ERR_PTR(err);
}

void ktape_generic_class_free(struct ktape_generic_class *generic)
{
	u32 i;

	for (i = 0; i < generic->class.fields.count; i++)
		kfree_const(generic->fields[i].name);
	if (generic->class.title != generic->class.name)
		kfree(generic->class.title);
	kfree(generic);
}
