// SPDX-License-Identifier: GPL-2.0-or-later
/* This file's lock comes before a recorder's, and that before the sink's. */
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "base/message.h"
#include "base/units.h"
#include "qemu/calls.h"
#include "qemu/order.h"
#include "qemu/rules.h"
#include "qemu/settings.h"

#define MAX_THREADS 1024

/* A CPU, or a thread that has a stream. */
struct party {
	bool is_running;
	bool is_13_open;
	uint32_t tid;
};

struct recorder *recorders;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct stream *streams;
static struct party *parties; /* one for each stream */
static uint32_t nr_cpus, nr_streams;
static uint32_t nr_used; /* streams; none after those is open */
static _Atomic uint32_t nr_running;
static uint64_t capture; /* its number; in thread mode, its name */
static bool is_9_open, is_watched;
static uint64_t nr_hints, nr_unserved, nr_nameless;

bool rules_are_capturing(void)
{
	return nr_running;
}

static void alert_cpus(void)
{
	for (uint32_t cpu = 0; is_watched && cpu < nr_cpus; cpu++)
		recorders[cpu].needs_rules = true;
}

void rules_set_watched(bool value)
{
	pthread_mutex_lock(&lock);
	is_watched = value;
	alert_cpus();
	pthread_mutex_unlock(&lock);
}

/* From any thread. A CPU that is here changes its own stream without more ado. */
static void take_stream(struct recorder *recorder)
{
	own_lock_seize(&recorder->lock);
	recorder_switch(recorder, NULL);
	own_lock_return(&recorder->lock);
}

/* A guest may give two CPUs one id. */
static void take_back(const struct stream *stream)
{
	for (uint32_t cpu = 0; stream && cpu < nr_cpus; cpu++) {
		if (recorders[cpu].stream == stream)
			take_stream(&recorders[cpu]);
	}
}

static void end_capture(enum ktape_xtrace_end end)
{
	for (uint32_t cpu = 0; cpu < nr_cpus; cpu++)
		take_stream(&recorders[cpu]);
	for (uint32_t i = 0; i < nr_used; i++) {
		if (streams[i].buffer)
			stream_end(&streams[i], settings.has_threads && !parties[i].is_running ?
							KTAPE_XTRACE_END_HINT :
							end);
		parties[i].is_running = false;
	}
	nr_used = 0;
	nr_running = 0;
}

static void begin_capture(void)
{
	capture = settings.has_threads ? max((uint64_t)time(NULL), capture + 1) : capture + 1;
	calls_forget();
	order_restart();
	while (!settings.has_threads && nr_used < nr_cpus &&
	       stream_begin(&streams[nr_used], capture))
		nr_used++;
}

static void start(struct party *party)
{
	nr_running += !party->is_running;
	party->is_running = true;
}

static void stop(struct party *party, enum ktape_xtrace_end end)
{
	if (!party->is_running)
		return;
	party->is_running = false;
	if (!--nr_running)
		end_capture(end);
}

static void apply_to_cores(uint32_t cpu, bool is_9)
{
	bool *is_open = is_9 ? &is_9_open : &parties[cpu].is_13_open;
	const uint32_t first = is_9 ? 0 : cpu, end = is_9 ? nr_cpus : cpu + 1;

	*is_open = !*is_open;
	if (*is_open && !nr_running)
		begin_capture();
	for (uint32_t i = first; i < end; i++) {
		if (*is_open)
			start(&parties[i]);
		else
			stop(&parties[i], KTAPE_XTRACE_END_HINT);
	}
	if (!*is_open)
		return;
	streams[cpu].tag |= is_9 ? KTAPE_XTRACE_TAG_MAIN : 0;
	alert_cpus();
}

/* Returns nr_used if it has none. */
static uint32_t find_thread(uint32_t tid)
{
	uint32_t i = 0;

	while (i < nr_used && (!streams[i].buffer || parties[i].tid != tid))
		i++;
	return i;
}

static void add_thread(uint32_t tid)
{
	uint32_t i = 0;

	while (i < nr_used && streams[i].buffer)
		i++;
	if (i == nr_streams) {
		nr_unserved++;
		return;
	}
	if (!nr_running)
		begin_capture();
	nr_used = max(nr_used, i + 1);
	parties[i].tid = tid;
	if (stream_begin(&streams[i], capture | (uint64_t)tid << KTAPE_XTRACE_TAG_TID_SHIFT))
		start(&parties[i]);
}

static void apply_to_thread(uint32_t tid)
{
	const uint32_t i = find_thread(tid);

	if (!tid)
		nr_nameless++;
	else if (i == nr_used)
		add_thread(tid);
	else if (parties[i].is_running)
		stop(&parties[i], KTAPE_XTRACE_END_HINT);
	else
		start(&parties[i]);
}

static struct stream *stream_for(uint32_t cpu, uint32_t tid)
{
	const uint32_t i = settings.has_threads ? find_thread(tid) : cpu;

	return i < nr_used && parties[i].is_running ? &streams[i] : NULL;
}

