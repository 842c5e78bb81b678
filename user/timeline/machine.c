// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/array.h"
#include "timeline/machine.h"

#define MAX_NAME_MEMORY (16 << 20)
#define MAX_LABEL 128
#define KTHREADD_TID 2
#define SLEEP_BITS \
	0xff /* of prev_state; the others say in each tracer's way that it was preempted */

struct stream_cache {
	struct cpu *cpu;
	int32_t number;
};

static const struct value *field(const struct machine *machine, unsigned int index)
{
	return &machine->event->scopes[SCOPE_PAYLOAD].items[machine->meaning->fields[index]];
}

static int32_t optional_field(const struct machine *machine, unsigned int index)
{
	return machine->meaning->fields[index] < 0 ? NO_ID : (int32_t)field(machine, index)->s;
}

static const char *keep_name(struct machine *machine, const char *text, size_t length)
{
	return pool_find_name(&machine->names, text, MIN(length, MAX_LABEL), machine->names.size < MAX_NAME_MEMORY) ?:
		       "(one of too many names)";
}

static struct task *get_task(struct machine *machine, struct cpu *cpu, int32_t tid)
{
	if (cpu->task->id.tid == tid)
		return cpu->task;
	if (tid <= 0)
		return tid ? &cpu->stranger : &cpu->idle;
	return tasks_find(&machine->tasks, cpu->host, tid) ?:
		       tasks_add(&machine->tasks, cpu->host, tid);
}

/* The task of a name and an id in the fields from @first on. */
static struct task *named_task(struct machine *machine, unsigned int first)
{
	struct task *task = get_task(machine, machine->cpu, field(machine, first + 1)->s);
	const struct value *name = field(machine, first);

	if (task->id.tid != NO_ID)
		task_set_name(task, name->text, name->count);
	return task;
}

static struct cpu *cpu_of(struct machine *machine, const struct stream *stream, int32_t number)
{
	struct stream_cache *cache;

	for (; machine->nr_streams <= stream->index; machine->nr_streams++) {
		machine->streams = grow(machine->streams, machine->nr_streams, sizeof(*cache));
		machine->streams[machine->nr_streams].cpu = NULL;
	}
	cache = &machine->streams[stream->index];
	if (!cache->cpu || cache->number != number)
		*cache =
			(struct stream_cache){ tasks_get_cpu(&machine->tasks, stream->host, number),
					       number };
	return cache->cpu;
}

static const struct meaning *find_meaning(struct machine *machine, const struct event *event)
{
	struct meaning *meaning;

	for (; machine->nr_meanings <= event->class->index; machine->nr_meanings++) {
		machine->meanings = grow(machine->meanings, machine->nr_meanings, sizeof(*meaning));
		machine->meanings[machine->nr_meanings].role = ROLE_UNSET;
	}
	meaning = &machine->meanings[event->class->index];
	if (meaning->role == ROLE_UNSET)
		*meaning = meaning_of(event->class, event->stream);
	return meaning;
}

static int32_t context_or(const struct machine *machine, enum context context, int32_t otherwise)
{
	const int index = machine->meaning->contexts[context];

	return index < 0 ? otherwise :
			   (int32_t)machine->event->scopes[SCOPE_STREAM_CONTEXT].items[index].s;
}

