// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The state dump: what a reader cannot learn from events, because it was so before
 * the session started. Whoever starts the session is the only writer of its stream.
 */
#include <linux/interrupt.h>
#include <linux/irq.h>
#include <linux/irqdesc.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "source/state.h"

/* The buffer is chosen for this many bytes for each task, map, interrupt and CPU. */
#define GUESSED_EVENT_SIZE 160
#define PACKET_SIZE max_t(u64, SZ_16K, PAGE_SIZE)
#define MIN_BUFFER_SIZE (8 * PACKET_SIZE)
#define MAX_BUFFER_SIZE SZ_512M

/* The values that Trace Compass knows. */
enum task_status {
	STATUS_WAIT_FORK = 1,
	STATUS_WAIT_CPU = 2,
	STATUS_ZOMBIE = 4,
	STATUS_WAIT = 5,
};

struct task_record {
	s32 tid, pid, ppid, vtid, vpid, status, prio;
	u32 cpu;
	char name[TASK_COMM_LEN];
};

struct map_record {
	s32 pid;
	u64 start, end, offset, inode;
	u32 device;
	char permissions[4];
	const char *path;
};

struct interrupt_record {
	u32 irq;
	u64 hwirq;
	const char *chip, *name;
};

struct cpu_record {
	u32 id;
	u8 online;
	s32 node, package, core;
};