/* A thread that has called exit() ends when it leaves its CPU. */
static void change_task(struct recorder *recorder, uint32_t tid)
{
	const uint32_t i =
		settings.has_threads && recorder->is_exiting ? find_thread(recorder->tid) : nr_used;

	recorder_switch(recorder, NULL);
	recorder->tid = tid;
	recorder->is_exiting = false;
	if (i == nr_used)
		return;
	take_back(&streams[i]);
	stream_end(&streams[i],
		   parties[i].is_running ? KTAPE_XTRACE_END_EXIT : KTAPE_XTRACE_END_HINT);
	stop(&parties[i], KTAPE_XTRACE_END_EXIT);
}

bool rules_apply(uint32_t cpu, union instruction insn)
{
	const uint32_t tid = guest_read(GUEST_CONTEXTIDR_EL1) % (1U << TID_BITS);
	struct recorder *recorder = &recorders[cpu];
	struct stream *before, *after;

	pthread_mutex_lock(&lock);
	recorder->needs_rules = false;
	if (tid != recorder->tid)
		change_task(recorder, tid);
	before = stream_for(cpu, tid);
	nr_hints += is_hint(insn);
	if (is_hint(insn) && !sink_has_failed() && !settings.has_threads)
		apply_to_cores(cpu, insn.opcode == KTAPE_HINT_9);
	else if (is_hint(insn) && !sink_has_failed() && insn.opcode == KTAPE_HINT_9)
		apply_to_thread(tid);
	if (sink_has_failed() && nr_used) {
		end_capture(KTAPE_XTRACE_END_STOPPED);
		say("the capture ends here, and no other will begin; what is in %s can be read",
		    settings.out);
	}
	after = stream_for(cpu, tid);
	if (after != recorder->stream) {
		take_back(after);
		recorder_switch(recorder, after);
	}
	pthread_mutex_unlock(&lock);
	return before != after;
}

int rules_add_cpu(uint32_t cpu)
{
	static uint32_t length;
	struct recorder *recorder = &recorders[cpu];

	pthread_mutex_lock(&lock);
	length = length ?: guest_find_registers();
	sink_set_vector_length(length);
	pthread_mutex_unlock(&lock);
	if (!length)
		return fail(
			"the plugin needs a 64-bit CPU; give QEMU one, such as -cpu neoverse-n1");
	recorder->vector_length = length;
	recorder->snapshot = malloc(KTAPE_XTRACE_SNAPSHOT_SIZE(length));
	return recorder->snapshot ? 0 : fail("out of memory");
}

int rules_open(uint32_t count)
{
	nr_cpus = count;
	nr_streams = settings.has_threads ? MAX_THREADS : count;
	parties = calloc(nr_streams, sizeof(*parties));
	recorders = aligned_alloc(__alignof__(*recorders), count * sizeof(*recorders));
	if (!parties || !recorders)
		return fail("out of memory");
	memset(recorders, 0, count * sizeof(*recorders));
	streams = sink_open(nr_streams);
	return streams ? 0 : -1;
}

static void report_gaps(void)
{
	uint64_t nr_incomplete = 0, nr_left_out = 0;

	for (uint32_t cpu = 0; cpu < nr_cpus; cpu++) {
		nr_incomplete += recorders[cpu].nr_incomplete;
		nr_left_out += recorders[cpu].nr_left_out;
	}
	if (nr_incomplete)
		say("%" PRIu64
		    " instructions are there without their accesses; 'ktape stat' names them",
		    nr_incomplete);
	if (nr_left_out)
		say("%" PRIu64
		    " instructions are left out: they ran in AArch32, above EL1, or before QEMU had translated again",
		    nr_left_out);
	if (order_nr_doubtful())
		say("%" PRIu64
		    " accesses may have too late a TIME, because the host held up their CPU",
		    order_nr_doubtful());
	if (nr_unserved)
		say("%" PRIu64 " hints started nothing, because %d threads had a stream already",
		    nr_unserved, MAX_THREADS);
	if (nr_nameless)
		say("%" PRIu64
		    " hints ran in no thread; the guest's kernel needs CONFIG_PID_IN_CONTEXTIDR, or use mode=core",
		    nr_nameless);
}

void rules_close(void)
{
	struct sink_totals totals;

	pthread_mutex_lock(&lock);
	if (nr_running && settings.has_threads)
		say("%u threads had not closed their regions, so their capture has lasted until now",
		    nr_running);
	end_capture(KTAPE_XTRACE_END_STOPPED);
	totals = sink_close();
	report_gaps();
	if (!nr_hints)
		say("no hint ran at EL0 or EL1, so nothing was recorded; put KTAPE_XTRACE_START() in the guest's program");
	else if (sink_has_failed())
		say("recorded %" PRIu64 " instructions before a write failed, in %s",
		    totals.nr_instructions, settings.out);
	else
		say("recorded %" PRIu64 " instructions, %" PRIu64 " of them at EL1, %" PRIu64
		    " bytes (%s), in %s",
		    totals.nr_instructions, totals.nr_instructions - totals.nr_user_instructions,
		    totals.bytes, format_size(totals.bytes).text, settings.out);
	pthread_mutex_unlock(&lock);
}
