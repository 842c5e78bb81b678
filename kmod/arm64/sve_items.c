// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Writes the items of an SVE or SME access. A store leaves its registers as they
 * were, and a load that extends keeps what it read in an element's low bytes, so
 * the registers afterwards give the values of both.
 */
#include "arm64/sve_items.h"

#define MAX_SCALE 8
#define COUNTER_INVERTS 0x8000

static u8 *put_item(u8 *to, const struct a64_sve_insn *insn, u64 address, unsigned int scale,
		    const u8 *value)
{
	return ktape_xtrace_put_access(to, insn->is_load ? KTAPE_XTRACE_LOAD : KTAPE_XTRACE_STORE,
				       address, scale, value);
}

/* Element number @index in memory. */
static u8 *put_contiguous(u8 *to, const struct a64_sve_insn *insn, u64 index, const u8 *value)
{
	return put_item(to, insn, insn->address + (index << insn->memory_scale), insn->memory_scale,
			value);
}

/* A predicate has a bit for each byte of a vector. */
static bool is_set(const u8 *predicate, unsigned int byte)
{
	return predicate[byte / 8] >> byte % 8 & 1;
}

/*
 * The lowest of four bits that is set gives the size of the elements that are
 * counted, and the bits above it how many are active, of up to four vectors.
 */
static bool is_counted(const u8 *predicate, unsigned int length, unsigned int byte)
{
	const unsigned int counter = predicate[1] << 8 | predicate[0];
	const unsigned int unit = counter & -counter & 0xf;
	const unsigned int limit = (counter & (8 * length - 1) & ~unit) / 2;

	return unit && !(byte & (unit - 1)) && (byte < limit) != !!(counter & COUNTER_INVERTS);
}

/* From the first element that FFR disowns, the architecture leaves the values unknown. */
static unsigned int nr_valid_elements(const struct a64_sve_insn *insn, const u8 *ffr)
{
	unsigned int i = 0;

	if (!insn->is_speculative)
		return insn->nr_elements;
	while (i < insn->nr_elements && is_set(ffr, i << insn->element_scale))
		i++;
	return i;
}

static const u8 *vector(const struct a64_sve_insn *insn, const struct a64_sve_outcome *outcome,
			unsigned int i)
{
	return outcome->z[(insn->reg + i * insn->reg_stride) % A64_NR_VECTORS];
}

static u64 gather_address(const struct a64_sve_insn *insn, const u8 *element)
{
	u64 offset = 0;

	memcpy(&offset, element, insn->extend == A64_UXTX ? sizeof(u64) : sizeof(u32));
	if (insn->extend == A64_SXTW)
		offset = sign_extend64(offset, 31);
	return insn->address + (offset << insn->shift);
}

static u8 *put_elements(u8 *to, const struct a64_sve_insn *insn,
			const struct a64_sve_outcome *outcome)
{
	const unsigned int count = nr_valid_elements(insn, outcome->p[A64_FFR]);
	unsigned int element, i;

	for (element = 0; element < count; element++) {
		const unsigned int byte = element << insn->element_scale;

		if (!is_set(outcome->p[insn->predicate], byte))
			continue;
		if (insn->shape == A64_BROADCAST)
			return put_contiguous(to, insn, 0, vector(insn, outcome, 0) + byte);
		if (insn->shape == A64_GATHER) {
			to = put_item(to, insn, gather_address(insn, outcome->offsets + byte),
				      insn->memory_scale, vector(insn, outcome, 0) + byte);
			continue;
		}
		for (i = 0; i < insn->nr_regs; i++)
			to = put_contiguous(to, insn, element * insn->nr_regs + i,
					    vector(insn, outcome, i) + byte);
	}
	return to;
}

static u8 *put_group(u8 *to, const struct a64_sve_insn *insn, const struct a64_sve_outcome *outcome)
{
	const unsigned int length = insn->nr_elements << insn->element_scale;
	unsigned int element;

	for (element = 0; element < insn->nr_regs * insn->nr_elements; element++) {
		const unsigned int byte = element << insn->element_scale;

		if (is_counted(outcome->p[insn->predicate], length, byte))
			to = put_contiguous(to, insn, element,
					    vector(insn, outcome, byte / length) + byte % length);
	}
	return to;
}

/* The tiles of one element size take turns at the rows of ZA. */
static u8 *put_slice(u8 *to, const struct a64_sve_insn *insn, const struct a64_sve_outcome *outcome)
{
	const unsigned int scale = insn->element_scale, slice = insn->slice << scale;
	const bool is_vertical = insn->shape == A64_VERTICAL;
	u8 row[A64_MAX_VECTOR];
	unsigned int element;

	if (!is_vertical)
		outcome->read_za(row, slice + insn->reg);
	for (element = 0; element < insn->nr_elements; element++) {
		const unsigned int byte = element << scale;

		if (!is_set(outcome->p[insn->predicate], byte))
			continue;
		if (is_vertical)
			outcome->read_za(row, byte + insn->reg);
		to = put_contiguous(to, insn, element, row + (is_vertical ? slice : byte));
	}
	return to;
}

/* An item for each bit that is set in the size, the largest first. */
static u8 *put_whole(u8 *to, const struct a64_sve_insn *insn, const u8 *bytes)
{
	unsigned int offset = 0;
	int scale;

	for (scale = MAX_SCALE; scale >= 0; scale--) {
		if (!(insn->nr_elements & 1U << scale))
			continue;
		to = put_item(to, insn, insn->address + offset, scale, bytes + offset);
		offset += 1U << scale;
	}
	return to;
}

static u8 *put_whole_sme(u8 *to, const struct a64_sve_insn *insn,
			 const struct a64_sve_outcome *outcome)
{
	u8 bytes[A64_MAX_VECTOR];

	if (insn->shape == A64_WHOLE_ZA)
		outcome->read_za(bytes, insn->slice);
	else
		outcome->read_zt0(bytes);
	return put_whole(to, insn, bytes);
}

u32 a64_sve_max_items_size(const struct a64_sve_insn *insn)
{
	if (insn->shape >= A64_WHOLE_Z)
		return MAX_SCALE * KTAPE_XTRACE_VALUE_SIZE + insn->nr_elements;
	return insn->nr_regs * insn->nr_elements *
	       (KTAPE_XTRACE_VALUE_SIZE + (1U << insn->memory_scale));
}

u8 *a64_sve_put_items(u8 *to, const struct a64_sve_insn *insn,
		      const struct a64_sve_outcome *outcome)
{
	switch (insn->shape) {
	case A64_GROUP:
		return put_group(to, insn, outcome);
	case A64_HORIZONTAL:
	case A64_VERTICAL:
		return put_slice(to, insn, outcome);
	case A64_WHOLE_Z:
		return put_whole(to, insn, outcome->z[insn->reg]);
	case A64_WHOLE_P:
		return put_whole(to, insn, outcome->p[insn->reg]);
	case A64_WHOLE_ZA:
	case A64_WHOLE_ZT0:
		return put_whole_sme(to, insn, outcome);
	default:
		return put_elements(to, insn, outcome);
	}
}
