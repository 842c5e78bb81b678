// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writes the items that follow an instruction's own. Values come from the
 * registers and not from a second look at memory, so they are what the program
 * saw even if another CPU or a device has changed the location since.
 */
#include "arm64/items.h"

/* What the general registers gave to a store or a CAS, as it lies in memory. */
void a64_get_stored(u8 *bytes, const struct a64_insn *insn, const struct a64_regs *before)
{
	unsigned int i;

	for (i = 0; i < insn->count; i++) {
		const u64 value = a64_read(before, insn->reg[i]);

		bytes = ktape_xtrace_put(bytes, &value, 1U << insn->scale);
	}
}

/* Likewise for what they received. */
void a64_get_loaded(u8 *bytes, const struct a64_insn *insn, const struct a64_outcome *outcome)
{
	const unsigned int size = 1U << insn->scale;
	unsigned int i;

	for (i = 0; i < insn->count; i++) {
		const unsigned int reg = a64_loaded_reg(insn, i);

		if (reg >= A64_ZR)
			bytes = ktape_xtrace_put(bytes, outcome->memory + i * size, size);
		else
			bytes = ktape_xtrace_put(bytes, &outcome->after->x[reg], size);
	}
}

/* A store leaves its registers as they were, so one way serves both directions. */
static void get_vectors(u8 *bytes, const struct a64_insn *insn, const u8 (*vectors)[16])
{
	const unsigned int scale = insn->bank == A64_VECTOR ? insn->scale : insn->element_scale;
	const unsigned int end = insn->lane + (1U << (insn->scale - scale));
	unsigned int lane, i;

	for (lane = insn->lane; lane < end; lane++) {
		for (i = 0; i < insn->count; i++)
			bytes = ktape_xtrace_put(bytes, &vectors[insn->reg[i]][lane << scale],
						 1U << scale);
	}
}

static u8 *put_accesses(u8 *to, enum ktape_xtrace_token token, const struct a64_insn *insn,
			const void *bytes)
{
	unsigned int offset;

	for (offset = 0; offset < a64_access_size(insn); offset += 1U << insn->scale)
		to = ktape_xtrace_put_access(to, token, insn->address + offset, insn->scale,
					     bytes + offset);
	return to;
}

/* Only the low bytes of the result count. */
u64 a64_atomic_result(const struct a64_insn *insn, u64 old, u64 operand)
{
	const unsigned int unused = 64 - (8U << insn->scale);
	const bool is_above = old << unused > operand << unused;
	const bool is_greater = (s64)(old << unused) > (s64)(operand << unused);

	switch (insn->atomic) {
	case A64_ADD:
		return old + operand;
	case A64_CLR:
		return old & ~operand;
	case A64_EOR:
		return old ^ operand;
	case A64_SET:
		return old | operand;
	case A64_SMAX:
		return is_greater ? old : operand;
	case A64_SMIN:
		return is_greater ? operand : old;
	case A64_UMAX:
		return is_above ? old : operand;
	case A64_UMIN:
		return is_above ? operand : old;
	default:
		return operand;
	}
}

static bool cas_succeeded(const struct a64_insn *insn, const struct a64_regs *before,
			  const u8 *loaded)
{
	unsigned int i;

	for (i = 0; i < insn->count; i++) {
		const u64 expected = a64_read(before, insn->rs + i);

		if (memcmp(&expected, loaded + (i << insn->scale), 1U << insn->scale))
			return false;
	}
	return true;
}

static u8 *put_general(u8 *to, const struct a64_insn *insn, const struct a64_outcome *outcome)
{
	u64 bytes[A64_MAX_ACCESS / sizeof(u64)] = {};

	if (insn->kind == A64_STORE_EXCLUSIVE) {
		const u64 status =
			insn->rs == A64_ZR ? !outcome->has_stored : outcome->after->x[insn->rs];

		to = ktape_xtrace_put_value(to, KTAPE_XTRACE_STXR, status);
		if (status)
			return to;
	} else if (insn->kind != A64_STORE) {
		a64_get_loaded((u8 *)bytes, insn, outcome);
		to = put_accesses(to, KTAPE_XTRACE_LOAD, insn, bytes);
		if (insn->kind == A64_LOAD || insn->kind == A64_LOAD_EXCLUSIVE ||
		    (insn->kind == A64_CAS && !cas_succeeded(insn, outcome->before, (u8 *)bytes)))
			return to;
	}

	if (insn->kind == A64_ATOMIC)
		bytes[0] = a64_atomic_result(insn, bytes[0], a64_read(outcome->before, insn->rs));
	else
		a64_get_stored((u8 *)bytes, insn, outcome->before);
	return put_accesses(to, KTAPE_XTRACE_STORE, insn, bytes);
}

static u8 *put_vector(u8 *to, const struct a64_insn *insn, const struct a64_outcome *outcome)
{
	u8 bytes[4 * A64_MAX_ACCESS];

	get_vectors(bytes, insn, outcome->vectors);
	return put_accesses(to, insn->kind == A64_LOAD ? KTAPE_XTRACE_LOAD : KTAPE_XTRACE_STORE,
			    insn, bytes);
}

/* An SVC's items are known before it runs, and are not written here. */
u8 *a64_put_items(u8 *to, const struct a64_insn *insn, const struct a64_outcome *outcome)
{
	const struct a64_regs *after = outcome->after;

	switch (insn->kind) {
	case A64_BRANCH_REGISTER:
		return ktape_xtrace_put_value(to, KTAPE_XTRACE_TARGET_B, after->pc);
	case A64_MRS:
		return ktape_xtrace_put_value(to, KTAPE_XTRACE_MRS, a64_read(after, insn->reg[0]));
	case A64_RNDR:
		to = ktape_xtrace_put_value(to, KTAPE_XTRACE_MRS, a64_read(after, insn->reg[0]));
		fallthrough;
	case A64_SELECT:
		return ktape_xtrace_put_value(to, KTAPE_XTRACE_FLAGS, after->pstate & A64_NZCV);
	case A64_DC_ZERO:
		return ktape_xtrace_put_value(to, KTAPE_XTRACE_DC, a64_read(after, insn->reg[0]));
	case A64_LOAD ... A64_CAS:
		return insn->bank == A64_GENERAL ? put_general(to, insn, outcome) :
						   put_vector(to, insn, outcome);
	default:
		return to;
	}
}
