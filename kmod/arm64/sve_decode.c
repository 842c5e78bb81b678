// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The loads and stores of SVE up to SVE2.1 and of SME up to SME2. Functions
 * return false for the gaps between them, which a later extension may fill.
 */
#include "arm64/sve_decode.h"

#define MSZ(op) FIELD(op, 24, 23)
#define OPC(op) FIELD(op, 22, 21)
#define FORM(op) FIELD(op, 15, 13)

#define WORD 2
#define DOUBLEWORD 3
#define QUADWORD 4

#define FIRST_SLICE_REG 12
#define FIRST_COUNTER 8

/* An instruction on its way from an opcode to @insn. */
struct decoding {
	struct a64_sve_insn *insn;
	u32 op;
	const struct a64_regs *regs;
	struct a64_lengths lengths;
};

static bool set_elements(struct decoding *d, unsigned int memory_scale, unsigned int element_scale)
{
	d->insn->memory_scale = memory_scale;
	d->insn->element_scale = element_scale;
	d->insn->nr_elements = d->lengths.z >> element_scale;
	return memory_scale <= element_scale;
}

/* The loads that extend the sign have the codes that would otherwise narrow, inverted. */
static bool set_dtype(struct decoding *d, unsigned int high, unsigned int low)
{
	return high <= low ? set_elements(d, high, low) : set_elements(d, 3 - high, 3 - low);
}

static bool set_structures(struct decoding *d, unsigned int scale, unsigned int nr_regs)
{
	d->insn->nr_regs = nr_regs;
	return set_elements(d, scale, scale);
}

static bool set_quadword_structures(struct decoding *d, unsigned int num)
{
	return num && set_structures(d, QUADWORD, num + 1);
}

/* LD1RQ and LD1RO fill the start of the register as LD1 would, and then repeat that. */
static bool set_replicated(struct decoding *d)
{
	set_elements(d, MSZ(d->op), MSZ(d->op));
	d->insn->nr_elements = 16 << FLAG(d->op, 21) >> MSZ(d->op);
	return !FLAG(d->op, 22);
}

static bool set_truncated(struct decoding *d)
{
	const unsigned int msz = MSZ(d->op), size = OPC(d->op);
	const bool is_quadword = (msz == WORD && size == 0) || (msz == DOUBLEWORD && size == 2);

	return set_elements(d, msz, is_quadword ? QUADWORD : size);
}

static bool add_index(struct decoding *d)
{
	d->insn->address += a64_read(d->regs, RM(d->op)) << d->insn->memory_scale;
	return true;
}

/* The immediate counts in units of all that the instruction can move. */
static bool add_immediate(struct decoding *d)
{
	struct a64_sve_insn *insn = d->insn;

	insn->address += SIGNED_FIELD(d->op, 19, 16) *
			 (insn->nr_elements * insn->nr_regs << insn->memory_scale);
	return true;
}

static bool set_whole(struct decoding *d, enum a64_sve_shape shape, unsigned int size, s64 index)
{
	d->insn->shape = shape;
	d->insn->nr_elements = size;
	d->insn->address += index * size;
	return true;
}

/* LDR and STR of Z and of P. */
static bool decode_whole(struct decoding *d)
{
	const s64 index = sign_extend64(FIELD(d->op, 21, 16) << 3 | FIELD(d->op, 12, 10), 8);

	if (FLAG(d->op, 14))
		return set_whole(d, A64_WHOLE_Z, d->lengths.z, index);
	return !FLAG(d->op, 4) && set_whole(d, A64_WHOLE_P, d->lengths.z / 8, index);
}

static bool decode_broadcast(struct decoding *d)
{
	d->insn->shape = A64_BROADCAST;
	set_dtype(d, MSZ(d->op), FIELD(d->op, 14, 13));
	d->insn->address += FIELD(d->op, 21, 16) << d->insn->memory_scale;
	return true;
}

static bool decode_contiguous_load(struct decoding *d)
{
	const unsigned int msz = MSZ(d->op), opc = OPC(d->op);
	const bool bit20 = FLAG(d->op, 20);

	switch (FORM(d->op)) {
	case 0:
		return set_replicated(d) && add_index(d);
	case 1:
		if (!bit20)
			return set_replicated(d) && add_immediate(d);
		return !opc && msz >= WORD && set_elements(d, msz, QUADWORD) && add_immediate(d);
	case 2:
	case 3:
		d->insn->is_speculative = FLAG(d->op, 13);
		return set_dtype(d, msz, opc) && add_index(d);
	case 4:
		if (opc == 1)
			return set_quadword_structures(d, msz) && add_index(d);
		return !opc && msz >= WORD && set_elements(d, msz, QUADWORD) && add_index(d);
	case 5:
		d->insn->is_speculative = bit20;
		return set_dtype(d, msz, opc) && add_immediate(d);
	case 6:
		return set_structures(d, msz, opc + 1) && add_index(d);
	default:
		if (!bit20)
			return set_structures(d, msz, opc + 1) && add_immediate(d);
		return !opc && set_quadword_structures(d, msz) && add_immediate(d);
	}
}