void machine_look(struct machine *machine, const struct event *event)
{
	const struct stream *stream = event->stream;
	const struct value *name;
	int32_t tid, pid;

	machine->event = event;
	machine->now = event->time;
	machine->meaning = find_meaning(machine, event);
	machine->subject = NULL;
	machine->cpu = cpu_of(machine, stream, context_or(machine, CONTEXT_CPU, stream->cpu));
	machine->task = machine->cpu->task;
	if (machine->meaning->role == ROLE_SWITCH) {
		machine->task = named_task(machine, 0);
	} else {
		if (!machine->meaning->has_contexts && !stream->is_per_thread)
			return;
		tid = context_or(machine, CONTEXT_TID, stream->tid);
		if (tid != NO_ID || stream->is_per_thread)
			machine->task = get_task(machine, machine->cpu, tid);
	}
	machine->tasks.in_hand = machine->task;
	pid = context_or(machine, CONTEXT_PID, stream->pid);
	/* Where no thread is known, these are only good for this event. */
	if (pid != NO_ID || machine->task->id.tid == NO_ID)
		machine->task->id.pid = pid;
	if (machine->meaning->contexts[CONTEXT_COMM] >= 0) {
		name = &event->scopes[SCOPE_STREAM_CONTEXT]
				.items[machine->meaning->contexts[CONTEXT_COMM]];
		task_set_name(machine->task, name->text, name->count);
	}
}

static void tell_end(struct machine *machine, struct span *span)
{
	span->end = MAX(machine->now, span->begin);
	machine->observer.on_end(machine->observer.data, span);
}

static struct span call_span(struct task *task, uint32_t depth)
{
	struct frame *frame = &task->frames[depth];

	return (struct span){ .kind = frame->is_syscall ? SPAN_SYSCALL : SPAN_FUNCTION,
			      .begin = frame->begin,
			      .task = task,
			      .frame = frame,
			      .depth = depth };
}

static void tell_call(struct machine *machine, struct task *task, uint32_t depth)
{
	if (machine->observer.on_begin) {
		const struct span span = call_span(task, depth);

		machine->observer.on_begin(machine->observer.data, &span);
	}
}

/* Ends the calls from @depth inwards, of which only that one may have been seen to return. */
static void unwind(struct machine *machine, struct task *task, uint32_t depth, bool has_returned)
{
	for (; task->depth > depth && machine->observer.on_end; task->depth--) {
		struct span span = call_span(task, task->depth - 1);

		span.is_cut = !has_returned || span.depth > depth;
		span.is_doubtful = span.frame->epoch != machine->epoch;
		tell_end(machine, &span);
	}
	task->depth = MIN(task->depth, depth);
}

static void enter(struct machine *machine, const char *name, bool is_syscall)
{
	struct task *task = machine->task;
	struct frame *frame;

	task->is_followed |= task->id.tid > 0;
	/* System calls do not nest, so the last one's exit is missing. */
	if (is_syscall && task->depth && task->frames[task->depth - 1].is_syscall)
		unwind(machine, task, task->depth - 1, false);
	frame = task_push(&machine->tasks, task);
	if (!frame) {
		machine->nr_too_deep++;
		return;
	}
	*frame = (struct frame){ .name = name,
				 .begin = machine->now,
				 .epoch = machine->epoch,
				 .is_syscall = is_syscall };
	tell_call(machine, task, task->depth - 1);
}

/* A system call's exit can have another name than its entry, as rt_sigreturn's has. */
static void leave(struct machine *machine, const char *name, bool is_syscall)
{
	struct task *task = machine->task;

	for (uint32_t depth = task->depth; depth--;) {
		const struct frame *frame = &task->frames[depth];

		if (frame->is_syscall == is_syscall && (is_syscall || frame->name == name)) {
			unwind(machine, task, depth,
			       frame->name == name || !strcmp(name, "unknown"));
			return;
		}
	}
}

static struct span interrupt_span(struct cpu *cpu, enum span_kind kind)
{
	struct frame *frame = &cpu->interrupts[kind - SPAN_SOFTIRQ];

	return (struct span){
		.kind = kind, .begin = frame->begin, .task = cpu->task, .cpu = cpu, .frame = frame
	};
}

static void end_interrupt(struct machine *machine, struct cpu *cpu, enum span_kind kind,
			  bool is_cut)
{
	struct span span = interrupt_span(cpu, kind);

	span.is_cut = is_cut;
	if (span.frame->name && machine->observer.on_end)
		tell_end(machine, &span);
	span.frame->name = NULL;
}

