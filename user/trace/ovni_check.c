// SPDX-License-Identifier: GPL-2.0-or-later
/* The rules of ovni's models "ovni" and "kernel". Other models' events are only read. */
#include <inttypes.h>

#include "base/alloc.h"
#include "trace/ovni.h"

#define MAX_OPEN_MARKS 4096
#define ONE_HOUR (3600LL * NSEC_PER_SEC)

#define complain(ovni, ...) window_problem(&(ovni)->window, (ovni)->offset, __VA_ARGS__)

static unsigned int states_before(uint32_t mcv)
{
	switch (mcv) {
	case OVNI_EXECUTE:
		return 1 << OVNI_NEW | 1 << OVNI_DEAD;
	case OVNI_END:
	case OVNI_PAUSE:
		return 1 << OVNI_RUNNING | 1 << OVNI_COOLING;
	case OVNI_RESUME:
		return 1 << OVNI_PAUSED | 1 << OVNI_WARMING;
	case OVNI_COOL:
		return 1 << OVNI_RUNNING;
	case OVNI_WARM:
		return 1 << OVNI_PAUSED;
	case OVNI_MOVE:
		return 1 << OVNI_RUNNING | 1 << OVNI_COOLING | 1 << OVNI_WARMING;
	default:
		return ~0U;
	}
}

static bool runs_on(const struct ovni_stream *ovni, int32_t cpu)
{
	return ovni->thread.state == OVNI_RUNNING && ovni->thread.cpu == cpu;
}

/* @mover is the stream of the event that may have put @ovni on its CPU. */
static void check_cpu(struct ovni_stream *mover, const struct ovni_stream *ovni)
{
	const uint32_t loom = ovni->stream.host->index;
	const int32_t cpu = ovni->thread.cpu;
	const struct ovni_stream *other = ovni_thing(ovni->owner, OVNI_OCCUPANT, loom, cpu);

	if (cpu == KTAPE_OVNI_VIRTUAL_CPU)
		return;
	if (!ovni_fact(ovni->owner, OVNI_PHYSICAL_CPU, loom, cpu)) {
		complain(mover, "the loom has no CPU of index %d", cpu);
	} else if (runs_on(ovni, cpu)) {
		if (other && other != ovni && runs_on(other, cpu))
			complain(mover, "threads %d and %d both run on the CPU of index %d",
				 other->stream.tid, ovni->stream.tid, cpu);
		ovni_set_thing(ovni->owner, OVNI_OCCUPANT, loom, cpu, ovni);
	}
}

static void check_pop(struct ovni_stream *ovni, struct ktape_ovni_mark mark)
{
	uint32_t at = ovni->nr_marks;

	while (at && ovni->marks[at - 1].type != mark.type)
		at--;
	if (!at || ovni->marks[at - 1].value != mark.value)
		complain(ovni, "%" PRId64 " is not on top of the marks of type %d",
			 (int64_t)mark.value, mark.type);
	if (at)
		memmove(&ovni->marks[at - 1], &ovni->marks[at],
			(ovni->nr_marks-- - at) * sizeof(mark));
}

static void check_mark(struct ovni_stream *ovni, const struct value *fields)
{
	const struct ktape_ovni_mark mark = { fields[0].s, fields[1].s };
	const char *kind = ovni_thing(ovni->owner, OVNI_KIND, mark.type, 0);

	if (!kind || strcmp(kind, ovni->mcv == OVNI_SET ? "single" : "stack"))
		complain(ovni, "no stream declares marks of type %d of this kind", mark.type);
	else if (!mark.value)
		complain(ovni, "a mark's value cannot be 0");
	else if (ovni->mcv == OVNI_POP)
		check_pop(ovni, mark);
	else if (ovni->mcv == OVNI_PUSH && ovni->nr_marks == MAX_OPEN_MARKS)
		complain(ovni, "more than %d marks are open", MAX_OPEN_MARKS);
	else if (ovni->mcv == OVNI_PUSH && ovni->nr_marks == ovni->max_marks)
		ovni->marks = grow(ovni->marks, ovni->max_marks++, sizeof(mark));
	if (ovni->mcv == OVNI_PUSH && ovni->nr_marks < ovni->max_marks)
		ovni->marks[ovni->nr_marks++] = mark;
}

