// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * QEMU joins the registers of a pair and splits a vector as it finds best, so its bytes are
 * cut again. It also stores in a CAS that fails, and loads in an exclusive store.
 */
#include "arm64/items.h"
#include "qemu/accesses.h"

#define WORD_SCALE 3

enum {
	LOADED,
	STORED
};

static void begin_speculative(struct accesses *self, uint32_t opcode)
{
	const struct a64_lengths lengths = { guest_read(GUEST_VG) * sizeof(uint64_t),
					     A64_MIN_VECTOR };
	struct a64_regs regs = {};

	guest_read_general(&regs);
	a64_sve_decode(&self->speculative, opcode, &regs, lengths);
	if (self->speculative.shape == A64_GATHER)
		guest_read_bytes(GUEST_Z0 + self->speculative.offsets, self->outcome.offsets,
				 A64_MAX_VECTOR);
}

static void begin_tagging_pair(struct accesses *self, uint32_t opcode)
{
	struct a64_regs regs = {};
	struct a64_insn insn;

	guest_read_general(&regs);
	a64_decode(&insn, opcode, &regs, 0);
	a64_get_stored(self->bytes[STORED], &insn, &regs);
	self->addresses[0] = insn.address;
	self->sizes[STORED] = a64_access_size(&insn);
}

static uint8_t *put_speculative(uint8_t *to, struct accesses *self)
{
	const struct a64_sve_insn *insn = &self->speculative;
	struct a64_sve_outcome *outcome = &self->outcome;

	guest_read_bytes(GUEST_Z0 + insn->reg, outcome->z[insn->reg], sizeof(*outcome->z));
	guest_read_bytes(GUEST_P0 + insn->predicate, outcome->p[insn->predicate],
			 sizeof(*outcome->p));
	guest_read_bytes(GUEST_P0 + A64_FFR, outcome->p[A64_FFR], sizeof(*outcome->p));
	return a64_sve_put_items(to, insn, outcome);
}

void accesses_begin(struct accesses *self, union instruction insn)
{
	self->sizes[LOADED] = 0;
	self->sizes[STORED] = 0;
	if (insn.cut == CUT_UNWATCHED)
		(insn.kind == A64_SCALABLE ? begin_speculative : begin_tagging_pair)(self,
										     insn.opcode);
	for (unsigned int i = 0; insn.kind >= A64_ATOMIC && i < insn.count; i++)
		self->operands[i] = guest_read_data(RS(insn.opcode) + i);
}

static bool has_whole_row(const struct accesses *self, union instruction insn)
{
	return self->sizes[insn.kind >= A64_STORE ? STORED : LOADED] == (unsigned int)insn.count
										<< insn.scale;
}

bool accesses_add(struct accesses *self, union instruction insn, bool is_store, uint64_t address,
		  const void *value, unsigned int size)
{
	const uint32_t offset = self->sizes[is_store];

	if (offset + size > MAX_MOVED)
		return false;
	if (!offset || (insn.cut == CUT_ELEMENTS && !(offset & ((1U << insn.scale) - 1))))
		self->addresses[offset >> insn.scale] = address;
	memcpy(self->bytes[is_store] + offset, value, A64_MAX_ACCESS);
	self->sizes[is_store] += size;
	return insn.cut == CUT_ROW && insn.kind != A64_STORE_EXCLUSIVE && has_whole_row(self, insn);
}

bool accesses_are_short(const struct accesses *self, union instruction insn)
{
	return insn.cut == CUT_ROW && insn.kind != A64_STORE_EXCLUSIVE &&
	       !has_whole_row(self, insn);
}

static uint8_t *put_pieces(uint8_t *to, const struct accesses *self, union instruction insn,
			   int direction)
{
	const enum ktape_xtrace_token token =
		direction == STORED ? KTAPE_XTRACE_STORE : KTAPE_XTRACE_LOAD;
	const uint32_t size = self->sizes[direction];

	for (uint32_t offset = 0, scale = insn.scale; offset < size; offset += 1U << scale) {
		const uint64_t address = insn.cut == CUT_ELEMENTS ?
						 self->addresses[offset >> scale] :
						 self->addresses[0] + offset;

		if (insn.cut == CUT_WHOLE)
			scale = 31 - __builtin_clz(size - offset);
		/* Most items are of this size, and a constant spares them a call of memcpy(). */
		if (scale == WORD_SCALE)
			to = ktape_xtrace_put_access(to, token, address, WORD_SCALE,
						     self->bytes[direction] + offset);
		else
			to = ktape_xtrace_put_access(to, token, address, scale,
						     self->bytes[direction] + offset);
	}
	return to;
}

static bool has_matched(const struct accesses *self, union instruction insn)
{
	for (unsigned int i = 0; i < insn.count; i++) {
		if (memcmp(&self->operands[i], self->bytes[LOADED] + (i << insn.scale),
			   1U << insn.scale))
			return false;
	}
	return true;
}

/* Where its CPUs have a thread each, QEMU reports an atomic's operand as what it has stored. */
static void mend_atomic(struct accesses *self, union instruction insn)
{
	const struct a64_insn atomic = { .atomic = FIELD(insn.opcode, 15, 12),
					 .scale = insn.scale };
	const uint64_t operand = atomic.atomic == A64_CLR ? ~self->operands[0] : self->operands[0];
	uint64_t value = 0;

	if (memcmp(&operand, self->bytes[STORED], 1U << insn.scale))
		return;
	memcpy(&value, self->bytes[LOADED], 1U << insn.scale);
	value = a64_atomic_result(&atomic, value, self->operands[0]);
	memcpy(self->bytes[STORED], &value, sizeof(value));
}

static uint8_t *put_exclusive(uint8_t *to, const struct accesses *self, union instruction insn)
{
	const unsigned int reg = RS(insn.opcode);
	const uint64_t status = reg == A64_ZR ? !self->sizes[STORED] : guest_read_data(reg);

	to = ktape_xtrace_put_value(to, KTAPE_XTRACE_STXR, status);
	return status ? to : put_pieces(to, self, insn, STORED);
}

uint8_t *accesses_put(uint8_t *to, struct accesses *self, union instruction insn)
{
	if (insn.cut == CUT_UNWATCHED && insn.kind == A64_SCALABLE)
		return put_speculative(to, self);
	if (insn.kind == A64_STORE_EXCLUSIVE)
		return put_exclusive(to, self, insn);
	if (insn.kind == A64_ATOMIC)
		mend_atomic(self, insn);
	to = put_pieces(to, self, insn, LOADED);
	return insn.kind == A64_CAS && !has_matched(self, insn) ?
		       to :
		       put_pieces(to, self, insn, STORED);
}