static void tell_interrupt(struct machine *machine, struct cpu *cpu, enum span_kind kind)
{
	const struct span span = interrupt_span(cpu, kind);

	if (span.frame->name && machine->observer.on_begin)
		machine->observer.on_begin(machine->observer.data, &span);
}

static void begin_interrupt(struct machine *machine, enum span_kind kind, const char *name,
			    int32_t number)
{
	end_interrupt(machine, machine->cpu, kind, true);
	machine->cpu->interrupts[kind - SPAN_SOFTIRQ] =
		(struct frame){ .name = name, .begin = machine->now, .number = number };
	tell_interrupt(machine, machine->cpu, kind);
}

static const char *softirq_name(uint64_t vector)
{
	static const char *const names[] = { "HI",	 "TIMER",   "NET_TX", "NET_RX",	 "BLOCK",
					     "IRQ_POLL", "TASKLET", "SCHED",  "HRTIMER", "RCU" };

	return vector < ARRAY_SIZE(names) ? names[vector] : "unknown";
}

static void set_state(struct machine *machine, struct task *task, enum task_state state)
{
	task->state = state;
	task->since = machine->now;
	task->is_in_doubt = false;
	task->earlier_cpu = NULL;
}

static void end_run(struct machine *machine, struct cpu *cpu, bool is_cut, bool is_doubtful)
{
	struct task *task = cpu->task;
	struct span span = { SPAN_RUN,	   is_cut,    is_doubtful, .begin = cpu->since,
			     .task = task, .cpu = cpu };

	if (task == &cpu->stranger) {
		unwind(machine, task, 0, false);
		return;
	}
	if (machine->observer.on_end)
		tell_end(machine, &span);
	task->state = TASK_UNSEEN;
	cpu->task = &cpu->stranger;
}

static bool may_have_run(const struct task *task)
{
	return task->is_in_doubt || !task->cpu ||
	       task->cpu->known_since > (task->earlier_cpu ? task->moved_at : task->since);
}

static void end_wait(struct machine *machine, struct task *task, bool is_cut)
{
	struct span span = { SPAN_WAIT,		 is_cut,
			     may_have_run(task), .begin = task->since,
			     .task = task,	 .cpu = task->cpu };

	if (task_is_waiting(task) && task->id.tid > 0 && machine_follows(machine, task) &&
	    machine->observer.on_end)
		tell_end(machine, &span);
}

static void move_task(struct machine *machine, struct task *task, struct cpu *cpu)
{
	if (task->state == TASK_RUNNING || task->cpu == cpu || task->id.tid <= 0)
		return;
	task->is_in_doubt = task->cpu && may_have_run(task);
	task->earlier_cpu = task->cpu;
	task->moved_at = machine->now;
	task->cpu = cpu;
}

static void switch_tasks(struct machine *machine, struct cpu *cpu, struct task *previous,
			 enum task_state state, struct task *next)
{
	const bool is_surprise = cpu->task != previous && cpu->task != &cpu->stranger;

	machine->nr_missed_switches += is_surprise;
	end_run(machine, cpu, false, is_surprise);
	if (previous->state == TASK_RUNNING)
		end_run(machine, previous->cpu, false, true);
	set_state(machine, previous, state);
	previous->cpu = cpu;
	if (next->state == TASK_RUNNING)
		end_run(machine, next->cpu, false, true);
	move_task(machine, next, cpu);
	end_wait(machine, next, false);
	if (machine->observer.on_switch)
		machine->observer.on_switch(machine->observer.data, cpu, previous, next);
	set_state(machine, next, next == &cpu->stranger ? TASK_UNSEEN : TASK_RUNNING);
	next->waker.is_known = false;
	cpu->task = next;
	cpu->since = machine->now;
}

