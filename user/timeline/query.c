// SPDX-License-Identifier: GPL-2.0-or-later
#include <fnmatch.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/array.h"
#include "timeline/query.h"

void id_list_add(struct id_list *list, int32_t id)
{
	list->ids = grow(list->ids, list->count, sizeof(id));
	list->ids[list->count++] = id;
}

void name_list_add(struct name_list *list, const char *name, size_t length)
{
	list->names = grow(list->names, list->count, sizeof(*list->names));
	list->names[list->count++] = or_exit(strndup(name, length));
}

bool id_list_allows(const struct id_list *list, int32_t id)
{
	for (size_t i = 0; i < list->count; i++) {
		if (list->ids[i] == id)
			return true;
	}
	return !list->count;
}

static bool is_like(const char *pattern, const char *name)
{
	return !strcmp(pattern, name) || !fnmatch(pattern, name, 0);
}

static bool list_allows(const struct name_list *list, const char *name,
			bool (*matches)(const char *pattern, const char *name))
{
	for (size_t i = list->count; i--;) {
		const bool takes_away = *list->names[i] == '!';

		if (matches(list->names[i] + takes_away, name))
			return !takes_away;
	}
	return !list->count || *list->names[0] == '!';
}

bool name_list_allows(const struct name_list *list, const char *name)
{
	return list_allows(list, name, is_like);
}

/* As when recording, a system call goes by its own name too, and a group may be given. */
static bool names_event(const char *pattern, const char *name)
{
	static const char *const prefixes[] = {
		"sys_",		 "compat_sys_",		  "exit_syscall_",	 "syscall_entry_",
		"syscall_exit_", "compat_syscall_entry_", "compat_syscall_exit_"
	};
	const char *colon = strchr(pattern, ':');
	const bool wants_syscalls = !strncmp(pattern, "syscalls:", strlen("syscalls:"));

	if (is_like(pattern, name))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
			return is_like(wants_syscalls ? colon + 1 : pattern,
				       name + strlen(prefixes[i]));
	}
	if (!colon || wants_syscalls || strchr(name, ':') || !is_like(colon + 1, name))
		return false;
	/* A trace does not have the groups, but most names begin with theirs. */
	return !strpbrk(colon, "*?[") || memmem(name, strlen(name), pattern, colon - pattern);
}

bool query_allows_stream(const struct query *query, const struct stream *stream)
{
	return id_list_allows(&query->streams, stream->is_per_thread ? stream->tid : stream->cpu);
}

bool query_needs_stream(const struct query *query, const struct stream *stream)
{
	const struct channel *channel = stream->channel;

	return query_allows_stream(query, stream) &&
	       (channel->has_switches || channel->has_state_dump ||
		name_list_allows(&query->channels, channel->name));
}

bool query_allows_event(const struct query *query, const struct event_class *class)
{
	return list_allows(&query->events, class->name, names_event) &&
	       name_list_allows(&query->channels, class->channel->name);
}

bool query_allows_task(const struct query *query, const struct task *task)
{
	const struct identity *id = &task->id;

	return id_list_allows(&query->pids, id->pid == NO_ID ? id->tid : id->pid) &&
	       id_list_allows(&query->tids, id->tid) && name_list_allows(&query->comms, id->name);
}

static void free_names(struct name_list *list)
{
	while (list->count)
		free(list->names[--list->count]);
	free(list->names);
}

void query_free(struct query *query)
{
	free_names(&query->paths);
	free_names(&query->comms);
	free_names(&query->channels);
	free_names(&query->events);
	free(query->pids.ids);
	free(query->tids.ids);
	free(query->cpus.ids);
	free(query->streams.ids);
}
