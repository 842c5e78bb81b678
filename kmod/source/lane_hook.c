// SPDX-License-Identifier: GPL-2.0-or-later
/* What the hooks of XRay and ovni channels have in place of a declaration in CTF's metadata. */
#include <linux/slab.h>

#include "source/lanes.h"

/* The class's fields are the first words of a record of registers. */
static void describe_arguments(struct ktape_xray_function *function,
			       const struct ktape_fields *fields)
{
	const struct ktape_field *field;

	for (field = fields->list; field < fields->list + fields->count; field++) {
		struct ktape_xray_argument *argument;
		unsigned int top;

		if (field->offset / sizeof(long) != function->nr_arguments)
			break;
		argument = &function->arguments[function->nr_arguments++];
		top = ktape_field_is_scalar(field) ? field->size * BITS_PER_BYTE - 1 : 63;
		argument->mask = GENMASK_ULL(top, 0);
		argument->sign = field->flags & KTAPE_FIELD_IS_SIGNED ? BIT_ULL(top) : 0;
	}
}

/* Makes an XRay function of the hook's class. Readers need the ids to have no gaps. */
int ktape_lanes_declare_call(struct ktape_hook *hook)
{
	struct ktape_lanes *lanes = hook->sink->lanes;
	int err;

	hook->xray = kzalloc(sizeof(*hook->xray), GFP_KERNEL);
	if (!hook->xray)
		return -ENOMEM;
	hook->id = lanes->nr_functions + 1;
	if (!(lanes->channel->attr.flags & KTAPE_CHANNEL_NO_ARGUMENTS))
		describe_arguments(hook->xray, &hook->class->fields);
	err = ktape_legend_add_function(&lanes->legend, hook->id, hook->class->title);
	if (!err)
		lanes->nr_functions++;
	return err;
}

static int attach_nothing(struct ktape_hook *hook)
{
	return 0;
}

static void detach_nothing(struct ktape_hook *hook)
{
}

/* For a class that a pattern may name, but whose events come with another's, or in any case. */
const struct ktape_class_ops ktape_lane_idle_ops = { .attach = attach_nothing,
						     .detach = detach_nothing };
