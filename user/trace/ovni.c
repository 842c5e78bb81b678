// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds ovni's streams, and merges what their metadata says. */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "trace/json.h"
#include "trace/ovni.h"

#define METADATA_VERSION 3
#define MAX_TREE_DEPTH 8
#define MAX_FACTS (1 << 20)

struct fact {
	struct table_key key;
	uint64_t value;
};

/* A stream's metadata is read twice: for who it is, and when all have said that, for the rest. */
struct reader {
	struct ovni_stream *stream;
	const char *loom;
	int64_t version;
	int64_t cpu_index;
	int64_t cpu;
};

static uint64_t key_of(enum ovni_subject subject, uint32_t a)
{
	return (uint64_t)subject << 32 | a;
}

const uint64_t *ovni_fact(const struct ovni_trace *ovni, enum ovni_subject subject, uint32_t a,
			  uint64_t b)
{
	const struct fact *fact = table_find(&ovni->facts, key_of(subject, a), b);

	return fact ? &fact->value : NULL;
}

void *ovni_thing(const struct ovni_trace *ovni, enum ovni_subject subject, uint32_t a, uint64_t b)
{
	const uint64_t *fact = ovni_fact(ovni, subject, a, b);

	return fact ? (void *)(uintptr_t)*fact : NULL;
}

static void set_fact(struct ovni_trace *ovni, enum ovni_subject subject, uint32_t a, uint64_t b,
		     uint64_t value)
{
	((struct fact *)table_get(&ovni->facts, key_of(subject, a), b))->value = value;
}

void ovni_set_thing(struct ovni_trace *ovni, enum ovni_subject subject, uint32_t a, uint64_t b,
		    const void *thing)
{
	set_fact(ovni, subject, a, b, (uintptr_t)thing);
}

static void agree(struct ovni_stream *stream, const struct json_value *json,
		  enum ovni_subject subject, uint32_t a, uint64_t b, uint64_t value)
{
	const uint64_t *known = ovni_fact(stream->owner, subject, a, b);

	if (known && *known != value) {
		set_problem(stream->owner->trace.set, stream->json_path, "offset", json->start,
			    "another stream's metadata says otherwise");
	} else if (!known && stream->owner->facts.count < MAX_FACTS) {
		set_fact(stream->owner, subject, a, b, value);
		stream->is_only_source = true;
	}
}

static const char *keep_text(struct ovni_stream *stream, const char *text)
{
	struct pool *pool = &stream->owner->trace.set->pool;

	return pool_find_name(pool, text, KTAPE_OVNI_MAX_TEXT, pool->size < MAX_METADATA_MEMORY / 2) ?:
		       "";
}

static void read_identity(void *data, const struct json_value *json)
{
	struct reader *reader = data;
	struct ovni_stream *stream = reader->stream;

	if (json_is(json, JSON_INTEGER, "version")) {
		reader->version = json->integer;
	} else if (json_is(json, JSON_INTEGER, "ovni/tid")) {
		stream->stream.tid = json->integer & INT32_MAX;
	} else if (json_is(json, JSON_INTEGER, "ovni/pid")) {
		stream->stream.pid = json->integer & INT32_MAX;
	} else if (json_is(json, JSON_STRING, "ovni/loom")) {
		reader->loom = keep_text(stream, json->string);
	} else if (json_is(json, json->kind, "ovni/finished")) {
		stream->is_finished = json->kind == JSON_INTEGER && json->integer == 1;
		stream->finished_at[0] = json->start;
		stream->finished_at[1] = json->end;
	} else if (json_is(json, JSON_OBJECT, "ovni") && !stream->finished_at[0]) {
		stream->finished_at[0] = json->start + 1;
		stream->finished_at[1] = json->start + 1;
	}
}

static void read_mark(struct ovni_stream *stream, const struct json_value *json)
{
	const uint32_t type = strtoul(json->keys[2], NULL, 10);
	const uintptr_t text = (uintptr_t)keep_text(stream, json->string);

	if (json->depth == 5)
		agree(stream, json, OVNI_LABEL, type, strtoll(json->keys[4], NULL, 10), text);
	else
		agree(stream, json, strcmp(json->keys[3], "title") ? OVNI_KIND : OVNI_TITLE, type,
		      0, text);
}

