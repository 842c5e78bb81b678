// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Occurrences of a hint open and close in turn: hint 9 for all selected CPUs at
 * once, and hint 13 for each CPU on its own. They go on doing so when something
 * else has stopped the CPUs, so a program's closing hint never opens.
 */
#include <linux/log2.h>
#include <linux/slab.h>

#include "arm64/capture.h"
#include "arm64/flag.h"
#include "arm64/vector.h"

/* The reader may depend on a task that is waiting for it. */
#define STALL_TIME (2 * HZ)
#define SIDE_PACKETS 16

int ktape_capture_init(struct ktape_capture *capture, const struct ktape_domain *domain,
		       const struct ktape_hint_ops *ops)
{
	capture->domain = domain;
	capture->ops = ops;
	mutex_init(&capture->lock);
	if (zalloc_cpumask_var(&capture->open_13, GFP_KERNEL) &&
	    zalloc_cpumask_var(&capture->running, GFP_KERNEL) &&
	    zalloc_cpumask_var(&capture->changing, GFP_KERNEL))
		return 0;
	return -ENOMEM;
}

static void free_recorders(struct ktape_recorder **recorders)
{
	unsigned int cpu;

	for (cpu = 0; recorders && cpu < nr_cpu_ids; cpu++)
		kvfree(recorders[cpu]);
	kfree(recorders);
}

/* The channels are the session's. */
void ktape_capture_free(struct ktape_capture *capture)
{
	free_recorders(capture->recorders);
	free_cpumask_var(capture->open_13);
	free_cpumask_var(capture->running);
	free_cpumask_var(capture->changing);
}

/* In overwrite mode, a companion has to reach as far back as the instructions do. */
static u64 side_packets(const struct ktape_channel_attr *main)
{
	/* An instruction takes at least five bytes. */
	const u64 nr_snapshots = KTAPE_SNAPSHOTS_PER_BUFFER + 1 +
				 main->buffer_size / (5 * KTAPE_XTRACE_SNAPSHOT_INTERVAL);

	return main->mode == KTAPE_MODE_BLOCK ? SIDE_PACKETS : 2 * roundup_pow_of_two(nr_snapshots);
}

static struct ktape_channel *create_channel(const struct ktape_capture *capture,
					    const struct ktape_channel_attr *main, u32 id,
					    enum ktape_xtrace_stream which)
{
	static const char *const suffixes[] = { "", ".snapshots", ".tasks" };
	const u32 snapshot_size = KTAPE_XTRACE_SNAPSHOT_SIZE(capture->vector_length);
	struct ktape_channel_attr attr = *main;

	if (strlcat(attr.name, suffixes[which], sizeof(attr.name)) >= sizeof(attr.name))
		return ERR_PTR(-EINVAL);
	attr.format += which;
	if (which != KTAPE_XTRACE_INSNS) {
		attr.packet_size = PAGE_SIZE;
		if (which == KTAPE_XTRACE_SNAPSHOTS && snapshot_size >= PAGE_SIZE)
			attr.packet_size = roundup_pow_of_two(snapshot_size + 1);
		attr.buffer_size = side_packets(main) * attr.packet_size;
	}
	return ktape_channel_create(&attr, id + which, capture->domain, NULL);
}

static struct ktape_recorder **create_recorders(const struct ktape_capture *capture,
						struct ktape_channel *const *channels)
{
	struct ktape_recorder **recorders = kcalloc(nr_cpu_ids, sizeof(*recorders), GFP_KERNEL);
	unsigned int cpu;

	if (!recorders)
		return NULL;
	/* CPUs can come and go between the three. */
	for_each_cpu_and(cpu, channels[KTAPE_XTRACE_INSNS]->cpus,
			 channels[KTAPE_XTRACE_TASKS]->cpus) {
		if (!cpumask_test_cpu(cpu, channels[KTAPE_XTRACE_SNAPSHOTS]->cpus))
			continue;
		recorders[cpu] = ktape_recorder_create(channels, cpu, capture->vector_length);
		if (!recorders[cpu]) {
			free_recorders(recorders);
			return NULL;
		}
	}
	return recorders;
}

