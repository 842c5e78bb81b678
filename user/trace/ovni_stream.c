// SPDX-License-Identifier: GPL-2.0-or-later
/* ovni's events, and the state of the thread that they are about. */
#include <stdlib.h>

#include "trace/ovni.h"

#define HEAD_SIZE sizeof(struct ktape_ovni_event)
#define JUMBO_HEAD_SIZE (HEAD_SIZE + sizeof(uint32_t))
#define MAX_CLASSES 65536

static const struct member execute[] = { { "cpu", &type_s32 },
					 { "creator", &type_s32 },
					 { "tag", &type_u64 } };
static const struct member create[] = { { "cpu", &type_s32 }, { "tag", &type_u64 } };
static const struct member move[] = { { "cpu", &type_s32 } };
static const struct member move_other[] = { { "cpu", &type_s32 }, { "tid", &type_s32 } };
static const struct member mark[] = { { "value", &type_s64 },
				      { "type", &type_s32 },
				      { "title", &type_string },
				      { "label", &type_string } };
static const struct member payload[] = { { "payload", &type_bytes } };
static const struct member jumbo[] = { { "jumbo", &type_bytes } };

static const struct shape {
	uint32_t size;
	struct type type;
} shapes[] = {
	{ 0, { .kind = TYPE_STRUCT } }, { 0, STRUCT_TYPE(payload) }, { 0, STRUCT_TYPE(jumbo) },
	{ 16, STRUCT_TYPE(execute) },	{ 12, STRUCT_TYPE(create) }, { 4, STRUCT_TYPE(move) },
	{ 8, STRUCT_TYPE(move_other) }, { 12, STRUCT_TYPE(mark) },
};

enum shape_id {
	BARE,
	PAYLOAD,
	JUMBO,
	BIRTH,
	CREATE,
	MOVE,
	MOVE_OTHER,
	MARK,
};

struct known_class {
	struct table_key key; /* the MCV, and the shape */
	const struct event_class *class;
};

static enum shape_id shape_for(uint32_t mcv)
{
	switch (mcv) {
	case OVNI_EXECUTE:
		return BIRTH;
	case OVNI_CREATE:
		return CREATE;
	case OVNI_MOVE:
		return MOVE;
	case OVNI_MOVE_OTHER:
		return MOVE_OTHER;
	case OVNI_PUSH:
	case OVNI_POP:
	case OVNI_SET:
		return MARK;
	default:
		return BARE;
	}
}

static const struct event_class *class_for(struct ovni_trace *ovni, uint32_t mcv,
					   enum shape_id shape)
{
	const char name[] = { mcv >> 16, mcv >> 8, mcv, '\0' };
	struct known_class *known = table_find(&ovni->classes, mcv, shape);

	if (known)
		return known->class;
	if (mcv != OVNI_MCV("???") && ovni->classes.count >= MAX_CLASSES)
		return class_for(ovni, OVNI_MCV("???"), shape);
	ovni->classes.entry_size = sizeof(*known);
	known = table_get(&ovni->classes, mcv, shape);
	known->class = set_add_class(ovni->trace.set, ovni->channel, name, &shapes[shape].type);
	return known->class;
}

/* There is no telling where the next event would be. */
static enum item give_up(struct ovni_stream *ovni, const char *why)
{
	if (why)
		window_problem(&ovni->window, ovni->offset, "%s", why);
	ovni->is_broken = why;
	ovni->size = 0;
	window_release(&ovni->window);
	return ITEM_END;
}

static enum item run_out(struct ovni_stream *ovni, const char *why)
{
	const bool is_whole = ovni->offset && ovni->offset == ovni->window.file_size;

	return give_up(ovni, is_whole || ovni->stream.trace->set->follows ? NULL : why);
}