static void read_shared(void *data, const struct json_value *json)
{
	struct reader *reader = data;
	struct ovni_stream *stream = reader->stream;
	const uint32_t loom = stream->stream.host->index;
	const int32_t pid = stream->stream.pid;

	if (json_is(json, JSON_INTEGER, "ovni/loom_cpus/*/index"))
		reader->cpu_index = json->integer;
	else if (json_is(json, JSON_INTEGER, "ovni/loom_cpus/*/phyid"))
		reader->cpu = json->integer;
	else if (json_is(json, JSON_OBJECT, "ovni/loom_cpus/*"))
		agree(stream, json, OVNI_PHYSICAL_CPU, loom, reader->cpu_index, reader->cpu);
	else if (json_is(json, JSON_INTEGER, "ovni/app_id"))
		agree(stream, json, OVNI_APP, loom, pid, json->integer);
	else if (json_is(json, JSON_INTEGER, "ovni/rank"))
		agree(stream, json, OVNI_RANK, loom, pid, json->integer);
	else if (json_is(json, JSON_INTEGER, "ovni/nranks"))
		agree(stream, json, OVNI_NR_RANKS, loom, pid, json->integer);
	else if (json_is(json, JSON_STRING, "ovni/mark/*/title") ||
		 json_is(json, JSON_STRING, "ovni/mark/*/chan_type") ||
		 json_is(json, JSON_STRING, "ovni/mark/*/labels/*"))
		read_mark(stream, json);
}

/* Where the metadata is of no use, the usual names of the folders tell as much. */
static void guess_identity(struct reader *reader, const char *dir)
{
	const char *loom = strstr(dir, "loom."), *process = strstr(dir, "/proc.");
	const char *thread = strstr(dir, "/thread.");
	struct stream *stream = &reader->stream->stream;

	if (loom && process > loom)
		reader->loom = pool_find_name(&reader->stream->owner->trace.set->pool,
					      loom + strlen("loom."),
					      process - loom - strlen("loom."), true);
	if (process)
		stream->pid = strtoul(process + strlen("/proc."), NULL, 10) & INT32_MAX;
	if (thread)
		stream->tid = strtoul(thread + strlen("/thread."), NULL, 10) & INT32_MAX;
}

static uintptr_t parent_of(struct trace_set *set, const char *dir)
{
	return (uintptr_t)pool_find_name(&set->pool, dir, basename(dir) - dir, true);
}

static void add_stream(struct ovni_trace *ovni, const char *dir)
{
	static const struct clock nanoseconds = { .frequency = NSEC_PER_SEC };
	struct trace_set *set = ovni->trace.set;
	struct ovni_stream *stream = pool_alloc(&set->pool, sizeof(*stream));
	const char *name = dir + strlen(ovni->trace.path);
	struct reader reader = { .stream = stream };

	stream->owner = ovni;
	stream->json_path = set_join(set, dir, "stream.json");
	stream->thread.cpu = KTAPE_OVNI_VIRTUAL_CPU;
	stream->stream = (struct stream){ .ops = &ovni_stream_ops,
					  .channel = ovni->channel,
					  .clock = &nanoseconds,
					  .name = *name ? name + (*name == '/') : ".",
					  .is_per_thread = true,
					  .cpu = NO_ID,
					  .tid = NO_ID,
					  .pid = NO_ID };
	window_turn(&stream->window, set, set_join(set, dir, "stream.obs"), 0);
	stream->has_json = json_walk(set, stream->json_path, read_identity, &reader);
	if (!stream->has_json)
		guess_identity(&reader, dir);
	else if (reader.version != METADATA_VERSION)
		set_problem(set, stream->json_path, "offset", 0,
			    "its version is %" PRId64 ", and ktape reads %d", reader.version,
			    METADATA_VERSION);
	if (reader.loom) {
		stream->stream.host = set_get_host(set, reader.loom, "");
		ovni_set_thing(ovni, OVNI_LOOM, stream->stream.pid, 0, stream->stream.host);
		ovni_set_thing(ovni, OVNI_LOOM, stream->stream.pid, parent_of(set, dir),
			       stream->stream.host);
	}
	trace_add_stream(&ovni->trace, &stream->stream);
	((struct fact *)table_get(&ovni->folders, (uintptr_t)dir, 0))->value = (uintptr_t)stream;
}

