/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a class of events says about the machine, going by its name and its fields. */
#ifndef KTAPE_TIMELINE_MEANING_H
#define KTAPE_TIMELINE_MEANING_H

#include "trace/trace.h"

#define MAX_ROLE_FIELDS 7

/* With the fields that each uses, in order. */
enum role {
	ROLE_UNSET,
	ROLE_NONE,
	ROLE_SWITCH, /* prev_comm, prev_tid, prev_state, next_comm, next_tid, prev_prio, next_prio */
	ROLE_WAKING, /* comm, tid, a CPU; as the next two */
	ROLE_WAKEUP,
	ROLE_MIGRATE,
	ROLE_FORK, /* comm, tid, pid */
	ROLE_TASK, /* likewise, in the state dump */
	ROLE_EXEC, /* filename, tid */
	ROLE_EXIT, /* comm, tid */
	ROLE_IRQ, /* name, number */
	ROLE_SOFTIRQ, /* number */
	ROLE_IRQ_EXIT,
	ROLE_SOFTIRQ_EXIT,
	ROLE_CALL,
	ROLE_RETURN,
	ROLE_MARK, /* text */
	ROLE_STATE_DUMP,
	/* ovni's, where the thread is the stream's */
	ROLE_RUN,
	ROLE_PAUSE,
	ROLE_END,
	ROLE_MOVE,
	ROLE_PREEMPT,
	ROLE_RESUME,
	ROLE_PUSH, /* label, title, value; as the next two */
	ROLE_POP,
	ROLE_SET,
	ROLE_DETAIL,
};

enum context {
	CONTEXT_TID,
	CONTEXT_PID,
	CONTEXT_CPU,
	CONTEXT_COMM,
	NR_CONTEXTS,
};

struct meaning {
	enum role role;
	bool is_syscall; /* these two are for a call or a return */
	const char *name;
	bool has_contexts;
	int16_t fields[MAX_ROLE_FIELDS]; /* indexes in the payload; -1 for an optional one */
	int16_t contexts[NR_CONTEXTS]; /* indexes in the stream's context, or -1 */
};

struct meaning meaning_of(const struct event_class *class, const struct stream *stream);

/* Whether a timeline should show it by itself, since it is no part of any span. */
static inline bool role_is_moment(enum role role)
{
	return role == ROLE_NONE || role == ROLE_MARK || role == ROLE_SET;
}

#endif /* KTAPE_TIMELINE_MEANING_H */
