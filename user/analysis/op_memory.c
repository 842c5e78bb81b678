// SPDX-License-Identifier: GPL-2.0-or-later
/* The loads and stores of general and SIMD registers. */
#include <ktape/xtrace.h>

#include "analysis/op.h"

#define SIZE(opcode) FIELD(opcode, 31, 30)
#define IS_VECTOR(opcode) FLAG(opcode, 26)
#define TAG_GRANULE_SCALE 4

static void set_shape(struct op *op, bool is_load, unsigned int scale, unsigned int count)
{
	op->class = is_load ? CLASS_LOAD : CLASS_STORE;
	op->access = is_load ? ACCESS_LOAD : ACCESS_STORE;
	op->scale = scale;
	op->count = count;
}

static void moves(struct op *op, unsigned int reg)
{
	if (op->class == CLASS_LOAD)
		op_writes(op, reg);
	else
		op_reads(op, reg);
}

/* Of Rt, or of Rt and Rt2. */
static void set_access(struct op *op, bool is_load, unsigned int scale, unsigned int count)
{
	const unsigned int fields[] = { RD(op->opcode), RA(op->opcode) };

	set_shape(op, is_load, scale, count);
	op->has_data = true;
	for (unsigned int i = 0; i < count && i < 2; i++) {
		op->data[i] = IS_VECTOR(op->opcode) ? reg_v(fields[i]) : reg_x(fields[i]);
		moves(op, op->data[i]);
	}
}

static void set_indexing(struct op *op, enum op_addressing addressing, int32_t offset)
{
	op->addressing = addressing;
	op->offset = offset;
	op->updates_base = addressing != ADDRESS_OFFSET;
}

static void decode_cas(struct op *op, uint32_t opcode, unsigned int scale, unsigned int count)
{
	set_shape(op, false, scale, count);
	op->class = CLASS_ATOMIC;
	op->access = ACCESS_CAS;
	op->has_data = true;
	op->operand = reg_x(RM(opcode));
	for (unsigned int i = 0; i < count; i++) {
		op->data[i] = reg_x(RD(opcode) | i);
		op_reads(op, reg_x(RM(opcode) | i));
		op_reads(op, op->data[i]);
		op_writes(op, reg_x(RM(opcode) | i));
	}
}

/* Load-acquire, store-release, the exclusives, and compare-and-swap. */
static void decode_ordered(struct op *op, uint32_t opcode)
{
	const bool is_load = FLAG(opcode, 22), o1 = FLAG(opcode, 21), o2 = FLAG(opcode, 23);

	op->is_ordering = true;
	if (o1 && o2)
		return decode_cas(op, opcode, SIZE(opcode), 1);
	if (o1 && SIZE(opcode) < 2)
		return decode_cas(op, opcode, 2 + SIZE(opcode), 2);
	set_access(op, is_load, SIZE(opcode), 1 + o1);
	if (o2 || is_load)
		return;
	op->access = ACCESS_STORE_EXCLUSIVE;
	op->value_token = KTAPE_XTRACE_STXR;
	op->operand = reg_x(RM(opcode));
	op_writes(op, op->operand);
}

