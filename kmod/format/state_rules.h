/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The state rules in each trace's metadata. The analyzer applies them to LTTng's traces too. */
#ifndef KTAPE_STATE_RULES_H
#define KTAPE_STATE_RULES_H

/* Documentation/ctf.rst gives the grammar. */
static const char *const ktape_state_rules[] = {
	"sched_switch: cpu[cpu]/thread = next_tid",
	"sched_switch: thread[prev_tid]/state = prev_state",
	"sched_switch: thread[prev_tid]/name = prev_comm",
	"sched_switch: thread[next_tid]/state = 'running'",
	"sched_switch: thread[next_tid]/name = next_comm",
	"sched_switch: thread[next_tid]/prio = next_prio",
	"sched_switch: thread[next_tid]/cpu = cpu",
	"sched_wakeup: thread[tid]/state = 0",
	"sched_wakeup: thread[tid]/cpu = target_cpu",
	"sched_wakeup_new: thread[tid]/state = 0",
	"sched_wakeup_new: thread[tid]/cpu = target_cpu",
	"sched_migrate_task: thread[tid]/cpu = dest_cpu",
	"sched_pi_setprio: thread[tid]/prio = newprio",
	"sched_process_fork: thread[child_tid]/name = child_comm",
	"sched_process_fork: thread[child_tid]/process = child_pid",
	"sched_process_fork: thread[child_tid]/parent = parent_pid",
	"sched_process_exec: thread[tid]/program = filename",
	"sched_process_free: thread[tid] = none",
	"irq_handler_entry: cpu[cpu]/irq = irq",
	"irq_handler_entry: irq[irq]/name = name",
	"irq_handler_exit: cpu[cpu]/irq = none",
	"softirq_entry: cpu[cpu]/softirq = vec",
	"softirq_exit: cpu[cpu]/softirq = none",
	"sys_*: thread[cpu[cpu]/thread]/syscall = event",
	"compat_sys_*: thread[cpu[cpu]/thread]/syscall = event",
	"exit_syscall_*: thread[cpu[cpu]/thread]/syscall = none",
	"lttng_statedump_process_state: thread[tid]/name = name",
	"lttng_statedump_process_state: thread[tid]/process = pid",
	"lttng_statedump_process_state: thread[tid]/parent = ppid",
	"lttng_statedump_process_state: thread[tid]/prio = prio",
	"statedump_memory_map: process[pid]/map[start] = path",
	"statedump_interrupt: irq[irq]/name = name",
	"statedump_cpu: cpu[id]/online = online",
};

#endif /* KTAPE_STATE_RULES_H */