static void check_payload(struct ovni_stream *ovni, const struct event *event)
{
	const struct value *fields = event->scopes[SCOPE_PAYLOAD].items;
	const struct ovni_stream *other = ovni;

	switch (ovni->mcv) {
	case OVNI_PUSH:
	case OVNI_POP:
	case OVNI_SET:
		if (ovni->has_fields)
			check_mark(ovni, fields);
		break;
	case OVNI_MOVE_OTHER:
		if (ovni->has_fields)
			other = ovni_thing(ovni->owner, OVNI_THREAD, ovni->stream.host->index,
					   fields[1].s);
		if (!other || other->thread.state == OVNI_NEW || other->thread.state == OVNI_DEAD)
			complain(ovni, "OAr moves a thread that does not exist");
		else
			check_cpu(ovni, other);
		break;
	case OVNI_RESUME:
	case OVNI_EXECUTE:
	case OVNI_MOVE:
		check_cpu(ovni, ovni);
		break;
	default:
		return;
	}
	if (!ovni->has_fields)
		complain(ovni, "%s has a payload of the wrong size", event->class->name);
}

void ovni_check(struct stream *stream, const struct event *event)
{
	static const char *const names[] = { "not started", "running", "paused",
					     "cooling",	    "warming", "dead" };
	struct ovni_stream *ovni = ovni_of(stream);
	const struct ovni_thread *before = &ovni->before;
	const char *name = event->class->name;

	if (!ovni->owner->has_checked)
		ovni->owner->first_time = event->time;
	ovni->owner->has_checked = true;
	if (ovni->offset == OVNI_HEADER_SIZE && event->time - ovni->owner->first_time > ONE_HOUR)
		complain(ovni, "the stream begins over an hour after the first");
	if (stream->tick < ovni->checked_tick)
		complain(ovni, "the clock goes back by %" PRIu64 " ns",
			 ovni->checked_tick - stream->tick);
	ovni->checked_tick = stream->tick;
	/* After a packet that is left out, the thread's state is not known. */
	if (ovni->window.damage.end)
		return;
	if (before->is_out ? *name == 'O' || ovni->mcv == OVNI_SWITCH_OUT :
			     ovni->mcv == OVNI_SWITCH_IN)
		complain(ovni, "%s while the thread is switched %s", name,
			 before->is_out ? "out" : "in");
	else if (!(states_before(ovni->mcv) & 1 << before->state))
		complain(ovni, "%s while the thread is %s", name, names[before->state]);
	check_payload(ovni, event);
}

void ovni_check_end(struct stream *stream)
{
	struct ovni_stream *ovni = ovni_of(stream);
	const struct ovni_stream *namesake =
		ovni_thing(ovni->owner, OVNI_THREAD, stream->host->index, stream->tid);
	const char *fault = NULL;

	if (ovni->thread.state != OVNI_DEAD && !ovni->is_broken && stream->tid != NO_ID)
		complain(ovni, "the stream ends without OHe");
	if (!ovni->has_json)
		return;
	if (!ovni->is_finished)
		fault = "ovni.finished is not 1, so the stream was never closed";
	else if (!*stream->host->name)
		fault = "no stream of this process names its loom";
	else if (stream->tid != NO_ID && namesake != ovni && namesake->stream.pid == stream->pid)
		fault = "another stream has the same pid and tid";
	if (fault)
		set_problem(stream->trace->set, ovni->json_path, "offset", ovni->finished_at[0],
			    "%s", fault);
}
