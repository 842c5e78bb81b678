// SPDX-License-Identifier: GPL-2.0-or-later
/* A CTF trace's directory: which files make which streams. */
#include <ctype.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "trace/ctf_stream.h"

struct ctf_trace {
	struct trace trace;
	struct ctf_schema metadata;
	const char *metadata_path;
	bool has_chunks; /* its files are in those, and the latest has all the metadata */
	int64_t metadata_size;
	const char *only;
	struct table files; /* by their paths */
	struct table instances; /* by their stream classes and ids */
};

struct known {
	struct table_key key;
	struct ctf_stream *stream; /* NULL for a file that is of no use */
};

static const char *text_setting(const struct trace *trace, const char *key)
{
	const struct setting *setting = trace_setting(trace, key);

	return setting && setting->text ? setting->text : "";
}

/* From CHANNEL_CPU, or from CHANNEL_CPU_PART. */
static void name_channel(struct ctf_stream_class *class, struct trace_set *set, const char *file,
			 const struct ctf_packet *packet)
{
	const char *last = strrchr(file, '_'), *end = file + strlen(file);

	if (last && isdigit((unsigned char)last[1])) {
		const char *before = memrchr(file, '_', last - file);
		char *after;

		end = last;
		if (before && isdigit((unsigned char)before[1]) && packet_has(packet, PACKET_CPU) &&
		    strtoull(before + 1, &after, 10) == packet->fields[PACKET_CPU] && after == last)
			end = before;
	}
	class->channel->name = pool_find_name(&set->pool, file, end - file, true);
	class->is_named = true;
}

static struct ctf_stream *add_stream(struct ctf_trace *ctf, const char *name,
				     const struct ctf_packet *packet)
{
	struct trace *trace = &ctf->trace;
	struct ctf_stream *stream = pool_alloc(&trace->set->pool, sizeof(*stream));
	struct ctf_stream_class *class = packet->class;
	const bool has_cpu =
		packet_has(packet, PACKET_CPU) && packet->fields[PACKET_CPU] <= INT32_MAX;

	if (!class->is_named)
		name_channel(class, trace->set, name, packet);
	stream->metadata = &ctf->metadata;
	stream->class = class;
	stream->sure_offset = UINT64_MAX;
	stream->instance = packet->fields[PACKET_INSTANCE];
	stream->stream = (struct stream){
		.ops = &ctf_stream_ops,
		.channel = class->channel,
		.host = set_get_host(trace->set, text_setting(trace, "hostname"),
				     text_setting(trace, "boot_id")),
		.clock = class->clock,
		.name = pool_name(&trace->set->pool, name),
		.packet_context = class->packet_context,
		.context = class->context,
		.cpu = has_cpu ? (int32_t)packet->fields[PACKET_CPU] : NO_ID,
		.tid = NO_ID,
		.pid = NO_ID,
	};
	trace_add_stream(trace, &stream->stream);
	return stream;
}

static struct ctf_stream *get_stream(struct ctf_trace *ctf, const char *name,
				     const struct ctf_packet *packet)
{
	struct known *known;

	if (ctf->metadata.fields[PACKET_INSTANCE] < 0 || !packet_has(packet, PACKET_BEGIN))
		return add_stream(ctf, name, packet);
	known = table_get(&ctf->instances, packet->class->id, packet->fields[PACKET_INSTANCE]);
	if (!known->stream)
		known->stream = add_stream(ctf, name, packet);
	return known->stream;
}

/* A file that comes while the stream is being read can only go after those that have been. */
static void insert_file(struct ctf_stream *stream, const struct ctf_file *file)
{
	const size_t first = stream->window.path ? stream->file + 1 : 0;
	size_t at = stream->nr_files;

	stream->files = grow(stream->files, stream->nr_files++, sizeof(*file));
	for (; at > first && stream->files[at - 1].first_tick > file->first_tick; at--)
		stream->files[at] = stream->files[at - 1];
	stream->files[at] = *file;
	stream->stream.size += file->size;
}

static void update_size(struct ctf_stream *stream, const char *path, uint64_t size)
{
	for (size_t i = stream->nr_files; i--;) {
		if (stream->files[i].path == path && size > stream->files[i].size) {
			stream->stream.size += size - stream->files[i].size;
			stream->files[i].size = size;
		}
		if (stream->files[i].path == path)
			return;
	}
}

/* Returns false if no more can be taken. */
static bool add_file(struct ctf_trace *ctf, const char *dir, const char *name,
		     struct ctf_packet *packet)
{
	struct trace_set *set = ctf->trace.set;
	const char *path = set_join(set, dir, name);
	const struct known *known = table_find(&ctf->files, (uintptr_t)path, 0);
	const int64_t size = known && !known->stream ? 0 : file_size(set, path);
	struct ctf_stream *stream = NULL;
	struct file_window window = {};