static bool read_header(struct ovni_stream *ovni)
{
	const uint8_t *at = window_get(&ovni->window, 0, OVNI_HEADER_SIZE);

	if (!at)
		return run_out(ovni, "the file ends inside its header");
	ovni->is_big_endian = !at[4];
	if (memcmp(at, "ovni", 4) || load_bytes(at + 4, 4, ovni->is_big_endian) != 1)
		return give_up(ovni, "not an ovni stream of version 1");
	ovni->offset = OVNI_HEADER_SIZE;
	return true;
}

/* ktape's count of lost events is an event too, which follows the loss. */
static bool finds_loss(struct ovni_stream *ovni, int64_t before)
{
	const uint8_t *at = ovni->event + HEAD_SIZE;
	struct stream *stream = &ovni->stream;
	uint64_t total;

	if (ovni->mcv != OVNI_SET || !ovni->has_fields ||
	    !ovni_counts_losses(ovni->owner, load_bytes(at + 8, 4, ovni->is_big_endian)))
		return false;
	total = load_bytes(at, 8, ovni->is_big_endian);
	stream->loss =
		(struct loss){ .events = total > ovni->nr_lost ? total - ovni->nr_lost : total,
			       .begin = before,
			       .likely_begin = before,
			       .end = stream->time };
	ovni->has_given_loss = total != ovni->nr_lost;
	ovni->nr_lost = total;
	return ovni->has_given_loss;
}

static enum item ovni_next(struct stream *stream)
{
	static const char cut[] = "the file ends inside this event";
	struct ovni_stream *ovni = ovni_of(stream);
	const uint64_t before = stream->tick;
	const uint8_t *at;

	if (ovni->has_given_loss) {
		ovni->has_given_loss = false;
		return ITEM_EVENT;
	}
	if (ovni->is_broken || (!ovni->offset && !read_header(ovni)))
		return ITEM_END;
	ovni->offset += ovni->size;
	at = window_get(&ovni->window, ovni->offset, HEAD_SIZE);
	while (at && *at == DAMAGE_FILL && window_skip_damage(&ovni->window, &ovni->offset))
		at = window_get(&ovni->window, ovni->offset, HEAD_SIZE);
	if (at && *at > 0xf && *at != (KTAPE_OVNI_JUMBO | 3))
		return give_up(ovni, "no event begins here");
	if (at && *at > 0xf)
		at = window_get(&ovni->window, ovni->offset, JUMBO_HEAD_SIZE);
	if (!at)
		return run_out(ovni, cut);
	ovni->size = *at > 0xf ?
			     JUMBO_HEAD_SIZE + load_bytes(at + HEAD_SIZE, 4, ovni->is_big_endian) :
			     HEAD_SIZE + *at + !!*at;
	if (ovni->size > MAX_EVENT_BYTES)
		return give_up(ovni, "the event is larger than 16 MiB");
	at = window_get(&ovni->window, ovni->offset, ovni->size);
	if (!at)
		return run_out(ovni, cut);
	if (!at[1] || !at[2] || !at[3])
		return give_up(ovni, "no event begins here");
	ovni->event = at;
	ovni->mcv = OVNI_MCV(at + 1);
	ovni->has_fields =
		*at <= 0xf && ovni->size == HEAD_SIZE + shapes[shape_for(ovni->mcv)].size;
	stream->tick = load_bytes(at + 4, 8, ovni->is_big_endian);
	stream->time = clock_time(stream->clock, stream->tick);
	return finds_loss(ovni, before && before < stream->tick ?
					clock_time(stream->clock, before) :
					stream->time) ?
		       ITEM_LOSS :
		       ITEM_EVENT;
}

static void move_to(struct ovni_stream *ovni, int32_t index)
{
	const uint64_t *cpu =
		ovni_fact(ovni->owner, OVNI_PHYSICAL_CPU, ovni->stream.host->index, index);

	ovni->thread.cpu = index;
	ovni->stream.cpu = cpu && *cpu <= INT32_MAX ? (int32_t)*cpu : index < 0 ? NO_ID : index;
}