/* A scalar base, and offsets in Zm. */
static bool set_offsets(struct decoding *d, enum a64_sve_extend extend)
{
	struct a64_sve_insn *insn = d->insn;
	const bool is_scaled = FLAG(d->op, 21);

	insn->shape = A64_GATHER;
	insn->offsets = RM(d->op);
	insn->extend = extend;
	insn->shift = is_scaled ? insn->memory_scale : 0;
	return !is_scaled || insn->memory_scale;
}

/* Bases in Zn, and one offset. */
static bool set_bases(struct decoding *d, u64 offset)
{
	struct a64_sve_insn *insn = d->insn;

	insn->shape = A64_GATHER;
	insn->offsets = RN(d->op);
	insn->extend = insn->element_scale == WORD ? A64_UXTW : A64_UXTX;
	insn->address = offset;
	return true;
}

static bool set_bases_and_register(struct decoding *d)
{
	return set_bases(d, a64_read(d->regs, RM(d->op)));
}

static bool set_bases_and_immediate(struct decoding *d)
{
	return set_bases(d, FIELD(d->op, 20, 16) << d->insn->memory_scale);
}

static bool decode_gather(struct decoding *d)
{
	const u32 op = d->op;
	const bool is_wide = FLAG(op, 30);

	if (IS(op, 0xffe0e000, 0xc400a000)) /* LD1Q */
		return set_elements(d, QUADWORD, QUADWORD) && set_bases_and_register(d);
	if (!set_elements(d, MSZ(op), is_wide ? DOUBLEWORD : WORD))
		return false;
	if (FLAG(op, 15) && !OPC(op)) /* LDNT1 */
		return !FLAG(op, is_wide ? 13 : 14) && set_bases_and_register(d);

	d->insn->is_speculative = FLAG(op, 13);
	if (!FLAG(op, 15))
		return set_offsets(d, FLAG(op, 22) ? A64_SXTW : A64_UXTW);
	return FLAG(op, 22) ? set_offsets(d, A64_UXTX) : set_bases_and_immediate(d);
}

static bool decode_store(struct decoding *d)
{
	const u32 op = d->op;
	const unsigned int msz = MSZ(op), opc = OPC(op);

	switch (FORM(op)) {
	case 0:
		if (FLAG(op, 24) || !set_quadword_structures(d, FIELD(op, 23, 22)))
			return false;
		return FLAG(op, 21) ? add_index(d) : !FLAG(op, 20) && add_immediate(d);
	case 1:
		if (opc == 1 && !msz) /* ST1Q */
			return set_elements(d, QUADWORD, QUADWORD) && set_bases_and_register(d);
		return !FLAG(op, 21) && set_elements(d, msz, opc ? WORD : DOUBLEWORD) &&
		       set_bases_and_register(d);
	case 2:
		return set_truncated(d) && add_index(d);
	case 3:
		return set_structures(d, msz, opc + 1) && add_index(d);
	case 4:
	case 6:
		return set_elements(d, msz, FLAG(op, 22) ? WORD : DOUBLEWORD) &&
		       set_offsets(d, FLAG(op, 14) ? A64_SXTW : A64_UXTW);
	case 5:
		return set_elements(d, msz, opc == 3 ? WORD : DOUBLEWORD) &&
		       (FLAG(op, 22) ? set_bases_and_immediate(d) : set_offsets(d, A64_UXTX));
	default:
		return (FLAG(op, 20) ? set_structures(d, msz, opc + 1) : set_truncated(d)) &&
		       add_immediate(d);
	}
}

