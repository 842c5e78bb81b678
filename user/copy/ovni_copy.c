// SPDX-License-Identifier: GPL-2.0-or-later
/* ovni, with each thread born into the state that it had at the start, and ended at the end. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "copy/copy.h"
#include "trace/json.h"
#include "trace/ovni.h"

#define SPOOL_MEMORY (32 << 20)
#define HALF_HOUR (1800ULL * NSEC_PER_SEC)

struct thread_copy {
	struct ovni_stream *ovni;
	struct spool spool;
	struct ovni_thread state; /* as of the latest event within the times */
	uint64_t tick;
	uint64_t nr_lost_before;
	uint16_t depths[KTAPE_OVNI_NR_TYPES]; /* of the marks that the copy has pushed */
};

struct ovni_copy {
	struct copy *copy;
	struct thread_copy **threads; /* by stream */
	uint64_t first_tick;
	bool has_begun;
};

static void put_number(uint8_t *to, uint64_t number, unsigned int size, bool is_big_endian)
{
	for (unsigned int i = 0; i < size; i++, number >>= 8)
		to[is_big_endian ? size - 1 - i : i] = number;
}

/* In the source's byte order, since its events are copied as they are. */
static void put_event(struct thread_copy *thread, const char *mcv, int32_t cpu)
{
	const unsigned int size = !strcmp(mcv, "OHx") ? sizeof(struct ktape_ovni_birth) :
				  !strcmp(mcv, "OAs") ? sizeof(cpu) :
							0;
	uint8_t event[sizeof(struct ktape_ovni_event) + sizeof(struct ktape_ovni_birth)] = {
		size ? size - 1 : 0, mcv[0], mcv[1], mcv[2]
	};
	const bool is_big_endian = thread->ovni->is_big_endian;

	put_number(event + 4, thread->tick, 8, is_big_endian);
	put_number(event + 12, cpu, 4, is_big_endian);
	put_number(event + 16, -1, 4, is_big_endian);
	spool_put(&thread->spool, event, sizeof(struct ktape_ovni_event) + size);
}

static void write_json(struct copy *copy, const struct ovni_stream *ovni, const char *name)
{
	const struct stream *stream = &ovni->stream;
	const size_t *at = ovni->finished_at;
	const char *finished = at[0] < at[1] ? "1" : " \"finished\": 1,";
	char *text = NULL;
	struct spool spool;
	struct out *out;
	size_t size = 0;

	if (ovni->has_json)
		text = read_whole_file(stream->trace->set, ovni->json_path, MAX_JSON_FILE, &size);
	spool_open(&spool, copy, name, 1);
	if (text && at[0] && at[1] <= size) {
		spool_put(&spool, text, at[0]);
		spool_put(&spool, finished, strlen(finished));
		spool_put(&spool, text + at[1], size - at[1]);
	} else {
		free(text);
		out = out_open(or_exit(open_memstream(&text, &size)), FOR_JSON);
		out_format(
			out,
			"{\"version\": 3, \"ovni\": {\"part\": \"thread\", \"pid\": %d, \"tid\": %d, \"loom\": ",
			stream->pid, stream->tid);
		out_string(out, stream->host->name);
		out_format(out,
			   ",\n\"lib\": {\"version\": \"%d.%d.0\", \"commit\": \"ktape\"},%s\n",
			   KTAPE_VERSION_MAJOR, KTAPE_VERSION_MINOR,
			   ovni_fact(ovni->owner, OVNI_APP, stream->host->index, stream->pid) ?
				   "" :
				   " \"app_id\": 1,");
		out_text(
			out,
			"\"require\": {\"ovni\": \"1.1.0\", \"kernel\": \"1.0.0\"}, \"finished\": 1}}\n");
		out_flush(out);
		fclose(out->file);
		free(out);
		spool_put(&spool, text, size);
	}
	spool_close(&spool);
	free(text);
}

static void open_files(struct ovni_copy *all, struct thread_copy *thread)
{
	const struct stream *stream = &thread->ovni->stream;
	char *name = join_path(stream->name, "stream.json");
	uint8_t header[OVNI_HEADER_SIZE] = "ovni";

	write_json(all->copy, thread->ovni, name);
	memcpy(name + strlen(name) - strlen("json"), "obs", sizeof("obs"));
	spool_open(&thread->spool, all->copy, name,
		   MIN(SPOOL_MEMORY / stream->trace->set->nr_streams, 256 << 10));
	put_number(header + 4, 1, 4, thread->ovni->is_big_endian);
	spool_put(&thread->spool, header, sizeof(header));
	thread->tick = all->first_tick;
	free(name);
}

static bool is_alive(const struct ovni_thread *state)
{
	return state->state != OVNI_NEW && state->state != OVNI_DEAD;
}

/* Only a running thread takes up its CPU, so the others go there by way of cooling. */
static void put_birth(struct thread_copy *thread)
{
	const struct ovni_thread *state = &thread->state;

	put_event(thread, "OHx",
		  state->state == OVNI_RUNNING ? state->cpu : KTAPE_OVNI_VIRTUAL_CPU);
	if (state->state != OVNI_RUNNING) {
		put_event(thread, "OHc", 0);
		put_event(thread, "OAs", state->cpu);
	}
	if (state->state == OVNI_PAUSED || state->state == OVNI_WARMING)
		put_event(thread, "OHp", 0);
	if (state->state == OVNI_WARMING)
		put_event(thread, "OHw", 0);
	if (state->is_out)
		put_event(thread, "KCO", 0);
}