/* Creates @capture->channels, with the ids from @id. The session has never run. */
int ktape_capture_add_xtrace(struct ktape_capture *capture, const struct ktape_channel_attr *attr,
			     u32 id)
{
	struct ktape_channel *channels[KTAPE_XTRACE_CHANNELS];
	int count, err;

	if (capture->recorders)
		return -EEXIST;
	if (attr->packet_size < KTAPE_XTRACE_MIN_PACKET_SIZE)
		return -EINVAL;
	capture->vector_length = ktape_vector_length();
	for (count = 0; count < KTAPE_XTRACE_CHANNELS; count++) {
		channels[count] = create_channel(capture, attr, id, count);
		err = PTR_ERR_OR_ZERO(channels[count]);
		if (err)
			goto err_free_channels;
		channels[count]->vector_bits = capture->vector_length * BITS_PER_BYTE;
	}
	capture->recorders = create_recorders(capture, channels);
	if (capture->recorders) {
		memcpy(capture->channels, channels, sizeof(channels));
		return 0;
	}
	err = -ENOMEM;

err_free_channels:
	while (count)
		ktape_channel_free(channels[--count]);
	return err;
}

static struct ktape_recorder *recorder_of(const struct ktape_capture *capture, unsigned int cpu)
{
	return capture->recorders ? capture->recorders[cpu] : NULL;
}

static bool is_relieved(const struct ktape_shortage *shortage)
{
	return ktape_ring_has_room(&shortage->stream->ring, shortage->size);
}

/* Returns false if the reader has stalled. */
static bool open_streams(struct ktape_capture *capture)
{
	struct ktape_shortage shortage;
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		const struct ktape_recorder *recorder = recorder_of(capture, cpu);

		while (recorder && !ktape_recorder_can_open(recorder, &shortage)) {
			const unsigned long since = jiffies;

			if (!wait_event_timeout(shortage.stream->channel->room,
						is_relieved(&shortage), STALL_TIME) &&
			    !capture->ops->is_copying(capture->domain, since))
				return false;
		}
	}
	WRITE_ONCE(capture->number, capture->number + 1);
	for_each_possible_cpu(cpu) {
		if (recorder_of(capture, cpu))
			ktape_recorder_open(recorder_of(capture, cpu), capture->number);
	}
	return true;
}

static void start_cpus(struct ktape_capture *capture, const struct cpumask *cpus)
{
	lockdep_assert_held(&capture->lock);
	cpumask_and(capture->changing, cpus, capture->domain->cpus);
	if (!cpumask_andnot(capture->changing, capture->changing, capture->running))
		return;
	if (cpumask_empty(capture->running) && !open_streams(capture)) {
		WRITE_ONCE(capture->nr_stalls, capture->nr_stalls + 1);
		return;
	}
	cpumask_or(capture->running, capture->running, capture->changing);
	if (capture->recorders)
		ktape_flags_capture(capture->changing, capture->recorders);
	capture->ops->gate(capture->domain, capture->changing, true);
}

static void stop_cpus(struct ktape_capture *capture, const struct cpumask *cpus,
		      enum ktape_xtrace_end end)
{
	unsigned int cpu, i;

	lockdep_assert_held(&capture->lock);
	if (!cpumask_and(capture->changing, cpus, capture->running))
		return;
	capture->ops->gate(capture->domain, capture->changing, false);
	if (capture->recorders)
		ktape_flags_capture(capture->changing, NULL);
	/* Only now: until its CPU has stopped, a task that woke would find no room and spin. */
	cpumask_andnot(capture->running, capture->running, capture->changing);
	if (!capture->recorders)
		return;

	for (i = 0; i < KTAPE_XTRACE_CHANNELS; i++)
		wake_up_all(&capture->channels[i]->room);
	if (!cpumask_empty(capture->running))
		return;
	for_each_possible_cpu(cpu) {
		if (recorder_of(capture, cpu))
			ktape_recorder_close(recorder_of(capture, cpu), end);
	}
}

