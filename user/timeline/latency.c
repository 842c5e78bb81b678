// SPDX-License-Identifier: GPL-2.0-or-later
/* The longest that tasks waited for a CPU, and why. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "timeline/print.h"
#include "timeline/reports.h"

#define MAX_HISTORY (1 << 16) /* spans of one CPU */
#define MAX_ALL_HISTORY (1 << 20)
#define MAX_CULPRITS 8
#define MAX_DELAYS 10000

/* What had a CPU for a while. An interrupt's time is its task's too. */
struct use {
	int64_t begin;
	int64_t end;
	struct identity task;
	const char *interrupt; /* or NULL */
	bool is_doubtful;
};

struct history {
	struct use *uses; /* a ring, by their ends */
	size_t capacity;
	uint64_t count;
};

struct culprit {
	struct table_key key;
	struct use use;
	int64_t ns;
};

struct delay {
	int64_t begin;
	int64_t ns;
	struct identity task;
	const struct host *host;
	int32_t cpu;
	int32_t earlier_cpu;
	bool was_preempted;
	bool is_cut;
	struct waker waker;
	int64_t other_ns; /* of tasks beyond the culprits, or too long ago to be known */
	uint32_t nr_culprits;
	struct culprit culprits[MAX_CULPRITS];
};

struct search {
	struct walk *walk;
	struct history *histories; /* by a CPU's slot, less 1 */
	size_t nr_histories;
	size_t capacity; /* of them all */
	struct delay *worst; /* the longest first */
	size_t count;
	size_t top;
	uint64_t nr_delays;
	uint64_t nr_doubtful;
	struct table shares;
};

static struct history *history_of(struct search *search, struct cpu *cpu)
{
	if (!cpu->slot) {
		search->histories =
			grow(search->histories, search->nr_histories, sizeof(struct history));
		search->histories[search->nr_histories] = (struct history){};
		cpu->slot = ++search->nr_histories;
	}
	return &search->histories[cpu->slot - 1];
}

static void remember(struct search *search, const struct span *span)
{
	struct history *history = history_of(search, span->cpu);

	if (history->count == history->capacity && history->capacity < MAX_HISTORY &&
	    (!history->capacity || search->capacity < MAX_ALL_HISTORY)) {
		search->capacity += history->capacity ?: 16;
		history->capacity += history->capacity ?: 16;
		history->uses =
			or_exit(reallocarray(history->uses, history->capacity, sizeof(struct use)));
	}
	history->uses[history->count++ & (history->capacity - 1)] =
		(struct use){ span->begin, span->end, span->task->id,
			      span->frame ? span->frame->name : NULL, span->is_doubtful };
}

static void add_share(struct search *search, const struct use *use, int64_t begin, int64_t end)
{
	const int64_t ns = MIN(use->end, end) - MAX(use->begin, begin);
	struct culprit *culprit;

	if (ns <= 0)
		return;
	culprit = table_get(&search->shares, (uintptr_t)use->interrupt,
			    use->interrupt ? 0 : (uint64_t)use->task.tid << 1 | use->is_doubtful);
	if (!culprit->ns)
		culprit->use = *use;
	culprit->ns = MIN(culprit->ns + MIN(ns, TIME_MAX), TIME_MAX);
}

static void add_shares(struct search *search, struct cpu *cpu, int64_t begin, int64_t end)
{
	const struct history *history = history_of(search, cpu);

	if (cpu->task != &cpu->stranger)
		add_share(search,
			  &(struct use){ .begin = cpu->since, .end = end, .task = cpu->task->id },
			  begin, end);
	for (uint64_t back = 1; back <= MIN(history->count, history->capacity); back++) {
		const struct use *use =
			&history->uses[(history->count - back) & (history->capacity - 1)];

		if (use->end <= begin)
			break;
		add_share(search, use, begin, end);
	}
}

static int compare_culprits(const void *left, const void *right)
{
	const struct culprit *a = left, *b = right;

	return a->ns != b->ns ? (a->ns < b->ns) - (a->ns > b->ns) :
				(a->use.end > b->use.end) - (a->use.end < b->use.end);
}

