// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The BPF peer: the fields that the other tracers record, written to a BPF ring buffer.
 * BTF-typed raw tracepoints are the cheapest way for BPF to reach them. A program's name starts
 * with its workload's, which is how bpf_record.c selects it.
 */
#include <asm/unistd.h>
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#define COMM_BYTES 16

/* libbpf finds the real offsets in the running kernel's BTF. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct pt_regs {
	int syscallno;
};

struct task_struct {
	int pid;
	int prio;
	char comm[COMM_BYTES];
};
#pragma clang attribute pop

enum event_type {
	EVENT_ENTRY,
	EVENT_EXIT,
	EVENT_SWITCH,
};

struct header {
	__u64 time_ns;
	__u32 type;
	__u32 detail; /* the system call's number, or the state of the task that leaves */
};

struct exit_event {
	struct header header;
	__s64 ret;
};

struct task {
	__u64 comm[COMM_BYTES / sizeof(__u64)];
	__s32 tid;
	__s32 prio;
};

struct switch_event {
	struct header header;
	struct task prev;
	struct task next;
};

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 64 << 20);
} ring SEC(".maps");

__u64 nr_lost;

char LICENSE[] SEC("license") = "GPL";

static __always_inline void *reserve(__u64 size_bytes, enum event_type type, __u32 detail)
{
	struct header *header = bpf_ringbuf_reserve(&ring, size_bytes, 0);

	if (!header) {
		__sync_fetch_and_add(&nr_lost, 1);
		return NULL;
	}
	header->time_ns = bpf_ktime_get_ns();
	header->type = type;
	header->detail = detail;
	return header;
}

static __always_inline void describe(struct task *to, const struct task_struct *task)
{
	const __u64 *comm = (const __u64 *)task->comm;

	to->comm[0] = comm[0];
	to->comm[1] = comm[1];
	to->tid = task->pid;
	to->prio = task->prio;
}

SEC("tp_btf/sys_enter")
int BPF_PROG(getppid_entry, struct pt_regs *regs, long nr)
{
	struct header *event;

	if (nr != __NR_getppid)
		return 0;
	event = reserve(sizeof(*event), EVENT_ENTRY, __NR_getppid);
	if (event)
		bpf_ringbuf_submit(event, 0);
	return 0;
}

SEC("tp_btf/sys_exit")
int BPF_PROG(getppid_exit, struct pt_regs *regs, long ret)
{
	struct exit_event *event;

	if (regs->syscallno != __NR_getppid)
		return 0;
	event = reserve(sizeof(*event), EVENT_EXIT, __NR_getppid);
	if (!event)
		return 0;
	event->ret = ret;
	bpf_ringbuf_submit(event, 0);
	return 0;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(sched_switch, int preempt, struct task_struct *prev, struct task_struct *next,
	     unsigned int prev_state)
{
	struct switch_event *event = reserve(sizeof(*event), EVENT_SWITCH, prev_state);

	if (!event)
		return 0;
	describe(&event->prev, prev);
	describe(&event->next, next);
	bpf_ringbuf_submit(event, 0);
	return 0;
}