static void apply_hint(struct ktape_capture *capture, u32 opcode, unsigned int cpu)
{
	const struct cpumask *cpus = opcode == KTAPE_HINT_9 ? cpu_possible_mask : cpumask_of(cpu);
	bool opens;

	if (opcode == KTAPE_HINT_9) {
		opens = !capture->is_9_open;
		capture->is_9_open = opens;
	} else {
		opens = !cpumask_test_and_set_cpu(cpu, capture->open_13);
		if (!opens)
			cpumask_clear_cpu(cpu, capture->open_13);
	}

	/* Triggers come after a capture's end, and decide whether one begins. */
	if (!opens)
		stop_cpus(capture, cpus, KTAPE_XTRACE_END_HINT);
	capture->ops->hit(capture->domain,
			  opcode == KTAPE_HINT_9 ? KTAPE_CAUSE_HINT_9 : KTAPE_CAUSE_HINT_13);
	if (!opens || (capture->recorders && !capture->ops->is_recording(capture->domain)))
		return;
	start_cpus(capture, cpus);
	if (opcode == KTAPE_HINT_9 && recorder_of(capture, cpu) && !cpumask_empty(capture->running))
		ktape_recorder_add_tag(recorder_of(capture, cpu), KTAPE_XTRACE_TAG_MAIN);
}

/* A watched task ran @opcode on @cpu. Returns true if that started or stopped that CPU. */
bool ktape_capture_hint(struct ktape_capture *capture, u32 opcode, unsigned int cpu)
{
	bool was_running, is_running;

	mutex_lock(&capture->lock);
	was_running = cpumask_test_cpu(cpu, capture->running);
	if (capture->is_enabled) {
		WRITE_ONCE(capture->nr_hits, capture->nr_hits + 1);
		apply_hint(capture, opcode, cpu);
	}
	is_running = cpumask_test_cpu(cpu, capture->running);
	mutex_unlock(&capture->lock);
	return was_running != is_running;
}

/* Hints count only while the session runs, and the first after a start opens. */
void ktape_capture_enable(struct ktape_capture *capture, bool enable)
{
	mutex_lock(&capture->lock);
	stop_cpus(capture, cpu_possible_mask, KTAPE_XTRACE_END_STOPPED);
	capture->is_enabled = enable;
	capture->is_9_open = false;
	cpumask_clear(capture->open_13);
	mutex_unlock(&capture->lock);
}

/* For a trigger: starts or stops xtrace on every CPU, whatever the hints have said. */
void ktape_capture_force(struct ktape_capture *capture, bool run)
{
	if (!capture->recorders)
		return;
	mutex_lock(&capture->lock);
	if (run)
		start_cpus(capture, cpu_possible_mask);
	else if (!capture->ops->is_recording(capture->domain)) /* or a hint has begun again */
		stop_cpus(capture, cpu_possible_mask, KTAPE_XTRACE_END_STOPPED);
	mutex_unlock(&capture->lock);
}

/* The format cannot mark a loss, so the task waits. If that does not help, the capture ends. */
void ktape_capture_wait(struct ktape_capture *capture, const struct ktape_shortage *shortage)
{
	const struct ktape_stream *stream = shortage->stream;
	const u64 released = READ_ONCE(stream->ring.meta->released);
	const unsigned long since = jiffies;

	if (wait_event_killable_timeout(stream->channel->room,
					is_relieved(shortage) ||
						!cpumask_test_cpu(stream->cpu, capture->running),
					STALL_TIME))
		return;

	mutex_lock(&capture->lock);
	/* Other tasks may have taken the room that the reader made. */
	if (released == READ_ONCE(stream->ring.meta->released) &&
	    !capture->ops->is_copying(capture->domain, since) &&
	    cpumask_test_cpu(stream->cpu, capture->running)) {
		WRITE_ONCE(capture->nr_stalls, capture->nr_stalls + 1);
		stop_cpus(capture, cpu_possible_mask, KTAPE_XTRACE_END_STALLED);
	}
	mutex_unlock(&capture->lock);
}

void ktape_capture_count(const struct ktape_capture *capture, struct ktape_session_info *info)
{
	unsigned int cpu;

	info->vector_bits = capture->vector_length * BITS_PER_BYTE;
	info->hint_hits = READ_ONCE(capture->nr_hits);
	info->xtrace_stalls = READ_ONCE(capture->nr_stalls);
	for_each_possible_cpu(cpu) {
		const struct ktape_recorder *recorder = recorder_of(capture, cpu);

		if (!recorder)
			continue;
		info->xtrace_skipped += READ_ONCE(recorder->nr_skipped);
		info->xtrace_incomplete += READ_ONCE(recorder->nr_incomplete);
		if (READ_ONCE(recorder->nr_incomplete))
			info->xtrace_incomplete_opcode = READ_ONCE(recorder->incomplete_opcode);
	}
}