static void find_culprits(struct search *search, const struct span *span, struct delay *delay)
{
	const struct task *task = span->task;
	const bool has_moved = task->earlier_cpu && task->moved_at > span->begin;
	struct table *shares = &search->shares;

	if (has_moved)
		add_shares(search, task->earlier_cpu, span->begin, task->moved_at);
	if (span->cpu)
		add_shares(search, span->cpu, has_moved ? task->moved_at : span->begin, span->end);
	delay->earlier_cpu = has_moved ? task->earlier_cpu->number : NO_ID;
	delay->other_ns = delay->ns;
	if (shares->count)
		qsort(shares->entries, shares->count, shares->entry_size, compare_culprits);
	for (size_t i = 0; i < MIN(shares->count, MAX_CULPRITS); i++) {
		const struct culprit *culprit = table_at(shares, i);

		delay->culprits[delay->nr_culprits++] = *culprit;
		if (!culprit->use.interrupt)
			delay->other_ns = MAX(delay->other_ns - culprit->ns, 0);
	}
	table_clear(shares);
}

static void consider(struct search *search, const struct span *span)
{
	const int64_t ns = span->end - span->begin;
	const struct task *task = span->task;
	size_t place = search->count;

	search->nr_delays++;
	while (place && search->worst[place - 1].ns < ns)
		place--;
	if (place == search->top)
		return;
	search->count += search->count < search->top;
	memmove(&search->worst[place + 1], &search->worst[place],
		(search->count - place - 1) * sizeof(struct delay));
	search->worst[place] = (struct delay){
		.begin = span->begin,
		.ns = ns,
		.task = task->id,
		.host = task->host,
		.cpu = span->cpu ? span->cpu->number : NO_ID,
		.was_preempted = task->state == TASK_PREEMPTED,
		.is_cut = span->is_cut,
		.waker = task->state == TASK_WOKEN ? task->waker : (struct waker){},
	};
	find_culprits(search, span, &search->worst[place]);
}

static void on_end(void *data, const struct span *span)
{
	struct search *search = data;

	if (span->kind == SPAN_RUN || span->kind == SPAN_IRQ || span->kind == SPAN_SOFTIRQ)
		remember(search, span);
	if (span->kind != SPAN_WAIT || !walk_selects_span(search->walk, span))
		return;
	if (span->is_doubtful)
		search->nr_doubtful++;
	else
		consider(search, span);
}

static double milliseconds(int64_t ns)
{
	return ns / 1e6;
}

static void print_waker(struct out *out, const struct waker *waker)
{
	out_text(out, "woken by ");
	if (waker->interrupt) {
		out_text(out, "the interrupt ");
		out_name(out, waker->interrupt);
		out_text(out, ", during ");
	}
	print_identity(out, &waker->task);
	out_text(out, " on CPU ");
	print_id(out, waker->cpu);
}

static void print_text(struct search *search, struct out *out, const struct delay *delay)
{
	print_identity(out, &delay->task);
	out_format(out, " waited %s%.3f ms for CPU ", delay->is_cut ? "at least " : "",
		   milliseconds(delay->ns));
	print_id(out, delay->cpu);
	if (search->walk->set.nr_hosts > 1) {
		out_text(out, " of ");
		out_name(out, delay->host->name);
	}
	out_format(out, ", from %s\n    ", format_time(&search->walk->printer, delay->begin).text);
	if (delay->waker.is_known)
		print_waker(out, &delay->waker);
	else
		out_text(out, "preempted");
	if (delay->earlier_cpu != NO_ID)
		out_format(out, "; it waited for CPU %d first", delay->earlier_cpu);
	for (uint32_t i = 0; i < delay->nr_culprits; i++) {
		const struct use *use = &delay->culprits[i].use;

		out_format(out, "\n    %-12s%10.3f ms  ",
			   i ? "" : "ran instead:", milliseconds(delay->culprits[i].ns));
		if (use->interrupt) {
			out_text(out, "of that, the interrupt ");
			out_name(out, use->interrupt);
		} else {
			print_identity(out, &use->task);
			out_text(out, use->is_doubtful ? ", and then tasks that were not recorded" :
				      use->task.tid    ? "" :
							 " (idle)");
		}
	}
	if (delay->other_ns >= 500)
		out_format(out, "\n    %-12s%10.3f ms  other or unknown tasks",
			   delay->nr_culprits ? "" : "ran instead:", milliseconds(delay->other_ns));
	out_text(out, "\n\n");
}