static void put_death(struct thread_copy *thread)
{
	const struct ovni_thread *state = &thread->state;

	if (state->is_out)
		put_event(thread, "KCI", 0);
	if (state->state == OVNI_PAUSED)
		put_event(thread, "OHw", 0);
	if (state->state == OVNI_PAUSED || state->state == OVNI_WARMING) {
		put_event(thread, "OAs", KTAPE_OVNI_VIRTUAL_CPU);
		put_event(thread, "OHr", 0);
	}
	put_event(thread, "OHe", 0);
}

static void begin(struct ovni_copy *all, const struct event *first)
{
	const int64_t from = all->copy->walk->begin;

	all->has_begun = true;
	all->first_tick = from > 0 ? MIN(from, first->time) : first->time;
	for_each_trace_stream(stream, &all->copy->walk->set) {
		struct thread_copy *thread = all->threads[stream->index];

		if (!thread || !is_alive(&thread->state))
			continue;
		open_files(all, thread);
		put_birth(thread);
	}
}

/* A pop is left out if its push was. */
static bool keeps_marks(struct thread_copy *thread, const struct value *fields)
{
	const struct ovni_stream *ovni = thread->ovni;

	if ((ovni->mcv != OVNI_PUSH && ovni->mcv != OVNI_POP) || !ovni->has_fields ||
	    fields[1].u >= KTAPE_OVNI_NR_TYPES)
		return true;
	if (ovni->mcv == OVNI_POP && !thread->depths[fields[1].u])
		return false;
	thread->depths[fields[1].u] += ovni->mcv == OVNI_PUSH ? 1 : -1;
	return true;
}

static void copy_event(struct ovni_copy *all, struct thread_copy *thread, const struct event *event)
{
	const struct value *fields = event->scopes[SCOPE_PAYLOAD].items;
	const struct ovni_stream *ovni = thread->ovni;
	uint8_t mark[sizeof(struct ktape_ovni_event) + sizeof(struct ktape_ovni_mark)];
	const uint8_t *bytes = ovni->event;

	if (!keeps_marks(thread, fields))
		return;
	if (!thread->spool.path) {
		open_files(all, thread);
		if (ovni->stream.tick - all->first_tick > HALF_HOUR)
			put_event(thread, "OU]", 0);
	}
	if (ovni->mcv == OVNI_SET && ovni->has_fields &&
	    ovni_counts_losses(ovni->owner, fields[1].s) && fields[0].u > thread->nr_lost_before) {
		bytes = memcpy(mark, bytes, sizeof(mark));
		put_number(mark + 12, fields[0].u - thread->nr_lost_before, 8, ovni->is_big_endian);
	}
	spool_put(&thread->spool, bytes, ovni->size);
	thread->tick = ovni->stream.tick;
	all->copy->nr_events++;
}

static void take(struct ovni_copy *all, const struct event *event)
{
	struct thread_copy *thread = all->threads[event->stream->index];
	const struct value *fields = event->scopes[SCOPE_PAYLOAD].items;
	const struct ovni_stream *ovni = thread->ovni, *moved;

	if (!all->has_begun && event->time >= all->copy->walk->begin)
		begin(all, event);
	if (all->has_begun)
		copy_event(all, thread, event);
	else if (ovni->mcv == OVNI_SET)
		thread->nr_lost_before = ovni->nr_lost;
	thread->state = ovni->thread;
	if (ovni->mcv != OVNI_MOVE_OTHER || !ovni->has_fields)
		return;
	moved = ovni_thing(ovni->owner, OVNI_THREAD, event->stream->host->index, fields[1].s);
	if (moved && all->threads[moved->stream.index])
		all->threads[moved->stream.index]->state.cpu = moved->thread.cpu;
}

/* A thread that is not within the times must still be there if its metadata is needed. */
static void finish(struct ovni_copy *all, struct thread_copy *thread, bool goes_on)
{
	if (!thread->spool.path && thread->ovni->is_only_source && all->has_begun) {
		open_files(all, thread);
		thread->state = (struct ovni_thread){ OVNI_RUNNING, KTAPE_OVNI_VIRTUAL_CPU, false };
		put_birth(thread);
		goes_on = false;
	}
	if (!thread->spool.path)
		return;
	if (goes_on)
		thread->tick = MAX(thread->tick, (uint64_t)all->copy->walk->end);
	if (is_alive(&thread->state))
		put_death(thread);
	spool_close(&thread->spool);
}

void copy_ovni(struct copy *copy)
{
	struct trace_set *set = &copy->walk->set;
	struct ovni_copy all = { .copy = copy,
				 .threads =
					 or_exit(calloc(set->nr_streams, sizeof(*all.threads))) };
	struct merge merge = {};
	enum item item;

	for_each_trace_stream(stream, set) {
		if (!copy_takes(copy, stream))
			continue;
		all.threads[stream->index] = or_exit(calloc(1, sizeof(**all.threads)));
		all.threads[stream->index]->ovni = ovni_of(stream);
		stream->ops->seek(stream, TIME_MIN);
		merge_add(&merge, stream);
	}
	while (!copy->has_failed && (item = merge_next(&merge)) != ITEM_END &&
	       merge.event.time <= copy->walk->end) {
		if (item == ITEM_EVENT)
			take(&all, &merge.event);
		walk_step(copy->walk);
	}
	for_each_trace_stream(stream, set) {
		if (all.threads[stream->index])
			finish(&all, all.threads[stream->index], stream->time > copy->walk->end);
		free(all.threads[stream->index]);
	}
	merge_free(&merge);
	free(all.threads);
}