static void follow_thread(struct ovni_stream *ovni, const struct value *fields)
{
	struct ovni_thread *thread = &ovni->thread;
	struct ovni_stream *other;

	switch (ovni->mcv) {
	case OVNI_EXECUTE:
		thread->state = OVNI_RUNNING;
		if (ovni->has_fields)
			move_to(ovni, fields[0].s);
		break;
	case OVNI_MOVE:
		if (ovni->has_fields)
			move_to(ovni, fields[0].s);
		break;
	case OVNI_MOVE_OTHER:
		other = ovni->has_fields ? ovni_thing(ovni->owner, OVNI_THREAD,
						      ovni->stream.host->index, fields[1].s) :
					   NULL;
		if (other)
			move_to(other, fields[0].s);
		break;
	case OVNI_RESUME:
		thread->state = OVNI_RUNNING;
		break;
	case OVNI_PAUSE:
		thread->state = OVNI_PAUSED;
		break;
	case OVNI_COOL:
		thread->state = OVNI_COOLING;
		break;
	case OVNI_WARM:
		thread->state = OVNI_WARMING;
		break;
	case OVNI_END:
		thread->state = OVNI_DEAD;
		break;
	case OVNI_SWITCH_OUT:
	case OVNI_SWITCH_IN:
		thread->is_out = ovni->mcv == OVNI_SWITCH_OUT;
	}
}

static struct value fact_value(const struct ovni_stream *ovni, enum ovni_subject subject,
			       int32_t type, int64_t value)
{
	const char *text = ovni_thing(ovni->owner, subject, type, value) ?: "";

	return text_value(text, strlen(text));
}

static bool ovni_decode(struct stream *stream, struct event *event)
{
	struct value *fields = stream->trace->set->values;
	struct ovni_stream *ovni = ovni_of(stream);
	const uint8_t *at = ovni->event + HEAD_SIZE;
	enum shape_id shape = shape_for(ovni->mcv);

	if (*ovni->event > 0xf) {
		shape = JUMBO;
		fields[0] =
			bytes_value(ovni->event + JUMBO_HEAD_SIZE, ovni->size - JUMBO_HEAD_SIZE);
	} else if (!ovni->has_fields) {
		shape = PAYLOAD;
		fields[0] = bytes_value(at, ovni->size - HEAD_SIZE);
	}
	for (uint32_t i = 0; ovni->has_fields && at < ovni->event + ovni->size; i++) {
		const struct type *type = shapes[shape].type.members[i].type;
		const uint64_t number = load_bytes(at, type->bits / 8, ovni->is_big_endian);

		fields[i] =
			integer_value(type, type == &type_s32 ? (uint64_t)(int32_t)number : number);
		at += type->bits / 8;
	}
	if (shape == MARK) {
		fields[2] = fact_value(ovni, OVNI_TITLE, fields[1].s, 0);
		fields[3] = fact_value(ovni, OVNI_LABEL, fields[1].s, fields[0].s);
	}
	ovni->before = ovni->thread;
	follow_thread(ovni, fields);
	set_payload(event, class_for(ovni->owner, ovni->mcv, shape), fields);
	return true;
}

/* A stream can only be read from its start. */
static void ovni_seek(struct stream *stream, int64_t time)
{
	struct ovni_stream *ovni = ovni_of(stream);

	give_up(ovni, NULL);
	ovni->offset = 0;
	ovni->nr_lost = 0;
	ovni->has_given_loss = false;
	ovni->thread = (struct ovni_thread){ .cpu = KTAPE_OVNI_VIRTUAL_CPU };
	ovni->window.nr_problems = 0;
	stream->cpu = NO_ID;
	stream->tick = 0;
}

static void close_stream(struct stream *stream)
{
	window_release(&ovni_of(stream)->window);
	free(ovni_of(stream)->marks);
}

const struct stream_ops ovni_stream_ops = {
	.next = ovni_next,
	.decode = ovni_decode,
	.seek = ovni_seek,
	.check = ovni_check,
	.check_end = ovni_check_end,
	.close = close_stream,
};