static void print_interrupt(struct out *out, const char *name)
{
	out_text(out, ", \"interrupt\": ");
	if (name)
		out_string(out, name);
	else
		out_text(out, "null");
}

static void print_json(struct search *search, struct out *out, const struct delay *delay)
{
	out_format(out, "\n  {\"time_ns\": %" PRId64 ", \"delay_ns\": %" PRId64 ", \"ended\": %s, ",
		   delay->begin - search->walk->printer.origin, delay->ns,
		   delay->is_cut ? "false" : "true");
	print_identity_members(out, &delay->task);
	out_text(out, ", \"host\": ");
	out_string(out, delay->host->name);
	out_text(out, ", \"cpu\": ");
	print_id(out, delay->cpu);
	out_text(out, ", \"earlier_cpu\": ");
	print_id(out, delay->earlier_cpu);
	out_format(out, ", \"preempted\": %s, \"waker\": %s",
		   delay->was_preempted ? "true" : "false", delay->waker.is_known ? "{" : "null");
	if (delay->waker.is_known) {
		print_identity_members(out, &delay->waker.task);
		out_text(out, ", \"cpu\": ");
		print_id(out, delay->waker.cpu);
		print_interrupt(out, delay->waker.interrupt);
		out_char(out, '}');
	}
	out_format(out, ", \"other_ns\": %" PRId64 ", \"instead\": [", delay->other_ns);
	for (uint32_t i = 0; i < delay->nr_culprits; i++) {
		const struct use *use = &delay->culprits[i].use;

		out_format(out, "%s{\"ns\": %" PRId64 ", \"certain\": %s, ", i ? ", " : "",
			   delay->culprits[i].ns, use->is_doubtful ? "false" : "true");
		print_identity_members(out, &use->task);
		print_interrupt(out, use->interrupt);
		out_char(out, '}');
	}
	out_text(out, "]}");
}

static void print_all(struct search *search, struct out *out)
{
	if (out->quoting == FOR_TERMINAL) {
		for (size_t i = 0; i < search->count; i++)
			print_text(search, out, &search->worst[i]);
		out_format(out, "The worst %zu of %" PRIu64 " scheduling delay%s.\n", search->count,
			   search->nr_delays, plural(search->nr_delays));
		return;
	}
	out_format(out, "{\"count\": %" PRIu64 ", \"left_out\": %" PRIu64 ", \"delays\": [",
		   search->nr_delays, search->nr_doubtful);
	for (size_t i = 0; i < search->count; i++) {
		out_text(out, i ? "," : "");
		print_json(search, out, &search->worst[i]);
	}
	out_text(out, "\n]}\n");
}

int report_latency(struct walk *walk, struct out *out, uint64_t top)
{
	struct search search = { .walk = walk,
				 .top = MIN(top, MAX_DELAYS),
				 .shares = TABLE_OF(struct culprit) };
	const bool is_ovni = walk->set.nr_traces && walk->set.traces[0]->ops->format == FORMAT_OVNI;
	enum item item;

	if (!is_ovni && !walk_has_class(walk, "sched_switch") && !walk_has_class(walk, "KCO"))
		return fail(
			"the trace has no sched_switch; record with the default events, or with -e 'sched:*'");
	search.worst = or_exit(calloc(search.top, sizeof(*search.worst)));
	walk->observer = (struct observer){ .on_end = on_end, .data = &search };
	walk_start(walk, "reading");
	while ((item = walk_next(walk)) != ITEM_END) {
		if (item == ITEM_LOSS && walk->nr_losses <= MAX_SHOWN_PROBLEMS)
			walk_say_loss(walk, walk->merge.event.stream);
	}
	print_all(&search, out);
	out_flush(out);
	walk_say_gaps(walk);
	if (!walk_has_class(walk, "sched_wakeup") && !walk_has_class(walk, "sched_waking"))
		say("the trace has no wakeups, so only preemptions can be seen; record CTF with -e 'sched:*'");
	if (machine_is_partial(&walk->machine))
		say("the trace follows only some tasks, so a task that ran instead may stand for several");
	if (search.nr_doubtful)
		say("left out %" PRIu64 " delay%s during which switches are missing",
		    search.nr_doubtful, plural(search.nr_doubtful));
	for (size_t i = 0; i < search.nr_histories; i++)
		free(search.histories[i].uses);
	free(search.histories);
	free(search.worst);
	return 0;
}
