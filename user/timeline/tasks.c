// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "base/alloc.h"
#include "timeline/tasks.h"

#define BUCKET_BITS 16
#define MAX_DEPTH 1024
#define MAX_FRAMES (1 << 20)
#define PATIENCE 64 /* tasks to look at for a dead one */

struct cpu_entry {
	struct table_key key;
	struct cpu *cpu;
};

static struct task **bucket_of(const struct tasks *tasks, const struct host *host, int32_t tid)
{
	return &tasks->buckets[((uint64_t)host->index << 32 | (uint32_t)tid) * tasks->seed >>
			       (64 - BUCKET_BITS)];
}

struct task *tasks_find(const struct tasks *tasks, const struct host *host, int32_t tid)
{
	struct task *task = tasks->buckets ? *bucket_of(tasks, host, tid) : NULL;

	while (task && (task->id.tid != tid || task->host != host))
		task = task->next;
	return task;
}

static void unlink_task(struct tasks *tasks, const struct task *task)
{
	struct task **link = bucket_of(tasks, task->host, task->id.tid);

	while (*link && *link != task)
		link = &(*link)->next;
	if (*link)
		*link = task->next;
}

static struct task *forget_one(struct tasks *tasks)
{
	struct task *task;

	for (unsigned int tries = 0;; tries++) {
		task = tasks->all[tasks->hand++ % MAX_TASKS];
		if (task->state != TASK_RUNNING && task != tasks->in_hand &&
		    (task->is_dead || tries > PATIENCE))
			break;
	}
	unlink_task(tasks, task);
	tasks->nr_frames -= task->max_depth;
	tasks->nr_forgotten++;
	free(task->frames);
	return task;
}

struct task *tasks_add(struct tasks *tasks, const struct host *host, int32_t tid)
{
	struct task *task = tasks_find(tasks, host, tid), **bucket;

	if (!tasks->buckets) {
		tasks->buckets = or_exit(calloc(1 << BUCKET_BITS, sizeof(*tasks->buckets)));
		memcpy(&tasks->seed, (const void *)getauxval(AT_RANDOM), sizeof(tasks->seed));
		tasks->seed |= 1;
	}
	if (task)
		unlink_task(tasks, task);
	if (tasks->count == MAX_TASKS) {
		task = forget_one(tasks);
	} else {
		task = or_exit(malloc(sizeof(*task)));
		tasks->all = grow(tasks->all, tasks->count, sizeof(task));
		tasks->all[tasks->count++] = task;
	}
	bucket = bucket_of(tasks, host, tid);
	*task = (struct task){ .next = *bucket, .host = host, .id = { .tid = tid, .pid = NO_ID } };
	*bucket = task;
	return task;
}

struct cpu *tasks_get_cpu(struct tasks *tasks, const struct host *host, int32_t number)
{
	struct cpu_entry *entry = table_find(&tasks->cpus, host->index, number);
	struct cpu *cpu;

	if (entry)
		return entry->cpu;
	if (number != NO_ID && (number < 0 || tasks->cpus.count >= MAX_MODEL_CPUS))
		return tasks_get_cpu(tasks, host, NO_ID);
	cpu = or_exit(malloc(sizeof(*cpu)));
	*cpu = (struct cpu){
		.host = host,
		.number = number,
		.task = &cpu->stranger,
		.known_since = TIME_MAX,
		.idle = { .host = host, .cpu = cpu },
		.stranger = { .host = host, .cpu = cpu, .id = { .tid = NO_ID, .pid = NO_ID } },
	};
	snprintf(cpu->idle.id.name, TASK_NAME_SIZE, "swapper/%d", number);
	tasks->cpus.entry_size = sizeof(*entry);
	entry = table_get(&tasks->cpus, host->index, number);
	entry->cpu = cpu;
	return cpu;
}

struct cpu *tasks_cpu_at(const struct tasks *tasks, size_t index)
{
	return ((const struct cpu_entry *)table_at(&tasks->cpus, index))->cpu;
}

struct frame *task_push(struct tasks *tasks, struct task *task)
{
	if (task->depth == task->max_depth) {
		if (task->depth == MAX_DEPTH || tasks->nr_frames == MAX_FRAMES)
			return NULL;
		task->frames = grow(task->frames, task->max_depth++, sizeof(*task->frames));
		tasks->nr_frames++;
	}
	return &task->frames[task->depth++];
}

void tasks_free(struct tasks *tasks)
{
	for (size_t i = 0; i < tasks->count; i++) {
		free(tasks->all[i]->frames);
		free(tasks->all[i]);
	}
	for (size_t i = 0; i < tasks->cpus.count; i++) {
		struct cpu *cpu = tasks_cpu_at(tasks, i);

		free(cpu->idle.frames);
		free(cpu->stranger.frames);
		free(cpu);
	}
	free(tasks->all);
	free(tasks->buckets);
	table_clear(&tasks->cpus);
}