static void apply_switch(struct machine *machine)
{
	const bool sleeps = field(machine, 2)->u & SLEEP_BITS;
	struct task *previous = machine->task, *next = named_task(machine, 3);

	machine->subject = next;
	previous->priority = optional_field(machine, 5);
	next->priority = optional_field(machine, 6);
	/* A switch is recorded for the sake of one of the two, and never of an idle task. */
	previous->is_followed |= !next->id.tid && previous->id.tid;
	next->is_followed |= !previous->id.tid && next->id.tid;
	previous->is_uninterruptible = field(machine, 2)->u == 2;
	switch_tasks(machine, machine->cpu, previous, sleeps ? TASK_ASLEEP : TASK_PREEMPTED, next);
	if (previous->is_dead && sleeps)
		unwind(machine, previous, 0, false);
}

/* sched_waking comes from the waker, and sched_wakeup later, perhaps on the task's own CPU. */
static void apply_wakeup(struct machine *machine, bool is_done)
{
	struct task *task = named_task(machine, 0);
	const struct cpu *cpu = machine->cpu;
	const int32_t target = optional_field(machine, 2);
	const struct task *waker = machine_follows(machine, machine->task) ||
						   machine->meaning->contexts[CONTEXT_TID] >= 0 ?
					   machine->task :
					   &cpu->stranger;

	machine->subject = task;
	if (!is_done || !task->waker.is_known)
		task->waker = (struct waker){ true, cpu->number, waker->id,
					      cpu->interrupts[1].name ?: cpu->interrupts[0].name };
	if (task->state == TASK_RUNNING || task->state == TASK_PREEMPTED || task->id.tid <= 0) {
		task->waker.is_known &= !is_done;
		return;
	}
	task->cpu = target == NO_ID ? NULL : tasks_get_cpu(&machine->tasks, cpu->host, target);
	if (task->state != TASK_WOKEN && machine->observer.on_wakeup)
		machine->observer.on_wakeup(machine->observer.data, task);
	set_state(machine, task, TASK_WOKEN);
}

static void apply_birth(struct machine *machine, bool is_new)
{
	const int32_t tid = field(machine, 1)->s;
	const struct task *namesake = tasks_find(&machine->tasks, machine->cpu->host, tid);

	if (is_new && namesake && namesake->is_dead)
		tasks_add(&machine->tasks, machine->cpu->host, tid);
	machine->subject = named_task(machine, 0);
	machine->has_dump |= !is_new;
	machine->has_full_dump |= tid == KTHREADD_TID;
	if (tid <= 0)
		return;
	machine->subject->id.pid = optional_field(machine, 2);
	machine->subject->is_followed = true;
}

static void apply_exec(struct machine *machine)
{
	const struct value *path = field(machine, 0);
	const char *slash = memrchr(path->text, '/', path->count),
		   *name = slash ? slash + 1 : path->text;
	struct task *task = get_task(machine, machine->cpu, field(machine, 1)->s);

	machine->subject = task;
	task->id.pid = task->id.tid;
	task_set_name(task, name, MIN(path->text + path->count - name, 15));
}

/* In ovni, a CPU is idle for all that the trace knows whenever none of its threads runs there. */
static void leave_cpu(struct machine *machine, enum task_state state)
{
	struct task *task = machine->task;

	if (task->state == TASK_RUNNING)
		switch_tasks(machine, task->cpu, task, state, &task->cpu->idle);
	else if (state != TASK_PREEMPTED)
		set_state(machine, task, state);
}

static void take_cpu(struct machine *machine)
{
	struct cpu *cpu = machine->cpu;

	if (cpu->task == machine->task)
		return;
	if (machine->task->state == TASK_RUNNING)
		leave_cpu(machine, TASK_ASLEEP);
	if (cpu->number != NO_ID && machine->task->id.tid > 0)
		switch_tasks(machine, cpu, cpu->task == &cpu->stranger ? &cpu->idle : cpu->task,
			     TASK_ASLEEP, machine->task);
}

static const char *mark_name(struct machine *machine)
{
	const struct value *label = field(machine, 0), *title = field(machine, 1);
	char text[MAX_LABEL];

	if (label->count)
		return keep_name(machine, label->text, label->count);
	snprintf(text, sizeof(text), "%.*s %" PRId64, (int)MIN(title->count, MAX_LABEL / 2),
		 title->text, field(machine, 2)->s);
	return keep_name(machine, text, strlen(text));
}