/* Two or four registers, which are consecutive or spread over half of the 32. */
static bool decode_group(struct decoding *d)
{
	struct a64_sve_insn *insn = d->insn;
	const u32 op = d->op;
	unsigned int non_temporal = 1, reserved = 2;

	insn->shape = A64_GROUP;
	insn->predicate += FIRST_COUNTER;
	set_structures(d, FIELD(op, 14, 13), 2 << FLAG(op, 15));
	if (FLAG(op, 24)) {
		insn->reg_stride = 16 / insn->nr_regs;
		non_temporal = 8;
		reserved = 4;
	}
	insn->reg &= ~non_temporal;
	if (insn->nr_regs == 4 && op & reserved)
		return false;
	return FLAG(op, 22) ? !FLAG(op, 20) && add_immediate(d) : add_index(d);
}

static u8 slice_number(const struct decoding *d, unsigned int offset)
{
	const u32 base = d->regs->x[FIRST_SLICE_REG + FIELD(d->op, 14, 13)];

	/* The streaming vector length is a power of two. */
	return (base + offset) & (d->insn->nr_elements - 1);
}

/* The wider the elements, the more tiles and the fewer slices there are to choose from. */
static bool decode_slice(struct decoding *d, unsigned int scale)
{
	struct a64_sve_insn *insn = d->insn;
	const unsigned int offset_bits = QUADWORD - scale;

	insn->shape = FLAG(d->op, 15) ? A64_VERTICAL : A64_HORIZONTAL;
	set_elements(d, scale, scale);
	insn->nr_elements = d->lengths.za >> scale;
	insn->reg = FIELD(d->op, 3, 0) >> offset_bits;
	insn->slice = slice_number(d, d->op & ((1U << offset_bits) - 1));
	return !FLAG(d->op, 4) && add_index(d);
}

static bool decode_sme(struct decoding *d)
{
	const u32 op = d->op;

	d->insn->is_load = !FLAG(op, 21);
	if (!FLAG(op, 30))
		return decode_group(d);
	if (!FLAG(op, 24))
		return decode_slice(d, FIELD(op, 23, 22));
	if (FIELD(op, 23, 22) == 3)
		return decode_slice(d, QUADWORD);
	if (IS(op, 0xffdffc1f, 0xe11f8000))
		return set_whole(d, A64_WHOLE_ZT0, A64_ZT0_SIZE, 0);
	set_whole(d, A64_WHOLE_ZA, d->lengths.za, FIELD(op, 3, 0));
	d->insn->slice = slice_number(d, FIELD(op, 3, 0));
	return IS(op, 0xffdf9c10, 0xe1000000);
}

static bool decode_sve(struct decoding *d)
{
	const u32 op = d->op;

	d->insn->is_load = !IS(op, 0xe0000000, 0xe0000000);
	if (IS(op, 0xffc0a000, 0x85800000) || IS(op, 0xffc0a000, 0xe5800000))
		return decode_whole(d);
	if (!d->insn->is_load)
		return decode_store(d);
	if (FLAG(op, 29))
		return decode_contiguous_load(d);
	return IS(op, 0xfe408000, 0x84408000) ? decode_broadcast(d) : decode_gather(d);
}

static bool is_prefetch(u32 op)
{
	return IS(op, 0xffc08010, 0x85c00000) || /* base and immediate */
	       IS(op, 0xfe60e010, 0x8400c000) || /* base and index */
	       IS(op, 0xbfa08010, 0x84200000) || /* base and 32-bit offsets */
	       IS(op, 0xffe08010, 0xc4608000) || /* base and 64-bit offsets */
	       IS(op, 0xbe60e010, 0x8400e000); /* bases and immediate */
}

/**
 * a64_sve_decode() - describe an instruction for which a64_is_sve_access() is true
 * @insn: the result, if that is A64_SCALABLE
 * @opcode: the instruction
 * @regs: the registers before it
 * @lengths: the task's vector lengths, which have no bearing on the kind
 *
 * Return: A64_SCALABLE, A64_PLAIN for a prefetch, or A64_UNKNOWN.
 */
enum a64_kind a64_sve_decode(struct a64_sve_insn *insn, u32 opcode, const struct a64_regs *regs,
			     struct a64_lengths lengths)
{
	struct decoding decoding = { insn, opcode, regs, lengths };

	*insn = (struct a64_sve_insn){
		.address = regs->x[RN(opcode)],
		.shape = A64_STRUCTURES,
		.reg = RT(opcode),
		.nr_regs = 1,
		.reg_stride = 1,
		.predicate = FIELD(opcode, 12, 10),
	};
	if (is_prefetch(opcode))
		return A64_PLAIN;
	if (FLAG(opcode, 26) ? decode_sve(&decoding) : decode_sme(&decoding))
		return A64_SCALABLE;
	return A64_UNKNOWN;
}
