// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Occurrences of a hint open and close in turn: hint 9 for all selected CPUs at
 * once, and hint 13 for each CPU on its own. They go on doing so when something
 * else has stopped the CPUs, so a program's closing hint never opens.
 *
 * In thread mode all CPUs run from the first opening to the last closing, and
 * threads.c says which of their tasks are recorded.
 */
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>

#include "arm64/capture.h"
#include "arm64/flag.h"

/* The reader may depend on a task that is waiting for it. */
#define STALL_TIME (2 * HZ)

static struct ktape_recorder *recorder_of(const struct ktape_capture *capture, unsigned int cpu)
{
	return capture->recorders && !capture->threads ? capture->recorders->list[cpu] : NULL;
}

static bool is_relieved(const struct ktape_shortage *shortage)
{
	return ktape_ring_has_room(&shortage->stream->ring, shortage->size);
}

/* Returns false if the reader has stalled. */
static bool wait_until_openable(struct ktape_capture *capture,
				const struct ktape_recorder *recorder)
{
	struct ktape_shortage shortage;

	while (!ktape_recorder_can_open(recorder, &shortage)) {
		const unsigned long since = jiffies;

		if (!wait_event_timeout(shortage.stream->channel->room, is_relieved(&shortage),
					STALL_TIME) &&
		    !capture->ops->is_copying(capture->domain, since))
			return false;
	}
	return true;
}

/* Likewise. A pool's streams see only some of the captures, so these are numbered by their time. */
static bool begin_capture(struct ktape_capture *capture)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		if (recorder_of(capture, cpu) &&
		    !wait_until_openable(capture, recorder_of(capture, cpu)))
			return false;
	}
	capture->number =
		max_t(u32, capture->number + 1, capture->threads ? ktime_get_real_seconds() : 0);
	if (capture->recorders)
		capture->recorders->accord.time = 0;
	if (capture->threads)
		WRITE_ONCE(capture->threads->is_capturing, true);
	for_each_possible_cpu(cpu) {
		if (recorder_of(capture, cpu))
			ktape_recorder_open(recorder_of(capture, cpu), capture->number);
	}
	return true;
}

static void end_capture(struct ktape_capture *capture, enum ktape_xtrace_end end)
{
	unsigned int cpu;

	if (ktape_accord_is_spent(&capture->recorders->accord))
		end = KTAPE_XTRACE_END_LIMIT;
	if (capture->threads) {
		ktape_threads_close_all(capture->threads, end);
		WRITE_ONCE(capture->threads->wants_all, false);
	}
	for_each_possible_cpu(cpu) {
		if (recorder_of(capture, cpu))
			ktape_recorder_close(recorder_of(capture, cpu), end);
	}
}

static void start_cpus(struct ktape_capture *capture, const struct cpumask *cpus)
{
	lockdep_assert_held(&capture->lock);
	if (capture->recorders && ktape_accord_is_spent(&capture->recorders->accord))
		return;
	cpumask_and(capture->changing, cpus, capture->domain->cpus);
	if (!cpumask_andnot(capture->changing, capture->changing, capture->running))
		return;
	if (cpumask_empty(capture->running) && !begin_capture(capture)) {
		WRITE_ONCE(capture->nr_stalls, capture->nr_stalls + 1);
		return;
	}
	cpumask_or(capture->running, capture->running, capture->changing);
	if (capture->threads)
		ktape_flags_renew_all();
	else if (capture->recorders)
		ktape_flags_capture(capture->changing, capture->recorders->list);
	capture->ops->gate(capture->domain, capture->changing, true);
}

static void stop_cpus(struct ktape_capture *capture, const struct cpumask *cpus,
		      enum ktape_xtrace_end end)
{
	lockdep_assert_held(&capture->lock);
	if (!cpumask_and(capture->changing, cpus, capture->running))
		return;
	capture->ops->gate(capture->domain, capture->changing, false);
	if (capture->threads) {
		WRITE_ONCE(capture->threads->is_capturing, false);
		ktape_flags_renew_all();
	} else if (capture->recorders) {
		ktape_flags_capture(capture->changing, NULL);
	}
	/* Only now: until its CPU has stopped, a task that woke would find no room and spin. */
	cpumask_andnot(capture->running, capture->running, capture->changing);
	if (!capture->recorders)
		return;
	ktape_recorders_wake(capture->recorders);
	if (cpumask_empty(capture->running))
		end_capture(capture, end);
}

