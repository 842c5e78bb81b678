/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows the events to know what each CPU and thread is doing, and tells an observer. */
#ifndef KTAPE_TIMELINE_MACHINE_H
#define KTAPE_TIMELINE_MACHINE_H

#include "timeline/meaning.h"
#include "timeline/tasks.h"

enum span_kind {
	SPAN_RUN,
	SPAN_WAIT, /* for a CPU; the task still has its waker, and its state from before */
	SPAN_SOFTIRQ,
	SPAN_IRQ,
	SPAN_SYSCALL,
	SPAN_FUNCTION,
};

struct span {
	enum span_kind kind;
	bool is_cut; /* its end was not seen, and it lasted at least this long */
	bool is_doubtful; /* events are missing, so it may have been several, or shorter */
	int64_t begin;
	int64_t end;
	struct task *task;
	struct cpu *cpu; /* NULL for a call, and for a wait on an unknown one */
	struct frame *frame; /* NULL for a run or a wait */
	uint32_t depth; /* of a call */
};

/* Any of these can be NULL. */
struct observer {
	void (*on_begin)(void *data, const struct span *span); /* of a call or an interrupt */
	void (*on_end)(void *data, const struct span *span);
	void (*on_switch)(void *data, struct cpu *cpu, struct task *previous, struct task *next);
	void (*on_wakeup)(void *data, struct task *task);
	void *data;
};

struct machine {
	struct observer observer;
	struct tasks tasks;
	struct pool names;
	struct meaning *meanings; /* by class */
	size_t nr_meanings;
	struct stream_cache *streams;
	size_t nr_streams;
	uint32_t epoch; /* counts the losses that leave calls in doubt */
	uint64_t nr_missed_switches;
	bool has_dump; /* of the tasks */
	bool has_full_dump;
	uint64_t nr_too_deep;
	int64_t now;

	/* These are about the latest event. */
	const struct event *event; /* NULL at the start and the end */
	const struct meaning *meaning;
	struct cpu *cpu;
	struct task *task; /* that was running */
	struct task *subject; /* another that the event is about, or NULL */
};

/* Sets what is about the latest event, and changes nothing else. */
void machine_look(struct machine *machine, const struct event *event);
/* Goes on from machine_look(). */
void machine_apply(struct machine *machine);
void machine_lose(struct machine *machine, const struct stream *stream);
/* The stream has all of its CPU's switches @since then, when @task ran, if that is known. */
void machine_cover(struct machine *machine, const struct stream *stream,
		   const struct identity *task, int64_t since);
/* Tells @observer of all that is going on, and from then on of what happens. */
void machine_observe(struct machine *machine, const struct observer *observer, int64_t time);
/* Ends all that is going on, on @host or for NULL everywhere. */
void machine_finish(struct machine *machine, const struct host *host, int64_t time);
void machine_free(struct machine *machine);

/* Of a ROLE_MARK or a ROLE_SET, its text, and otherwise the event's name. It lasts. */
const char *machine_label(struct machine *machine);

/* Whether the trace has only the switches to and from some tasks, as with record -F. */
static inline bool machine_is_partial(const struct machine *machine)
{
	return (machine->has_dump && !machine->has_full_dump) || machine->nr_missed_switches;
}

static inline bool machine_follows(const struct machine *machine, const struct task *task)
{
	return task->is_followed || !machine_is_partial(machine);
}

#endif /* KTAPE_TIMELINE_MACHINE_H */
