// SPDX-License-Identifier: GPL-2.0-or-later
/* Holds a filter's names against the fields of the events that it is for. */
#include "base/array.h"
#include "lib/filter.h"
#include "lib/nearest.h"

#define MAX_EVENTS_SHOWN 5
#define MAX_FIELDS_SHOWN 32

#define CAN_BE_FALSE (1U << 0)
#define CAN_BE_TRUE (1U << 1)

static const char *const task_names[] = { "tid", "pid", "comm", "cpu" };

/* Returns false if @name means nothing in @event. */
static bool find_kind(const struct ktape_listed_event *event, const char *name,
		      enum ktape_listed_kind *kind)
{
	for (const struct ktape_listed_field *field = event->fields; field; field = field->next) {
		if (!strcmp(field->name, name)) {
			*kind = field->kind;
			return true;
		}
	}
	*kind = ktape_filter_task_kind(name + (*name == '$'));
	return *kind != KTAPE_LISTED_OTHER;
}

static bool has_operand(const struct ktape_listed_event *event, const struct ktape_operand *operand)
{
	enum ktape_listed_kind kind;

	return find_kind(event, operand->name, &kind) &&
	       kind == (operand->kind == KTAPE_OPERAND_INTEGER ? KTAPE_LISTED_INTEGER :
								 KTAPE_LISTED_STRING);
}

static bool any_has_operand(const struct filter_targets *targets,
			    const struct ktape_operand *operand)
{
	for (size_t i = 0; i < targets->count; i++) {
		if (has_operand(targets->events[i], operand))
			return true;
	}
	return false;
}

static void show_fields(const struct ktape_listed_event *event, struct ktape_message *message)
{
	const struct ktape_listed_field *field = event->fields;

	ktape_words_add_line(message, "%s has %s", event->name, field ? "" : "no fields");
	for (int n = 0; field && n < MAX_FIELDS_SHOWN; field = field->next, n++)
		ktape_words_add(message, "%s%s", n ? ", " : "", field->name);
	if (field)
		ktape_words_add(message, ", ...");
}

/* Shows the fields of @first, the most telling event, and of a few others. */
static void show_targets(const struct filter_targets *targets, size_t first,
			 struct ktape_message *message)
{
	for (size_t i = 0; i < targets->count && i < MAX_EVENTS_SHOWN; i++)
		show_fields(targets->events[(first + i) % targets->count], message);
	if (targets->count > MAX_EVENTS_SHOWN)
		ktape_words_add_line(message, "'ktape list' shows the fields of the other %zu",
				     targets->count - MAX_EVENTS_SHOWN);
	ktape_words_add_line(message, "every event also has the task's tid, pid, comm and cpu");
}

static int refuse_name(const char *name, size_t offset, const struct filter_targets *targets,
		       struct ktape_message *message)
{
	struct nearest nearest = { .typed = name };
	size_t owner = 0;
	int err;

	for (size_t i = 0; i < targets->count; i++) {
		const unsigned int before = nearest.name[0] ? nearest.distance : UINT32_MAX;
		const struct ktape_listed_field *field;

		for (field = targets->events[i]->fields; field; field = field->next)
			ktape_nearest_offer(&nearest, field->name);
		if (nearest.name[0] && nearest.distance < before)
			owner = i;
	}
	for (size_t i = 0; i < ARRAY_SIZE(task_names); i++)
		ktape_nearest_offer(&nearest, task_names[i]);
	err = filter_refuse(message, offset,
			    "no selected event has a field '%s'; did you mean '%s'?", name,
			    nearest.name);
	show_targets(targets, owner, message);
	return err;
}

static int refuse_operand(const struct filter *filter, unsigned int index,
			  const struct filter_targets *targets, struct ktape_message *message)
{
	static const char *const complaints[] = {
		[KTAPE_LISTED_OTHER] =
			"is neither an integer nor a string, so a filter cannot read it",
		[KTAPE_LISTED_INTEGER] = "is an integer; compare it with a number",
		[KTAPE_LISTED_STRING] = "is a string; compare it with one in quotes",
	};
	const char *name = filter->operands[index].name;

	for (size_t i = 0; i < targets->count; i++) {
		enum ktape_listed_kind kind;
		int err;

		if (!find_kind(targets->events[i], name, &kind))
			continue;
		err = filter_refuse(message, filter->offsets[index], "'%s' %s", name,
				    complaints[kind]);
		show_targets(targets, i, message);
		return err;
	}
	return refuse_name(name, filter->offsets[index], targets, message);
}

/* What @node can come to in an event that has only the operands in the mask @present. */
static unsigned int outcomes(const struct filter_node *node, uint32_t present)
{
	unsigned int can = CAN_BE_FALSE | CAN_BE_TRUE;

	if (filter_is_test(node)) {
		for (int i = 0; i < 2; i++) {
			const int operand = node->values[i].operand;

			if (operand != FILTER_NO_OPERAND && !(present & 1U << operand))
				can = CAN_BE_FALSE;
		}
	} else {
		const unsigned int left = outcomes(node->children[0], present);
		const unsigned int right = outcomes(node->children[1], present);
		const unsigned int decisive = node->op == FILTER_OR ? CAN_BE_TRUE : CAN_BE_FALSE;

		can = (left & right) | ((left | right) & decisive);
	}
	if (node->is_negated && can != (CAN_BE_FALSE | CAN_BE_TRUE))
		can ^= CAN_BE_FALSE | CAN_BE_TRUE;
	return can;
}

static bool can_match(const struct filter *filter, const struct ktape_listed_event *event)
{
	uint32_t present = 0;

	for (unsigned int i = 0; i < filter->nr_operands; i++)
		present |= (uint32_t)has_operand(event, &filter->operands[i]) << i;
	return outcomes(filter->root, present) & CAN_BE_TRUE;
}

static void remark_on_hopeless(const struct filter *filter, const struct filter_targets *targets,
			       struct ktape_message *message)
{
	size_t count = 0;

	for (size_t i = 0; i < targets->count; i++) {
		if (can_match(filter, targets->events[i]) || ++count > MAX_EVENTS_SHOWN)
			continue;
		if (count == 1)
			ktape_words_add_line(message,
					     "for lack of its fields, the filter can never match ");
		ktape_words_add(message, "%s%s", count > 1 ? ", " : "", targets->events[i]->name);
	}
	if (count > MAX_EVENTS_SHOWN)
		ktape_words_add(message, " and %zu more", count - MAX_EVENTS_SHOWN);
}

/* Fails with EINVAL, or adds any remarks to @message. */
int ktape_filter_check(const struct filter *filter, const struct filter_targets *targets,
		       struct ktape_message *message)
{
	static const struct ktape_listed_event fieldless;

	for (unsigned int i = 0; i < filter->nr_operands; i++) {
		const struct ktape_operand *operand = &filter->operands[i];

		if (any_has_operand(targets, operand) ||
		    ((targets->awaited || !targets->count) && has_operand(&fieldless, operand)))
			continue;
		if (!targets->awaited)
			return refuse_operand(filter, i, targets, message);
		ktape_words_add_line(
			message,
			"the filter's '%s' cannot be checked, because the events of '%s' are yet to come",
			operand->name, targets->awaited);
	}
	remark_on_hopeless(filter, targets, message);
	return 0;
}