/* Whatever the hints have said. */
static void start_all(struct ktape_capture *capture)
{
	start_cpus(capture, cpu_possible_mask);
	if (capture->threads && capture->threads->is_capturing) {
		WRITE_ONCE(capture->threads->wants_all, true);
		ktape_flags_renew_all();
	}
}

static void tag_main_core(struct ktape_capture *capture, unsigned int cpu)
{
	if (recorder_of(capture, cpu) && !cpumask_empty(capture->running))
		ktape_recorder_add_tag(recorder_of(capture, cpu), KTAPE_XTRACE_TAG_MAIN);
}

/* Triggers come after a capture's end, and decide whether one begins. Returns true if it may. */
static bool fire_triggers(struct ktape_capture *capture, u32 opcode)
{
	capture->ops->hit(capture->domain,
			  opcode == KTAPE_HINT_9 ? KTAPE_CAUSE_HINT_9 : KTAPE_CAUSE_HINT_13);
	return !capture->recorders || capture->ops->is_recording(capture->domain);
}

/* This and the next return true if the hint started or stopped the current task. */
static bool apply_to_cores(struct ktape_capture *capture, u32 opcode, unsigned int cpu)
{
	const struct cpumask *cpus = opcode == KTAPE_HINT_9 ? cpu_possible_mask : cpumask_of(cpu);
	const bool was_running = cpumask_test_cpu(cpu, capture->running);
	bool opens;

	if (opcode == KTAPE_HINT_9) {
		opens = !capture->is_9_open;
		capture->is_9_open = opens;
	} else {
		opens = !cpumask_test_and_set_cpu(cpu, capture->open_13);
		if (!opens)
			cpumask_clear_cpu(cpu, capture->open_13);
	}

	if (!opens)
		stop_cpus(capture, cpus, KTAPE_XTRACE_END_HINT);
	if (fire_triggers(capture, opcode) && opens) {
		start_cpus(capture, cpus);
		if (opcode == KTAPE_HINT_9)
			tag_main_core(capture, cpu);
	}
	return was_running != cpumask_test_cpu(cpu, capture->running);
}

static void end_if_deserted(struct ktape_capture *capture, enum ktape_xtrace_end end)
{
	if (!READ_ONCE(capture->threads->nr_open) && !capture->threads->wants_all)
		stop_cpus(capture, cpu_possible_mask, end);
}

static bool apply_to_threads(struct ktape_capture *capture)
{
	struct ktape_threads *threads = capture->threads;
	const bool was_wanted = ktape_threads_want(threads, current);
	const bool opens = ktape_threads_toggle(threads);

	if (threads->are_together)
		ktape_flags_renew_all();
	else
		ktape_flag_renew_current();
	end_if_deserted(capture, KTAPE_XTRACE_END_HINT);
	if (fire_triggers(capture, KTAPE_HINT_9) && opens)
		start_cpus(capture, cpu_possible_mask);
	return was_wanted != ktape_threads_want(threads, current);
}

/* A watched task ran @opcode on @cpu. Returns true if that started or stopped its recording. */
bool ktape_capture_hint(struct ktape_capture *capture, u32 opcode, unsigned int cpu)
{
	bool has_switched = false;

	mutex_lock(&capture->lock);
	if (capture->is_enabled) {
		WRITE_ONCE(capture->nr_hits, capture->nr_hits + 1);
		if (capture->start != KTAPE_START_HINT ||
		    (capture->threads && opcode != KTAPE_HINT_9))
			fire_triggers(capture, opcode);
		else if (capture->threads)
			has_switched = apply_to_threads(capture);
		else
			has_switched = apply_to_cores(capture, opcode, cpu);
	}
	mutex_unlock(&capture->lock);
	return has_switched;
}

static void all_have_exited(struct work_struct *work)
{
	struct ktape_capture *capture = container_of(work, struct ktape_capture, deserted);

	mutex_lock(&capture->lock);
	end_if_deserted(capture, KTAPE_XTRACE_END_EXIT);
	mutex_unlock(&capture->lock);
}

