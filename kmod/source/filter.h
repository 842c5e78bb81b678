/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_FILTER_H
#define KTAPE_FILTER_H

#include "format/field.h"
#include "ring/channel.h"

/* A BPF program and the names of its operands. */
struct ktape_filter;

struct bpf_insn;

/* An operand that is an int or a long, in the record or in the current task. */
struct ktape_load {
	u64 mask; /* for the value, once it is extended as if it had a sign */
	u64 truth; /* the bit that says it is negative, or 0 if it cannot be */
	u32 offset;
	bool is_of_task;
	bool is_wide;
};

/* A filter as it applies to one class. It must not outlive either. */
struct ktape_binding {
	unsigned int (*run)(const void *context, const struct bpf_insn *instructions);
	const struct bpf_insn *instructions;
	u64 present;
	const struct ktape_load *end; /* of the loads; NULL unless every operand is one */
	struct ktape_load loads[KTAPE_MAX_INTEGER_OPERANDS];
};

struct ktape_filter *ktape_filter_create(int fd, const struct ktape_operand __user *operands,
					 u32 nr_operands);
void ktape_filter_free(struct ktape_filter *filter);

struct ktape_binding *ktape_filter_bind(const struct ktape_filter *filter,
					const struct ktape_fields *fields,
					struct ktape_stream __percpu *streams);
void ktape_binding_free_later(struct ktape_binding *binding);
bool ktape_binding_accepts_slowly(const struct ktape_binding *binding,
				  struct ktape_source_record record);

/* Any context, NMI included, with preemption off. */
static __always_inline bool ktape_binding_accepts(const struct ktape_binding *binding,
						  struct ktape_source_record record)
{
	u64 words[1 + KTAPE_MAX_INTEGER_OPERANDS] KTAPE_UNINITIALIZED;
	const struct ktape_load *load = binding->loads;
	const struct ktape_load *end = binding->end;
	u64 first = binding->present;
	u64 *word = words;

	if (unlikely(!end))
		return ktape_binding_accepts_slowly(binding, record);
	do {
		const void *at = (load->is_of_task ? current : record.data) + load->offset;
		const s64 value = load->is_wide ? get_unaligned((const s64 *)at) :
						  get_unaligned((const s32 *)at);

		*++word = value & load->mask;
		first |= value >> 63 & load->truth;
	} while (++load < end);
	words[0] = first;
	return binding->run(words, binding->instructions);
}

#endif /* KTAPE_FILTER_H */