#define NUMBER(record, member) KTAPE_INTEGER_FIELD(#member, struct record, member, 0)
#define ADDRESS(record, member) \
	KTAPE_INTEGER_FIELD(#member, struct record, member, KTAPE_FIELD_IS_HEX)
#define STRING(record, member, place) KTAPE_STRING_FIELD(#member, struct record, member, place, 0)

static const struct ktape_field task_fields[] = {
	NUMBER(task_record, tid),  NUMBER(task_record, pid),  NUMBER(task_record, ppid),
	NUMBER(task_record, vtid), NUMBER(task_record, vpid), NUMBER(task_record, status),
	NUMBER(task_record, prio), NUMBER(task_record, cpu),  STRING(task_record, name, ARRAY),
};

static const struct ktape_field map_fields[] = {
	NUMBER(map_record, pid),     ADDRESS(map_record, start),
	ADDRESS(map_record, end),    STRING(map_record, permissions, ARRAY),
	ADDRESS(map_record, offset), NUMBER(map_record, device),
	NUMBER(map_record, inode),   STRING(map_record, path, POINTER),
};

static const struct ktape_field interrupt_fields[] = {
	NUMBER(interrupt_record, irq),
	NUMBER(interrupt_record, hwirq),
	STRING(interrupt_record, chip, POINTER),
	STRING(interrupt_record, name, POINTER),
};

static const struct ktape_field cpu_fields[] = {
	NUMBER(cpu_record, id),	     NUMBER(cpu_record, online), NUMBER(cpu_record, node),
	NUMBER(cpu_record, package), NUMBER(cpu_record, core),
};

/* These are also their ids. */
enum kind {
	KIND_TASK,
	KIND_MAP,
	KIND_INTERRUPT,
	KIND_CPU,
	KIND_END,
	NR_KINDS
};

static struct ktape_class classes[NR_KINDS] = {
	/* Trace Compass looks for this name, whichever tracer wrote the trace. */
	[KIND_TASK] = { .title = "lttng_statedump_process_state",
			.fields = KTAPE_FIELDS(task_fields) },
	[KIND_MAP] = { .title = "statedump_memory_map", .fields = KTAPE_FIELDS(map_fields) },
	[KIND_INTERRUPT] = { .title = "statedump_interrupt",
			     .fields = KTAPE_FIELDS(interrupt_fields) },
	[KIND_CPU] = { .title = "statedump_cpu", .fields = KTAPE_FIELDS(cpu_fields) },
	[KIND_END] = { .title = "statedump_end" },
};

static void write_record(struct ktape_sink *sink, enum kind kind, const void *data, u32 size)
{
	const struct ktape_hook hook = { .sink = sink, .class = &classes[kind], .id = kind };

	preempt_disable();
	ktape_write_accepted(&hook, ktape_channel_next(sink->channel, NULL),
			     (struct ktape_source_record){ data, size });
	preempt_enable();
}

/* Returns a reference to the next task of @audience whose id is above *@id, or NULL. */
static struct task_struct *next_task_in(const struct ktape_audience *audience, pid_t *id)
{
	struct task_struct *task = NULL;
	struct pid *pid;

	cond_resched();
	rcu_read_lock();
	while (!task && (pid = find_ge_pid(*id + 1, &init_pid_ns))) {
		*id = pid_nr(pid);
		task = pid_task(pid, PIDTYPE_PID);
		if (task && !ktape_audience_has(audience, task))
			task = NULL;
	}
	if (task)
		get_task_struct(task);
	rcu_read_unlock();
	return task;
}

/* A task that is running counts as waiting for a CPU: the next switch says which are which. */
static enum task_status status_of(const struct task_struct *task)
{
	const unsigned int state = READ_ONCE(task->__state);

	if (READ_ONCE(task->exit_state))
		return STATUS_ZOMBIE;
	if (state & TASK_NEW)
		return STATUS_WAIT_FORK;
	return state == TASK_RUNNING ? STATUS_WAIT_CPU : STATUS_WAIT;
}

static void dump_task(struct ktape_sink *sink, struct task_struct *task)
{
	struct task_record record = {
		.tid = task->pid,
		.pid = task->tgid,
		.ppid = task_ppid_nr(task),
		.status = status_of(task),
		.prio = task->prio,
		.cpu = task_cpu(task),
	};
	struct pid_namespace *namespace;

	rcu_read_lock();
	namespace = task_active_pid_ns(task);
	if (namespace) {
		record.vtid = task_pid_nr_ns(task, namespace);
		record.vpid = task_tgid_nr_ns(task, namespace);
	}
	rcu_read_unlock();
	get_task_comm(record.name, task);
	write_record(sink, KIND_TASK, &record, sizeof(record));
}

static const char *map_name(struct vm_area_struct *vma, char *buffer)
{
	const struct mm_struct *mm = vma->vm_mm;
	const char *name = NULL;

	if (vma->vm_file) {
		name = d_path(file_user_path(vma->vm_file), buffer, PATH_MAX);
		return IS_ERR(name) ? "(too long)" : name;
	}
	if (vma->vm_ops && vma->vm_ops->name)
		name = vma->vm_ops->name(vma);
	else if (vma->vm_start < mm->brk && vma->vm_end > mm->start_brk)
		name = "[heap]";
	else if (vma->vm_start <= mm->start_stack && vma->vm_end >= mm->start_stack)
		name = "[stack]";
	return name ?: "[anon]";
}

static void dump_map(struct ktape_sink *sink, pid_t pid, struct vm_area_struct *vma, char *buffer)
{
	const struct inode *inode = vma->vm_file ? file_user_inode(vma->vm_file) : NULL;
	const struct map_record record = {
		.pid = pid,
		.start = vma->vm_start,
		.end = vma->vm_end,
		.offset = inode ? (u64)vma->vm_pgoff << PAGE_SHIFT : 0,
		.inode = inode ? inode->i_ino : 0,
		.device = inode ? new_encode_dev(inode->i_sb->s_dev) : 0,
		.permissions = { vma->vm_flags & VM_READ ? 'r' : '-',
				 vma->vm_flags & VM_WRITE ? 'w' : '-',
				 vma->vm_flags & VM_EXEC ? 'x' : '-',
				 vma->vm_flags & VM_MAYSHARE ? 's' : 'p' },
		.path = map_name(vma, buffer),
	};

	write_record(sink, KIND_MAP, &record, sizeof(record));
}

/* A process's maps go with its first thread that has not exited. */
static struct mm_struct *get_process_mm(struct task_struct *task)
{
	struct task_struct *thread, *first = NULL;

	rcu_read_lock();
	if (pid_alive(task)) {
		for_each_thread(task, thread) {
			if (READ_ONCE(thread->mm)) {
				first = thread;
				break;
			}
		}
	}
	rcu_read_unlock();
	return first == task ? get_task_mm(task) : NULL;
}

/* Any user can hold their own lock for as long as they like. */
static bool lock_maps(struct mm_struct *mm)
{
	const unsigned long deadline = jiffies + HZ;

	while (!mmap_read_trylock(mm)) {
		if (time_after(jiffies, deadline) || fatal_signal_pending(current))
			return false;
		schedule_timeout_killable(1);
	}
	return true;
}

static void dump_maps(struct ktape_sink *sink, struct task_struct *task, char *buffer)
{
	struct mm_struct *mm = get_process_mm(task);

	if (!mm)
		return;
	if (lock_maps(mm)) {
		VMA_ITERATOR(iterator, mm, 0);
		struct vm_area_struct *vma;

		for_each_vma(iterator, vma) {
			dump_map(sink, task->tgid, vma, buffer);
			cond_resched();
		}
		mmap_read_unlock(mm);
	} else {
		ktape_stream_lose(ktape_channel_next(sink->channel, NULL),
				  READ_ONCE(mm->map_count));
	}
	mmput(mm);
}

static int dump_tasks(struct ktape_sink *sink)
{
	char *buffer = kmalloc(PATH_MAX, GFP_KERNEL);
	int err = buffer ? 0 : -ENOMEM;
	struct task_struct *task;
	pid_t id = 0;

	while (!err && (task = next_task_in(sink->audience, &id))) {
		dump_task(sink, task);
		dump_maps(sink, task, buffer);
		put_task_struct(task);
		err = fatal_signal_pending(current) ? -EINTR : 0;
	}
	kfree(buffer);
	return err;
}

/* One event for each handler. RCU keeps the descriptor, and its lock the handlers. */
static void dump_interrupt(struct ktape_sink *sink, unsigned int irq)
{
	const struct irqaction *action;
	struct irq_data *data;
	struct irq_desc *desc;
	unsigned long flags;

	rcu_read_lock();
	data = irq_get_irq_data(irq);
	if (data) {
		desc = irq_data_to_desc(data);
		raw_spin_lock_irqsave(&desc->lock, flags);
		for (action = desc->action; action; action = action->next) {
			const struct interrupt_record record = {
				irq, data->hwirq, data->chip ? data->chip->name ?: "" : "",
				action->name ?: ""
			};

			write_record(sink, KIND_INTERRUPT, &record, sizeof(record));
		}
		raw_spin_unlock_irqrestore(&desc->lock, flags);
	}
	rcu_read_unlock();
}

static void dump_cpu(struct ktape_sink *sink, unsigned int cpu)
{
	const struct cpu_record record = { cpu, cpu_online(cpu), cpu_to_node(cpu),
					   topology_physical_package_id(cpu),
					   topology_core_id(cpu) };

	write_record(sink, KIND_CPU, &record, sizeof(record));
}

/* The caller holds the session's lock, and the stream is live. */
int ktape_state_dump(struct ktape_selection *selection)
{
	struct ktape_sink *sink = &selection->sink;
	struct ktape_stream *stream = ktape_channel_next(sink->channel, NULL);
	unsigned int i;
	int err;

	for_each_present_cpu(i)
		dump_cpu(sink, i);
	for (i = 0; i < irq_get_nr_irqs(); i++)
		dump_interrupt(sink, i);
	err = dump_tasks(sink);
	if (!err)
		write_record(sink, KIND_END, NULL, 0);

	mutex_lock(&stream->lock);
	ktape_stream_flush(stream);
	mutex_unlock(&stream->lock);
	return err;
}

int ktape_state_declare(struct ktape_selection *selection)
{
	enum kind kind;
	int err = 0;

	for (kind = 0; kind < NR_KINDS && !err; kind++)
		err = ktape_tsdl_add_event(selection->metadata, selection->sink.channel, kind,
					   classes[kind].title, &classes[kind].fields);
	return err;
}

/* The reader may be the very thread that starts the session, so a whole dump must fit. */
void ktape_state_choose_sizes(struct ktape_channel_attr *attr,
			      const struct ktape_audience *audience)
{
	u64 nr_events = num_present_cpus();
	struct task_struct *task;
	unsigned int irq;
	pid_t id = 0;

	attr->packet_size = attr->packet_size ?: PACKET_SIZE;
	if (attr->buffer_size)
		return;
	for (irq = 0; irq < irq_get_nr_irqs(); irq++)
		nr_events += irq_has_action(irq);
	while ((task = next_task_in(audience, &id))) {
		struct mm_struct *mm = get_process_mm(task);

		nr_events++;
		if (mm) {
			nr_events += READ_ONCE(mm->map_count);
			mmput(mm);
		}
		put_task_struct(task);
	}
	attr->buffer_size = roundup_pow_of_two(
		clamp_t(u64, nr_events * GUESSED_EVENT_SIZE, MIN_BUFFER_SIZE, MAX_BUFFER_SIZE));
	attr->buffer_size = max(attr->buffer_size, 2 * attr->packet_size);
}