static void delay_has_passed(struct work_struct *work)
{
	struct ktape_capture *capture = container_of(work, struct ktape_capture, delay.work);

	mutex_lock(&capture->lock);
	if (capture->is_enabled && capture->ops->is_recording(capture->domain))
		start_all(capture);
	mutex_unlock(&capture->lock);
}

static void reach_locked(struct ktape_capture *capture, enum ktape_start start)
{
	u64 delay_ns;

	if (!capture->awaits_start || start != capture->start)
		return;
	capture->awaits_start = false;
	delay_ns = capture->recorders->channels[KTAPE_XTRACE_INSNS]->attr.start_delay_ns;
	if (delay_ns) {
		schedule_delayed_work(&capture->delay,
				      min_t(u64, nsecs_to_jiffies64(delay_ns), MAX_JIFFY_OFFSET) +
					      1);
	} else if (capture->ops->is_recording(capture->domain)) {
		start_all(capture);
		if (start != KTAPE_START_NOW)
			tag_main_core(capture, raw_smp_processor_id());
	}
}

/* A watched task has done what a capture with that @start waits for. */
void ktape_capture_reach(struct ktape_capture *capture, enum ktape_start start)
{
	if (start != capture->start)
		return;
	mutex_lock(&capture->lock);
	reach_locked(capture, start);
	mutex_unlock(&capture->lock);
}

/* Hints count only while the session runs, and the first after a start opens. */
void ktape_capture_enable(struct ktape_capture *capture, bool enable)
{
	mutex_lock(&capture->lock);
	stop_cpus(capture, cpu_possible_mask, KTAPE_XTRACE_END_STOPPED);
	capture->is_enabled = enable;
	capture->awaits_start = enable;
	capture->is_9_open = false;
	cpumask_clear(capture->open_13);
	if (capture->threads)
		ktape_threads_forget_hints(capture->threads);
	if (enable && capture->recorders) {
		ktape_accord_refill(&capture->recorders->accord);
		reach_locked(capture, KTAPE_START_NOW);
	}
	mutex_unlock(&capture->lock);
	if (!enable)
		cancel_delayed_work_sync(&capture->delay);
}

/* For a trigger: starts or stops xtrace everywhere. */
void ktape_capture_force(struct ktape_capture *capture, bool run)
{
	if (!capture->recorders)
		return;
	mutex_lock(&capture->lock);
	if (run)
		start_all(capture);
	else if (!capture->ops->is_recording(capture->domain)) /* or a hint has begun again */
		stop_cpus(capture, cpu_possible_mask, KTAPE_XTRACE_END_STOPPED);
	mutex_unlock(&capture->lock);
}

static bool is_running(const struct ktape_capture *capture, const struct ktape_stream *stream)
{
	return capture->threads ? ktape_threads_want(capture->threads, current) :
				  cpumask_test_cpu(stream->cpu, capture->running);
}

/* Only in core mode can a reader be waiting for a traced task. A signal cannot wait for ever. */
static bool may_go_on(const struct ktape_capture *capture, const struct ktape_stream *stream)
{
	return capture->threads && READ_ONCE(stream->has_reader) && !stream->ring.overwrites &&
	       !task_sigpending(current);
}

/* Returns false if the reader has stalled. */
static bool await_reader(struct ktape_capture *capture, const struct ktape_shortage *shortage)
{
	const struct ktape_stream *stream = shortage->stream;
	const u64 released = READ_ONCE(stream->ring.meta->released);
	const unsigned long since = jiffies;

	/* Other tasks may have taken the room that the reader made. */
	return wait_event_killable_timeout(stream->channel->room,
					   is_relieved(shortage) || !is_running(capture, stream),
					   STALL_TIME) ||
	       released != READ_ONCE(stream->ring.meta->released) || may_go_on(capture, stream) ||
	       capture->ops->is_copying(capture->domain, since);
}

/* The format cannot mark a loss, so the task waits. If that does not help, the capture ends. */
static void wait_for_room(struct ktape_capture *capture, const struct ktape_shortage *shortage)
{
	if (await_reader(capture, shortage))
		return;
	mutex_lock(&capture->lock);
	if (is_running(capture, shortage->stream)) {
		WRITE_ONCE(capture->nr_stalls, capture->nr_stalls + 1);
		stop_cpus(capture, cpu_possible_mask, KTAPE_XTRACE_END_STALLED);
	}
	mutex_unlock(&capture->lock);
}