/* Only one of a process's streams need name its loom. Equal pids are told apart by their folders. */
static void finish_stream(struct ovni_trace *ovni, struct ovni_stream *stream, const char *dir)
{
	struct trace_set *set = ovni->trace.set;
	struct stream *own = &stream->stream;

	own->host = own->host ?: ovni_thing(ovni, OVNI_LOOM, own->pid, parent_of(set, dir));
	own->host = own->host ?: ovni_thing(ovni, OVNI_LOOM, own->pid, 0);
	own->host = own->host ?: set_get_host(set, "", "");
	ovni_set_thing(ovni, OVNI_THREAD, own->host->index, own->tid, stream);
	if (stream->has_json)
		json_walk(set, stream->json_path, read_shared,
			  &(struct reader){ .stream = stream });
}

static void read_summary(void *data, const struct json_value *json)
{
	if (json_is(json, JSON_INTEGER, "unserved_threads"))
		((struct trace *)data)->nr_unserved += json->integer;
}

static bool search(struct ovni_trace *ovni, const char *dir, unsigned int depth)
{
	struct folder folder = folder_read(dir);
	struct trace_set *set = ovni->trace.set;
	bool has_room = true;

	for (int i = 0; i < folder.count && has_room; i++) {
		const char *name = folder.entries[i]->d_name;

		if (!strcmp(name, "stream.json") ||
		    (!set->follows && !strcmp(name, "stream.obs"))) {
			has_room = trace_has_room(&ovni->trace);
			if (has_room && !table_find(&ovni->folders, (uintptr_t)dir, 0))
				add_stream(ovni, dir);
		} else if (!depth && !set->follows && !fnmatch("ovni.*.json", name, 0)) {
			json_walk(set, set_join(set, dir, name), read_summary, &ovni->trace);
		} else if (depth < MAX_TREE_DEPTH && is_subdirectory(dir, folder.entries[i]) &&
			   fnmatch("snapshot-[0-9]*", name, 0)) {
			const char *below = set_join(set, dir, name);

			if (!table_find(&ovni->folders, (uintptr_t)below, 0))
				has_room = search(ovni, below, depth + 1);
		}
	}
	folder_free(&folder);
	return has_room;
}

static void ovni_refresh(struct trace *trace)
{
	struct ovni_trace *ovni = container_of(trace, struct ovni_trace, trace);
	const size_t nr_known = ovni->folders.count;

	search(ovni, trace->path, 0);
	for (size_t i = 0; i < ovni->folders.count; i++) {
		const struct fact *folder = table_at(&ovni->folders, i);
		struct ovni_stream *stream = (void *)(uintptr_t)folder->value;
		const char *dir = (const char *)(uintptr_t)folder->key.a;
		int64_t size = 0;

		if (i >= nr_known)
			finish_stream(ovni, stream, dir);
		if (!trace->set->follows || has_entry(dir, "stream.obs"))
			size = file_size(trace->set, stream->window.path);
		stream->stream.size = size < 0 ? 0 : size;
		stream->window.file_size = stream->stream.size;
	}
}

static void ovni_close(struct trace *trace)
{
	struct ovni_trace *ovni = container_of(trace, struct ovni_trace, trace);

	table_clear(&ovni->facts);
	table_clear(&ovni->classes);
	table_clear(&ovni->folders);
}

void ovni_add(struct trace_set *set, const char *dir)
{
	static const struct trace_ops ops = { FORMAT_OVNI, "ovni", ovni_refresh, ovni_close };
	struct ovni_trace *ovni = pool_alloc(&set->pool, sizeof(*ovni));

	ovni->channel = set_add_channel(set, "ovni");
	ovni->facts = TABLE_OF(struct fact);
	ovni->folders = TABLE_OF(struct fact);
	set_add_trace(set, &ovni->trace, &ops, dir);
	ovni_refresh(&ovni->trace);
}