	if (known && size > 0)
		update_size(known->stream, path, size);
	if (known || !size)
		return true;
	if (!trace_has_room(&ctf->trace))
		return false;
	window_turn(&window, set, path, size < 0 ? 0 : size);
	if (size > 0 && !ctf_packet_read(&ctf->metadata, &window, 0, packet)) {
		const char *fault = packet->fault;

		if (packet->is_cut && set->follows)
			return true;
		/* If there is a later packet, its stream will report this. */
		if (!ctf_packet_find(&ctf->metadata, &window, 1, size, packet)) {
			window_problem(&window, 0, "%s", fault);
			window.file_size = 0;
		}
		window_release(&window);
	}
	if (size > 0 && window.file_size) {
		stream = get_stream(ctf, name, packet);
		insert_file(stream, &(struct ctf_file){ path, size, packet->fields[PACKET_BEGIN] });
	}
	((struct known *)table_get(&ctf->files, (uintptr_t)path, 0))->stream = stream;
	return true;
}

static void read_metadata(struct ctf_trace *ctf)
{
	const int64_t size = file_size(ctf->trace.set, ctf->metadata_path);

	if (size >= 0 && size != ctf->metadata_size)
		ctf_schema_read(&ctf->metadata, ctf->metadata_path);
	ctf->metadata_size = size;
}

/* An event is declared before its packet is written, so the metadata is read last too. */
static void read_folder(struct ctf_trace *ctf, const char *dir)
{
	struct folder folder = folder_read(dir);
	struct ctf_packet packet;

	read_metadata(ctf);
	for (int i = 0; i < folder.count; i++) {
		const char *name = folder.entries[i]->d_name;

		if (!strcmp(name, "metadata") || is_subdirectory(dir, folder.entries[i]) ||
		    (ctf->only && strcmp(name, ctf->only)))
			continue;
		if (!add_file(ctf, dir, name, &packet))
			break;
	}
	folder_free(&folder);
	read_metadata(ctf);
}

/* Those before the latest that has been seen are finished, and may be gone. */
static void read_chunks(struct ctf_trace *ctf)
{
	struct trace *trace = &ctf->trace;
	struct folder folder = folder_read(trace->path);

	for (int i = 0; i < folder.count; i++) {
		const char *dir = set_join(trace->set, trace->path, folder.entries[i]->d_name);
		const char *path = set_join(trace->set, dir, "metadata");

		if (!is_ctf_chunk(trace->path, folder.entries[i]->d_name) ||
		    strverscmp(path, ctf->metadata_path) < 0)
			continue;
		ctf->metadata_path = path;
		read_folder(ctf, dir);
	}
	folder_free(&folder);
}

static void ctf_refresh(struct trace *trace)
{
	struct ctf_trace *ctf = container_of(trace, struct ctf_trace, trace);

	if (ctf->has_chunks)
		read_chunks(ctf);
	else
		read_folder(ctf, trace->path);
}

static void ctf_close(struct trace *trace)
{
	struct ctf_trace *ctf = container_of(trace, struct ctf_trace, trace);

	ctf_schema_free(&ctf->metadata);
	table_clear(&ctf->files);
	table_clear(&ctf->instances);
}

static void add_trace(struct trace_set *set, const char *dir, const char *first, const char *only)
{
	static const struct trace_ops ops = { FORMAT_CTF, "CTF", ctf_refresh, ctf_close };
	struct ctf_trace *ctf = pool_alloc(&set->pool, sizeof(*ctf));

	ctf->trace.set = set;
	ctf->metadata.trace = &ctf->trace;
	ctf->metadata_path = set_join(set, first, "metadata");
	ctf->has_chunks = first != dir;
	ctf->metadata_size = -1;
	ctf->only = only;
	ctf->files = TABLE_OF(struct known);
	ctf->instances = TABLE_OF(struct known);
	read_metadata(ctf);
	if (!ctf->metadata.has_trace) {
		free(ctf->trace.settings);
		ctf_close(&ctf->trace);
		return;
	}
	set_add_trace(set, &ctf->trace, &ops, dir);
	ctf_refresh(&ctf->trace);
}

void ctf_add(struct trace_set *set, const char *dir, const char *only)
{
	add_trace(set, dir, dir, only);
}

void ctf_add_chunks(struct trace_set *set, const char *dir, const char *first)
{
	add_trace(set, dir, set_join(set, dir, first), NULL);
}
