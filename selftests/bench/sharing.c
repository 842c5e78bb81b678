// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A QEMU plugin that watches all accesses by the guest's modules, from one "hint #9" to the next.
 * It then prints how many cache lines they wrote, and how many of those another CPU touched too.
 * Stacks are left out, since a task takes its own along when it moves to another CPU.
 */
#include <stdio.h>

#include <qemu-plugin.h>

#define HINT_9 0xd503213fU
#define LINE_SIZE 64
#define STACK_SIZE 16384
#define IS_BASED_ON_SP(opcode) (((opcode) >> 5 & 31) == 31)

/* Where Linux 6.1 puts its modules with nokaslr. */
#define MODULES_START 0xffff800000000000ULL
#define MODULES_END 0xffff800008000000ULL

/* A line's value has a bit for each CPU that has touched it, and this one. */
#define IS_WRITTEN (1U << 31)

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

static GMutex lock;
static GHashTable *lines; /* NULL outside the hints */
static GHashTable *stacks;

static void on_access(unsigned int cpu, qemu_plugin_meminfo_t info, uint64_t address,
		      void *is_on_stack)
{
	void *line = GSIZE_TO_POINTER(address / LINE_SIZE);
	const unsigned int bits = 1U << cpu | (qemu_plugin_mem_is_store(info) ? IS_WRITTEN : 0);

	g_mutex_lock(&lock);
	if (lines && is_on_stack)
		g_hash_table_add(stacks, GSIZE_TO_POINTER(address / STACK_SIZE));
	else if (lines)
		g_hash_table_insert(
			lines, line,
			GUINT_TO_POINTER(GPOINTER_TO_UINT(g_hash_table_lookup(lines, line)) |
					 bits));
	g_mutex_unlock(&lock);
}

static void report(void)
{
	unsigned int nr_written = 0, nr_shared = 0, writers = 0;
	GHashTableIter iterator;
	void *line, *value;

	g_hash_table_iter_init(&iterator, lines);
	while (g_hash_table_iter_next(&iterator, &line, &value)) {
		const unsigned int cpus = GPOINTER_TO_UINT(value) & ~IS_WRITTEN;

		if (!(GPOINTER_TO_UINT(value) & IS_WRITTEN) ||
		    g_hash_table_contains(stacks, GSIZE_TO_POINTER(GPOINTER_TO_SIZE(line) *
								   LINE_SIZE / STACK_SIZE)))
			continue;
		nr_written++;
		nr_shared += __builtin_popcount(cpus) > 1;
		writers |= cpus;
	}
	fprintf(stderr, "sharing: %d %u %u\n", __builtin_popcount(writers), nr_written, nr_shared);
}

static void on_hint(unsigned int cpu, void *unused)
{
	g_mutex_lock(&lock);
	if (lines) {
		report();
		g_hash_table_destroy(lines);
		g_hash_table_destroy(stacks);
		lines = NULL;
	} else {
		lines = g_hash_table_new(NULL, NULL);
		stacks = g_hash_table_new(NULL, NULL);
	}
	g_mutex_unlock(&lock);
}

static void on_translation(qemu_plugin_id_t id, struct qemu_plugin_tb *block)
{
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		struct qemu_plugin_insn *instruction = qemu_plugin_tb_get_insn(block, i);
		const uint64_t address = qemu_plugin_insn_vaddr(instruction);
		uint32_t opcode = 0;

		qemu_plugin_insn_data(instruction, &opcode, sizeof(opcode));
		if (opcode == HINT_9)
			qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_hint,
							       QEMU_PLUGIN_CB_NO_REGS, NULL);
		else if (address >= MODULES_START && address < MODULES_END)
			qemu_plugin_register_vcpu_mem_cb(instruction, on_access,
							 QEMU_PLUGIN_CB_NO_REGS, QEMU_PLUGIN_MEM_RW,
							 GINT_TO_POINTER(IS_BASED_ON_SP(opcode)));
	}
}

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t *info, int argc,
					   char **argv)
{
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
	return 0;
}