const char *machine_label(struct machine *machine)
{
	if (machine->meaning->role == ROLE_MARK)
		return keep_name(machine, field(machine, 0)->text, field(machine, 0)->count);
	return machine->meaning->role == ROLE_SET ? mark_name(machine) :
						    machine->event->class->name;
}

static bool marks_syscall(const struct machine *machine)
{
	static const char title[] = "System call";

	return field(machine, 1)->count == strlen(title) &&
	       !memcmp(field(machine, 1)->text, title, strlen(title));
}

static void apply_ovni(struct machine *machine)
{
	struct task *task = machine->task;

	if (machine->meaning->role < ROLE_RUN || machine->meaning->role > ROLE_POP)
		return;
	machine->cpu->known_since = TIME_MIN;
	task->is_followed = true;
	switch (machine->meaning->role) {
	case ROLE_MOVE:
	case ROLE_RESUME:
		if (task->state !=
		    (machine->meaning->role == ROLE_MOVE ? TASK_RUNNING : TASK_PREEMPTED))
			break;
		/* fall through */
	case ROLE_RUN:
		task->is_dead = false;
		take_cpu(machine);
		break;
	case ROLE_END:
		task->is_dead = true;
		unwind(machine, task, 0, false);
		/* fall through */
	case ROLE_PAUSE:
		leave_cpu(machine, TASK_ASLEEP);
		break;
	case ROLE_PREEMPT:
		leave_cpu(machine, TASK_PREEMPTED);
		break;
	case ROLE_PUSH:
		enter(machine, mark_name(machine), marks_syscall(machine));
		break;
	case ROLE_POP:
		leave(machine, mark_name(machine), marks_syscall(machine));
		break;
	default:
		break;
	}
}

void machine_apply(struct machine *machine)
{
	const struct meaning *meaning = machine->meaning;

	switch (meaning->role) {
	case ROLE_CALL:
		enter(machine, meaning->name, meaning->is_syscall);
		break;
	case ROLE_RETURN:
		leave(machine, meaning->name, meaning->is_syscall);
		break;
	case ROLE_SWITCH:
		apply_switch(machine);
		break;
	case ROLE_WAKING:
	case ROLE_WAKEUP:
		apply_wakeup(machine, meaning->role == ROLE_WAKEUP);
		break;
	case ROLE_MIGRATE:
		machine->subject = named_task(machine, 0);
		move_task(machine, machine->subject,
			  tasks_get_cpu(&machine->tasks, machine->cpu->host, field(machine, 2)->s));
		break;
	case ROLE_FORK:
	case ROLE_TASK:
		apply_birth(machine, meaning->role == ROLE_FORK);
		break;
	case ROLE_EXEC:
		apply_exec(machine);
		break;
	case ROLE_EXIT:
		machine->subject = named_task(machine, 0);
		machine->subject->is_dead = true;
		break;
	case ROLE_IRQ:
		begin_interrupt(
			machine, SPAN_IRQ,
			keep_name(machine, field(machine, 0)->text, field(machine, 0)->count),
			field(machine, 1)->s);
		break;
	case ROLE_SOFTIRQ:
		begin_interrupt(machine, SPAN_SOFTIRQ, softirq_name(field(machine, 0)->u),
				field(machine, 0)->s);
		break;
	case ROLE_IRQ_EXIT:
	case ROLE_SOFTIRQ_EXIT:
		end_interrupt(machine, machine->cpu,
			      meaning->role == ROLE_IRQ_EXIT ? SPAN_IRQ : SPAN_SOFTIRQ, false);
		break;
	default:
		apply_ovni(machine);
	}
}