static void decode_structures(struct op *op, uint32_t opcode)
{
	static const uint8_t counts[16] = {
		[0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2
	};
	unsigned int count = counts[FIELD(opcode, 15, 12)], scale = 3 + FLAG(opcode, 30);
	bool is_lane = false;

	if (FLAG(opcode, 24)) {
		count = (FLAG(opcode, 13) << 1 | FLAG(opcode, 21)) + 1;
		scale = FIELD(opcode, 15, 14);
		is_lane = scale != 3;
		scale = is_lane ? scale + (scale == 2 && FLAG(opcode, 10)) : FIELD(opcode, 11, 10);
	}
	if (!count)
		return;
	set_shape(op, FLAG(opcode, 22), scale, count);
	for (unsigned int i = 0; i < count; i++) {
		moves(op, reg_v(RD(opcode) + i));
		if (is_lane)
			op_reads(op, reg_v(RD(opcode) + i));
	}
	if (!FLAG(opcode, 23))
		return;
	op->index = reg_x(RM(opcode));
	set_indexing(op, ADDRESS_POST_INDEX, op->index == REG_ZR ? count << scale : 0);
}

static void decode_literal(struct op *op, uint32_t opcode)
{
	const unsigned int opc = SIZE(opcode);

	op->addressing = ADDRESS_LITERAL;
	op->offset = SIGNED_FIELD(opcode, 23, 5) * OP_SIZE;
	if (opc == 3)
		op->class = CLASS_PREFETCH;
	else
		set_access(op, true, 2 + (IS_VECTOR(opcode) ? opc : opc & 1), 1);
	op->signed_bits = opc == 2 && !IS_VECTOR(opcode) ? 64 : 0;
}

static void decode_pair(struct op *op, uint32_t opcode)
{
	static const enum op_addressing forms[] = { ADDRESS_OFFSET, ADDRESS_POST_INDEX,
						    ADDRESS_OFFSET, ADDRESS_PRE_INDEX };
	const unsigned int opc = SIZE(opcode);
	const bool is_load = FLAG(opcode, 22), is_odd = opc == 1 && !IS_VECTOR(opcode);
	const bool is_stgp = is_odd && !is_load;

	if (opc == 3)
		return;
	set_access(op, is_load, is_stgp ? 3 : 2 + (IS_VECTOR(opcode) ? opc : opc >> 1), 2);
	op->signed_bits = is_odd && is_load ? 64 : 0;
	set_indexing(op, forms[FIELD(opcode, 24, 23)],
		     SIGNED_FIELD(opcode, 21, 15) *
			     (1 << (is_stgp ? TAG_GRANULE_SCALE : op->scale)));
}

static void decode_atomic(struct op *op, uint32_t opcode)
{
	const unsigned int o3_opc = FIELD(opcode, 15, 12);

	op->is_ordering = true;
	if (IS_VECTOR(opcode) || (o3_opc > 8 && o3_opc != 12))
		return;
	set_access(op, true, SIZE(opcode), 1);
	if (o3_opc == 12) /* LDAPR */
		return;
	op->class = CLASS_ATOMIC;
	op->access = ACCESS_ATOMIC;
	op->operand = reg_x(RM(opcode));
	op_reads(op, op->operand);
}

static void decode_size_and_opc(struct op *op, uint32_t opcode)
{
	const unsigned int opc = FIELD(opcode, 23, 22);

	if (IS_VECTOR(opcode)) {
		if (opc < 2 || !SIZE(opcode))
			set_access(op, opc & 1, opc < 2 ? SIZE(opcode) : 4, 1);
	} else if (SIZE(opcode) == 3 && opc == 2) {
		op->class = CLASS_PREFETCH;
	} else {
		set_access(op, opc, SIZE(opcode), 1);
		op->signed_bits = opc == 2 ? 64 : opc == 3 ? 32 : 0;
	}
}

static void decode_single(struct op *op, uint32_t opcode)
{
	static const enum op_addressing forms[] = { ADDRESS_OFFSET, ADDRESS_POST_INDEX,
						    ADDRESS_OFFSET, ADDRESS_PRE_INDEX };
	const unsigned int form = FIELD(opcode, 11, 10);

	if (FLAG(opcode, 24)) {
		decode_size_and_opc(op, opcode);
		op->offset = FIELD(opcode, 21, 10) << op->scale;
	} else if (!FLAG(opcode, 21)) {
		decode_size_and_opc(op, opcode);
		set_indexing(op, forms[form], SIGNED_FIELD(opcode, 20, 12));
	} else if (form == 2) {
		op->addressing = ADDRESS_REGISTER;
		op->index = reg_x(RM(opcode));
		op_reads(op, op->index);
		decode_size_and_opc(op, opcode);
	} else if (form == 0) {
		decode_atomic(op, opcode);
	} else if (SIZE(opcode) == 3 && !IS_VECTOR(opcode)) { /* LDRAA and LDRAB */
		set_access(op, true, 3, 1);
		op->addressing = ADDRESS_OTHER;
		op->updates_base = FLAG(opcode, 11);
	}
}

/* Tags are not data, but STZG, STZ2G and STZGM zero the data too. */
static void decode_tags(struct op *op, uint32_t opcode)
{
	const unsigned int opc = FIELD(opcode, 23, 22), op2 = FIELD(opcode, 11, 10);
	const bool is_load = !op2 && opc & 1;

	op->class = is_load ? CLASS_LOAD : CLASS_STORE;
	op->access = (op2 ? opc & 1 : !opc) ? ACCESS_SOME : ACCESS_NONE;
	op->addressing = ADDRESS_OTHER;
	op->updates_base = op2 & 1;
	op_reads(op, op2 ? RD(opcode) : reg_x(RD(opcode)));
	if (is_load)
		op_writes(op, reg_x(RD(opcode)));
}

static void decode_copy_or_set(struct op *op, uint32_t opcode)
{
	const bool is_set = FIELD(opcode, 23, 22) == 3;
	const bool is_prologue = !(is_set ? FIELD(opcode, 15, 14) : FIELD(opcode, 23, 22));

	op->class = CLASS_COPY;
	op->sources.count = 0; /* Rn is a size, and no base. */
	op_reads(op, reg_x(RN(opcode)));
	op_reads(op, reg_x(RD(opcode)));
	op_reads(op, reg_x(RM(opcode)));
	op_writes(op, reg_x(RD(opcode)));
	op_writes(op, reg_x(RN(opcode)));
	if (!is_set)
		op_writes(op, reg_x(RM(opcode)));
	if (!is_prologue)
		return;
	op->access = ACCESS_SOME;
	op->flow = FLOW_REPEAT;
	op_writes(op, REG_NZCV);
}

void op_decode_memory(struct op *op, uint32_t opcode)
{
	if (IS(opcode, 0x3b000000, 0x18000000))
		return decode_literal(op, opcode);
	op->base = RN(opcode);
	op_reads(op, op->base);
	if (IS(opcode, 0x38000000, 0x38000000)) {
		decode_single(op, opcode);
	} else if (IS(opcode, 0x38000000, 0x28000000)) {
		decode_pair(op, opcode);
	} else if (IS(opcode, 0x3f000000, 0x08000000)) {
		decode_ordered(op, opcode);
	} else if (IS(opcode, 0xbe000000, 0x0c000000)) {
		decode_structures(op, opcode);
	} else if (IS(opcode, 0x3f200c00, 0x19000000)) { /* LDAPUR and STLUR */
		decode_size_and_opc(op, opcode);
		op->offset = SIGNED_FIELD(opcode, 20, 12);
		op->is_ordering = true;
	} else if (IS(opcode, 0xff200000, 0xd9200000)) {
		decode_tags(op, opcode);
	} else if (IS(opcode, 0xfb200c00, 0x19000400)) {
		decode_copy_or_set(op, opcode);
	}
}
