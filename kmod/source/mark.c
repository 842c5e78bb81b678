// SPDX-License-Identifier: GPL-2.0-or-later
/* It has a channel of its own, where no gate shuts it out and no flood overwrites it. */
#include "source/mark.h"

struct mark_record {
	u32 trigger;
	const char *action, *cause;
	u64 keep_ns;
	s32 tid;
	const char *comm;
};

static const struct ktape_field fields[] = {
	KTAPE_INTEGER_FIELD("trigger", struct mark_record, trigger, 0),
	KTAPE_STRING_FIELD("action", struct mark_record, action, POINTER, 0),
	KTAPE_STRING_FIELD("cause", struct mark_record, cause, POINTER, 0),
	KTAPE_INTEGER_FIELD("keep_ns", struct mark_record, keep_ns, 0),
	KTAPE_INTEGER_FIELD("tid", struct mark_record, tid, 0),
	KTAPE_STRING_FIELD("comm", struct mark_record, comm, POINTER, 0),
};

static struct ktape_class class = { .title = "ktape_trigger", .fields = KTAPE_FIELDS(fields) };

int ktape_mark_declare(struct ktape_selection *selection)
{
	return ktape_tsdl_add_event(selection->metadata, selection->sink.channel, 0, class.title,
				    &class.fields);
}

/* Any context, NMI included, with preemption off. */
void ktape_mark_trigger(struct ktape_sink *sink, const struct ktape_trigger *trigger,
			const char *cause)
{
	static const char *const actions[] = { KTAPE_ACTION_NAMES };
	const struct ktape_hook hook = { .sink = sink, .class = &class };
	const struct mark_record record = { trigger->number, actions[trigger->action],
					    cause,	     trigger->keep_ns,
					    current->pid,    current->comm };

	ktape_write_accepted(&hook, raw_cpu_ptr(sink->streams),
			     (struct ktape_source_record){ &record, sizeof(record) });
}