/* Gives the current thread a recorder, or says that it does without, or waits for room in one. */
static void join(struct ktape_capture *capture)
{
	const u64 tid = (u64)current->pid << KTAPE_XTRACE_TAG_TID_SHIFT;
	struct ktape_threads *threads = capture->threads;
	struct ktape_shortage shortage = {};
	struct ktape_recorder *recorder;

	mutex_lock(&capture->lock);
	if (ktape_threads_want(threads, current)) {
		recorder = ktape_threads_next_free(threads);
		if (recorder && ktape_recorder_can_open(recorder, &shortage))
			ktape_recorder_open(recorder, tid | capture->number);
		if (!shortage.lack)
			ktape_threads_seat_current(threads, recorder);
	}
	mutex_unlock(&capture->lock);
	if (shortage.lack && !await_reader(capture, &shortage))
		ktape_threads_seat_current(threads, NULL);
}

/* Another task may yet give back some of its claim. */
static void check_quota(struct ktape_capture *capture)
{
	mutex_lock(&capture->lock);
	if (ktape_accord_is_spent(&capture->recorders->accord) &&
	    !cpumask_empty(capture->running)) {
		stop_cpus(capture, cpu_possible_mask, KTAPE_XTRACE_END_LIMIT);
		capture->ops->finish(capture->domain);
	}
	mutex_unlock(&capture->lock);
	cpu_relax();
}

/* Returns when it is worth trying again, or the task is being killed. */
void ktape_capture_wait(struct ktape_capture *capture, const struct ktape_shortage *shortage)
{
	if (shortage->lack == KTAPE_LACKS_ROOM)
		wait_for_room(capture, shortage);
	else if (shortage->lack == KTAPE_LACKS_RECORDER)
		join(capture);
	else if (shortage->lack == KTAPE_LACKS_TURN)
		ktape_accord_await_turn(&capture->recorders->accord, current);
	else if (shortage->lack == KTAPE_LACKS_QUOTA)
		check_quota(capture);
}

int ktape_capture_init(struct ktape_capture *capture, const struct ktape_domain *domain,
		       const struct ktape_hint_ops *ops)
{
	capture->domain = domain;
	capture->ops = ops;
	mutex_init(&capture->lock);
	INIT_DELAYED_WORK(&capture->delay, delay_has_passed);
	INIT_WORK(&capture->deserted, all_have_exited);
	if (zalloc_cpumask_var(&capture->open_13, GFP_KERNEL) &&
	    zalloc_cpumask_var(&capture->running, GFP_KERNEL) &&
	    zalloc_cpumask_var(&capture->changing, GFP_KERNEL))
		return 0;
	return -ENOMEM;
}

void ktape_capture_free(struct ktape_capture *capture)
{
	cancel_work_sync(&capture->deserted);
	vfree(capture->threads);
	ktape_recorders_free(capture->recorders);
	free_cpumask_var(capture->open_13);
	free_cpumask_var(capture->running);
	free_cpumask_var(capture->changing);
}

/* Creates the channels, with the ids from @id. The session has never run. */
int ktape_capture_add_xtrace(struct ktape_capture *capture, const struct ktape_channel_attr *attr,
			     u32 id, const struct ktape_scope *scope)
{
	struct ktape_recorders *recorders = ktape_recorders_create(attr, id, capture->domain);

	if (IS_ERR(recorders))
		return PTR_ERR(recorders);
	if (attr->flags & KTAPE_CHANNEL_PER_THREAD) {
		capture->threads = ktape_threads_create(recorders, scope, &capture->deserted);
		if (!capture->threads) {
			ktape_recorders_free_channels(recorders);
			ktape_recorders_free(recorders);
			return -ENOMEM;
		}
		ktape_flags_use_threads(capture->threads);
	}
	capture->recorders = recorders;
	capture->start = attr->start;
	return 0;
}

void ktape_capture_count(const struct ktape_capture *capture, struct ktape_session_info *info)
{
	info->hint_hits = READ_ONCE(capture->nr_hits);
	info->xtrace_stalls = READ_ONCE(capture->nr_stalls);
	if (capture->threads)
		info->xtrace_unserved = READ_ONCE(capture->threads->nr_unserved);
	if (capture->recorders)
		ktape_recorders_count(capture->recorders, info);
}
