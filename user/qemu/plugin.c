// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A TCG plugin for QEMU that writes xtrace. While it waits for a hint, only the blocks that have
 * one get callbacks. When a capture begins, QEMU drops its translations, and all the new ones get
 * them, until the guest has run for a while with no capture.
 */
#include <stdlib.h>
#include <unistd.h>

#include <qemu-plugin.h>

#include "base/message.h"
#include "qemu/calls.h"
#include "qemu/rules.h"
#include "qemu/settings.h"

#define IDLE_INSTRUCTIONS (1U << 24)
#define STOPPING_US 100000

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

static qemu_plugin_id_t plugin;
static _Atomic bool watches_all;
static bool is_translating_again;

/*
 * The number that QEMU 10.0 gives a callback can be that of the CPU which translated the code. So
 * a CPU is known by its thread.
 */
static __thread struct recorder *recorder __attribute__((tls_model("initial-exec")));

static void attach(qemu_plugin_id_t id);

/*
 * QEMU does this when the caller's block has ended. If another CPU has asked first, that must get
 * as far as stopping this one.
 */
static void translate_again(void)
{
	if (__atomic_exchange_n(&is_translating_again, true, __ATOMIC_SEQ_CST))
		usleep(STOPPING_US);
	else
		qemu_plugin_reset(plugin, attach);
}

/* Returns true if @insn is a hint that is not recorded. */
__attribute__((noinline)) static bool consult_rules(union instruction insn)
{
	const bool has_changed = rules_apply(recorder - recorders, insn) && is_hint(insn);

	if (recorder->stream && !watches_all)
		translate_again();
	return has_changed;
}

__attribute__((flatten)) static void on_instruction(unsigned int cpu, void *pointer)
{
	const union instruction insn = { .pointer = pointer };
	bool is_skipped = false;

	if (!recorder->stream && !recorder->needs_rules && !insn.is_turning_point) {
		if (!(++recorder->nr_idle % IDLE_INSTRUCTIONS) && watches_all &&
		    !rules_are_capturing())
			translate_again();
		return;
	}
	own_lock_enter(&recorder->lock);
	recorder_arrive(recorder, insn);
	if (unlikely(recorder->needs_rules || is_hint(insn))) {
		own_lock_leave(&recorder->lock);
		is_skipped = consult_rules(insn);
		own_lock_enter(&recorder->lock);
		recorder->nr_idle = 0;
	}
	if (!is_skipped)
		recorder_begin(recorder, insn);
	own_lock_leave(&recorder->lock);
	if (likely(!insn.is_turning_point))
		return;
	if (insn.kind == A64_SVC)
		recorder->is_exiting = call_is_exit();
	else if (!is_hint(insn))
		recorder->needs_rules = true;
}

__attribute__((flatten)) static void on_access(unsigned int cpu, qemu_plugin_meminfo_t info,
					       uint64_t address, void *unused)
{
	qemu_plugin_mem_value value;

	if (!recorder->stream)
		return;
	value = qemu_plugin_mem_get_value(info);
	own_lock_enter(&recorder->lock);
	recorder_access(recorder, qemu_plugin_mem_is_store(info), address, &value.data,
			1U << qemu_plugin_mem_size_shift(info));
	own_lock_leave(&recorder->lock);
}

__attribute__((cold, noinline)) static void miss(uint32_t count)
{
	own_lock_enter(&recorder->lock);
	recorder_miss(recorder, count);
	own_lock_leave(&recorder->lock);
}

/* A CPU that was not stopped in time must not lose instructions silently. */
static void on_unwatched_block(unsigned int cpu, void *count)
{
	if (unlikely(rules_are_capturing()) && recorder->stream)
		miss((uintptr_t)count);
}

static uint32_t opcode_of(const struct qemu_plugin_insn *insn)
{
	uint32_t opcode = 0;

	qemu_plugin_insn_data(insn, &opcode, sizeof(opcode));
	return opcode;
}

static bool has_hint(const struct qemu_plugin_tb *block)
{
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		const uint32_t opcode = opcode_of(qemu_plugin_tb_get_insn(block, i));

		if (opcode == KTAPE_HINT_9 || opcode == KTAPE_HINT_13)
			return true;
	}
	return false;
}

static void watch(const struct qemu_plugin_tb *block)
{
	const enum level level = instruction_level(qemu_plugin_tb_vaddr(block));

	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		struct qemu_plugin_insn *own = qemu_plugin_tb_get_insn(block, i);
		union instruction insn =
			instruction_classify(opcode_of(own), qemu_plugin_insn_vaddr(own), level);

		insn.is_first = !i;
		qemu_plugin_register_vcpu_insn_exec_cb(own, on_instruction, QEMU_PLUGIN_CB_R_REGS,
						       insn.pointer);
		if (is_access(insn) && insn.cut != CUT_UNWATCHED)
			qemu_plugin_register_vcpu_mem_cb(own, on_access, QEMU_PLUGIN_CB_NO_REGS,
							 QEMU_PLUGIN_MEM_RW, NULL);
	}
}

static void on_translation(qemu_plugin_id_t id, struct qemu_plugin_tb *block)
{
	if (watches_all || rules_are_capturing() || has_hint(block))
		watch(block);
	else
		qemu_plugin_register_vcpu_tb_exec_cb(block, on_unwatched_block,
						     QEMU_PLUGIN_CB_NO_REGS,
						     (void *)qemu_plugin_tb_n_insns(block));
}

static void on_new_cpu(qemu_plugin_id_t id, unsigned int cpu)
{
	if (recorder)
		say("the plugin cannot tell CPUs apart that share a thread; use -accel tcg,thread=multi without -icount, or -smp 1");
	if (recorder || rules_add_cpu(cpu))
		_Exit(EXIT_FAILURE);
	recorder = &recorders[cpu];
}

static void on_end(qemu_plugin_id_t id, void *unused)
{
	rules_close();
}

/* No CPU is running, and there are no translations. */
static void attach(qemu_plugin_id_t id)
{
	watches_all = rules_are_capturing();
	is_translating_again = false;
	rules_set_watched(watches_all);
	qemu_plugin_register_vcpu_init_cb(id, on_new_cpu);
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
	qemu_plugin_register_atexit_cb(id, on_end, NULL);
}

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t *info, int argc,
					   char **argv)
{
	say_as("ktape");
	if (!info->system_emulation || strcmp(info->target_name, "aarch64") != 0)
		return fail("the plugin is for qemu-system-aarch64");
	if (settings_parse(argc, argv) || own_locks_prepare() || rules_open(info->system.max_vcpus))
		return -1;
	plugin = id;
	attach(id);
	return 0;
}
