// SPDX-License-Identifier: GPL-2.0-or-later
/* The set of traces, and what their readers add to it. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/escape.h"
#include "trace/driver.h"

void set_add_trace(struct trace_set *set, struct trace *trace, const struct trace_ops *ops,
		   const char *path)
{
	trace->ops = ops;
	trace->set = set;
	trace->path = pool_name(&set->pool, path);
	set->traces = grow(set->traces, set->nr_traces, sizeof(trace));
	set->traces[set->nr_traces++] = trace;
	if (!set->values)
		set->values = or_exit(malloc(MAX_EVENT_VALUES * sizeof(*set->values)));
}

bool trace_has_room(struct trace *trace)
{
	if (trace->set->nr_streams < MAX_STREAMS && trace->set->pool.size < MAX_METADATA_MEMORY)
		return true;
	set_problem(trace->set, trace->path, NULL, 0,
		    "too many streams to read at once; name some of its folders or files");
	return false;
}

void trace_add_stream(struct trace *trace, struct stream *stream)
{
	struct trace_set *set = trace->set;

	stream->trace = trace;
	stream->index = set->nr_streams;
	set->streams = grow(set->streams, set->nr_streams, sizeof(stream));
	set->streams[set->nr_streams++] = stream;
}

struct channel *set_add_channel(struct trace_set *set, const char *name)
{
	struct channel *channel = pool_alloc(&set->pool, sizeof(*channel));

	channel->name = pool_name(&set->pool, name);
	channel->index = set->nr_channels++;
	return channel;
}

struct event_class *set_add_class(struct trace_set *set, struct channel *channel, const char *name,
				  const struct type *payload)
{
	struct event_class *class = pool_alloc(&set->pool, sizeof(*class));

	*class = (struct event_class){ .name = pool_name(&set->pool, name),
				       .channel = channel,
				       .payload = payload,
				       .index = set->nr_classes };
	channel->has_switches |= !strcmp(name, "sched_switch");
	channel->has_state_dump |= !strcmp(name, "lttng_statedump_process_state");
	set->classes = grow(set->classes, set->nr_classes, sizeof(class));
	set->classes[set->nr_classes++] = class;
	return class;
}

const struct host *set_get_host(struct trace_set *set, const char *name, const char *boot)
{
	const struct host wanted = { pool_name(&set->pool, name), pool_name(&set->pool, boot),
				     set->nr_hosts };

	for (size_t i = set->nr_hosts; i--;) {
		const struct host *host = set->hosts[i];

		if (host->name == wanted.name &&
		    (host->boot == wanted.boot || !*boot || !*host->boot))
			return host;
	}
	set->hosts = grow(set->hosts, set->nr_hosts, sizeof(*set->hosts));
	set->hosts[set->nr_hosts] = pool_copy(&set->pool, &wanted, sizeof(wanted));
	return set->hosts[set->nr_hosts++];
}

void set_place_clock(const struct trace_set *set, struct clock *clock, __int128_t wall,
		     __int128_t monotonic)
{
	clock->wall_origin = MAX(MIN(wall, TIME_MAX), TIME_MIN);
	clock->monotonic_origin = MAX(MIN(monotonic, TIME_MAX), TIME_MIN);
	clock->origin = set->is_monotonic ? clock->monotonic_origin : clock->wall_origin;
}

char *join_path(const char *dir, const char *name)
{
	return format_text("%s%s%s", dir, *dir && dir[strlen(dir) - 1] != '/' ? "/" : "", name);
}

const char *set_join(struct trace_set *set, const char *dir, const char *name)
{
	char *path = join_path(dir, name);
	const char *kept = pool_name(&set->pool, path);

	free(path);
	return kept;
}

void set_problem(struct trace_set *set, const char *path, const char *unit, uint64_t position,
		 const char *format, ...)
{
	char text[512], *safe_path, *safe_text;
	va_list args;

	if (set->is_peeking)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	safe_path = escape_text(path);
	safe_text = escape_text(text);
	if (unit)
		problem(&set->problems, "%s: %s %" PRIu64 ": %s", safe_path, unit, position,
			safe_text);
	else
		problem(&set->problems, "%s: %s", safe_path, safe_text);
	free(safe_path);
	free(safe_text);
}

const struct setting *trace_setting(const struct trace *trace, const char *key)
{
	for (size_t i = 0; i < trace->nr_settings; i++) {
		if (!strcmp(trace->settings[i].key, key))
			return &trace->settings[i];
	}
	return NULL;
}

uint64_t trace_set_size(const struct trace_set *set)
{
	uint64_t size = 0;

	for_each_trace_stream(stream, set)
		size += stream->is_left_out ? 0 : stream->size;
	return size;
}

void trace_set_refresh(struct trace_set *set)
{
	for (size_t i = 0; i < set->nr_traces; i++) {
		if (set->traces[i]->ops->refresh)
			set->traces[i]->ops->refresh(set->traces[i]);
	}
}

void trace_set_close(struct trace_set *set)
{
	for_each_trace_stream(stream, set)
		stream->ops->close(stream);
	for (size_t i = 0; i < set->nr_traces; i++) {
		free(set->traces[i]->settings);
		set->traces[i]->ops->close(set->traces[i]);
	}
	free(set->traces);
	free(set->streams);
	free(set->classes);
	free(set->hosts);
	free(set->values);
	problems_free(&set->problems);
	pool_free(&set->pool);
}