/* A thread's own stream is written so that it stays whole. */
void machine_lose(struct machine *machine, const struct stream *stream)
{
	struct cpu *cpu = cpu_of(machine, stream, stream->cpu);

	if (stream->is_per_thread || (stream->context && type_find(stream->context, "cpu_id") >= 0))
		return;
	machine->epoch++;
	machine->event = NULL;
	machine->now = stream->loss.likely_begin;
	end_interrupt(machine, cpu, SPAN_IRQ, true);
	end_interrupt(machine, cpu, SPAN_SOFTIRQ, true);
	unwind(machine, cpu->task, 0, false);
	if (!stream->channel->has_switches)
		return;
	end_run(machine, cpu, true, false);
	cpu->known_since = stream->loss.end;
}

void machine_cover(struct machine *machine, const struct stream *stream, const struct identity *id,
		   int64_t since)
{
	struct cpu *cpu = cpu_of(machine, stream, stream->cpu);
	struct task *task;

	cpu->known_since = MIN(cpu->known_since, since);
	if (!id || id->tid < 0 || cpu->task != &cpu->stranger)
		return;
	task = get_task(machine, cpu, id->tid);
	if (task->state == TASK_RUNNING)
		return;
	task_set_name(task, id->name, strlen(id->name));
	task->cpu = cpu;
	task->state = TASK_RUNNING;
	cpu->task = task;
	cpu->since = since;
	machine->event = NULL;
	machine->now = since;
	if (machine->observer.on_switch)
		machine->observer.on_switch(machine->observer.data, cpu, &cpu->stranger, task);
}

static void visit_tasks(struct machine *machine, const struct host *host,
			void (*visit)(struct machine *machine, struct task *task))
{
	for (size_t i = 0; i < machine->tasks.count; i++) {
		if (!host || machine->tasks.all[i]->host == host)
			visit(machine, machine->tasks.all[i]);
	}
	for (size_t i = 0; i < machine->tasks.cpus.count; i++) {
		struct cpu *cpu = tasks_cpu_at(&machine->tasks, i);

		if (host && cpu->host != host)
			continue;
		visit(machine, &cpu->idle);
		visit(machine, &cpu->stranger);
	}
}

static void tell_calls(struct machine *machine, struct task *task)
{
	for (uint32_t depth = 0; depth < task->depth; depth++)
		tell_call(machine, task, depth);
}

void machine_observe(struct machine *machine, const struct observer *observer, int64_t time)
{
	machine->observer = *observer;
	machine->event = NULL;
	machine->now = time;
	for (size_t i = 0; i < machine->tasks.cpus.count; i++) {
		struct cpu *cpu = tasks_cpu_at(&machine->tasks, i);

		if (cpu->task != &cpu->stranger && observer->on_switch)
			observer->on_switch(observer->data, cpu, &cpu->stranger, cpu->task);
		tell_interrupt(machine, cpu, SPAN_SOFTIRQ);
		tell_interrupt(machine, cpu, SPAN_IRQ);
	}
	visit_tasks(machine, NULL, tell_calls);
}

static void finish_task(struct machine *machine, struct task *task)
{
	unwind(machine, task, 0, false);
	end_wait(machine, task, true);
	if (task_is_waiting(task))
		task->state = TASK_UNSEEN;
}

void machine_finish(struct machine *machine, const struct host *host, int64_t time)
{
	machine->event = NULL;
	machine->now = time;
	visit_tasks(machine, host, finish_task);
	for (size_t i = 0; i < machine->tasks.cpus.count; i++) {
		struct cpu *cpu = tasks_cpu_at(&machine->tasks, i);

		if (host && cpu->host != host)
			continue;
		end_interrupt(machine, cpu, SPAN_IRQ, true);
		end_interrupt(machine, cpu, SPAN_SOFTIRQ, true);
		end_run(machine, cpu, true, false);
		cpu->known_since = TIME_MAX;
	}
}

void machine_free(struct machine *machine)
{
	tasks_free(&machine->tasks);
	pool_free(&machine->names);
	free(machine->meanings);
	free(machine->streams);
}
