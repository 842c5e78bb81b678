// SPDX-License-Identifier: GPL-2.0-or-later
/* The records of ChampSim's inc/trace_instruction.h. Its inc/instruction.h reads the registers. */
#include <assert.h>

#include "analysis/export.h"
#include "analysis/op.h"
#include "read/xtrace_reader.h"

#define NR_DESTINATIONS 2
#define NR_SOURCES 4
#define LINE_SIZE 64
#define BATCH_SIZE 1024
/* No instruction has such an address, so the record of a base update can be told by it. */
#define UPDATE_OFFSET 2

enum {
	CHAMPSIM_SP = 6,
	CHAMPSIM_FLAGS = 25,
	CHAMPSIM_IP = 26,
	CHAMPSIM_X0 = 32,
	CHAMPSIM_ZR = 63, /* never written; a branch on it must still read a register */
	CHAMPSIM_V0 = 64,
};

struct champsim_record {
	uint64_t ip;
	uint8_t is_branch;
	uint8_t branch_taken;
	uint8_t destination_registers[NR_DESTINATIONS];
	uint8_t source_registers[NR_SOURCES];
	uint64_t destination_memory[NR_DESTINATIONS];
	uint64_t source_memory[NR_SOURCES];
};

static_assert(sizeof(struct champsim_record) == 64);

struct writer {
	FILE *to;
	struct export_totals totals;
	size_t count;
	struct champsim_record batch[BATCH_SIZE];
};

/* The newest record stays in the batch, so that the next instruction can say where it went. */
static struct champsim_record *add_record(struct writer *writer, uint64_t ip)
{
	if (writer->count == BATCH_SIZE) {
		fwrite(writer->batch, sizeof(writer->batch), 1, writer->to);
		writer->count = 0;
	}
	writer->totals.nr_records++;
	writer->batch[writer->count] = (struct champsim_record){ .ip = ip };
	return &writer->batch[writer->count++];
}

static uint8_t renumber(unsigned int reg)
{
	if (reg >= REG_V0)
		return CHAMPSIM_V0 + reg - REG_V0;
	if (reg == REG_SP || reg == REG_NZCV)
		return reg == REG_SP ? CHAMPSIM_SP : CHAMPSIM_FLAGS;
	return reg == REG_ZR ? CHAMPSIM_ZR : CHAMPSIM_X0 + reg;
}

static void set_registers(uint8_t *to, unsigned int room, const struct op_registers *registers)
{
	for (unsigned int i = 0; i < room && i < registers->count; i++)
		to[i] = renumber(registers->list[i]);
}

static void set_branch(struct champsim_record *out, const struct op *op)
{
	uint8_t *source = out->source_registers;

	out->is_branch = true;
	out->branch_taken = op->flow != FLOW_CONDITIONAL;
	out->destination_registers[0] = CHAMPSIM_IP;
	if (op->flow == FLOW_CALL || op->flow == FLOW_INDIRECT_CALL || op->flow == FLOW_RETURN) {
		out->destination_registers[1] = CHAMPSIM_SP;
		*source++ = CHAMPSIM_SP;
	}
	if (op->flow == FLOW_CALL || op->flow == FLOW_INDIRECT_CALL || op->flow == FLOW_CONDITIONAL)
		*source++ = CHAMPSIM_IP;
	if (op->flow == FLOW_INDIRECT_JUMP || op->flow == FLOW_INDIRECT_CALL)
		*source = renumber(reg_x(RN(op->opcode)));
	else if (op->flow == FLOW_CONDITIONAL)
		*source = renumber(op->sources.count ? op->sources.list[0] : REG_ZR);
}

static bool is_access(const uint8_t *item, bool is_store)
{
	return is_store ? xtrace_is_store(item) || *item == KTAPE_XTRACE_DC : xtrace_is_load(item);
}

/* Keeps the first address in each aligned @unit. Returns false if there is no room for all. */
static bool set_addresses(uint64_t *to, unsigned int room, const struct xtrace_record *record,
			  bool is_store, uint64_t unit)
{
	unsigned int count = 0, i;

	for_each_xtrace_item(item, record) {
		if (!is_access(item, is_store))
			continue;
		for (i = 0; i < count && (to[i] ^ xtrace_address(item)) >= unit; i++)
			;
		if (i == room)
			return false;
		if (i == count)
			to[count++] = xtrace_address(item);
	}
	while (count < room)
		to[count++] = 0;
	return true;
}

static void set_memory(uint64_t *to, unsigned int room, const struct xtrace_record *record,
		       bool is_store)
{
	if (!set_addresses(to, room, record, is_store, 1))
		set_addresses(to, room, record, is_store, LINE_SIZE);
}

/* ChampSim makes every result of a load wait for memory, so the new base needs its own record. */
static void add_base_update(struct writer *writer, struct champsim_record *access,
			    const struct op *op)
{
	struct champsim_record *update;

	if (op->class != CLASS_LOAD && op->results.count < NR_DESTINATIONS) {
		access->destination_registers[op->results.count] = renumber(op->base);
		if (op->index != REG_ZR && op->sources.count < NR_SOURCES)
			access->source_registers[op->sources.count] = renumber(op->index);
		return;
	}
	update = add_record(writer, access->ip + UPDATE_OFFSET);
	update->destination_registers[0] = renumber(op->base);
	update->source_registers[0] = renumber(op->base);
	if (op->index != REG_ZR)
		update->source_registers[1] = renumber(op->index);
}

/* Returns its record if it is a conditional branch. */
static struct champsim_record *add_instruction(struct writer *writer,
					       const struct xtrace_record *record)
{
	struct champsim_record *out = add_record(writer, record->pc);
	const struct op *op = op_lookup(record->opcode);

	writer->totals.nr_instructions++;
	if (op_is_branch(op)) {
		set_branch(out, op);
		return op->flow == FLOW_CONDITIONAL ? out : NULL;
	}
	set_registers(out->destination_registers, NR_DESTINATIONS, &op->results);
	set_registers(out->source_registers, NR_SOURCES, &op->sources);
	if (op->access) {
		set_memory(out->source_memory, NR_SOURCES, record, false);
		set_memory(out->destination_memory, NR_DESTINATIONS, record, true);
	}
	if (op->updates_base)
		add_base_update(writer, out, op);
	return NULL;
}

struct export_totals export_champsim(const struct xtrace_stream *stream,
				     const struct export_options *options, FILE *to)
{
	struct champsim_record *undecided = NULL;
	struct writer writer = { .to = to };
	struct xtrace_reader reader;
	uint64_t target = 0;

	xtrace_reader_open(&reader, stream);
	while (!ferror_unlocked(to) && xtrace_read(&reader)) {
		const struct xtrace_record *record = &reader.record;

		if (!xtrace_is_executed(record) ||
		    (options->pid && reader.task.pid != options->pid))
			continue;
		if (undecided)
			undecided->branch_taken =
				record->pc == target && target != undecided->ip + OP_SIZE;
		undecided = add_instruction(&writer, record);
		if (undecided)
			target = record->pc + op_lookup(record->opcode)->offset;
	}
	xtrace_reader_close(&reader);
	fwrite(writer.batch, sizeof(writer.batch[0]), writer.count, to);
	return writer.totals;
}
