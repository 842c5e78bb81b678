/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_FILTER_H
#define KTAPE_FILTER_H

#include "format/field.h"
#include "ring/channel.h"

/* A BPF program and the names of its operands. */
struct ktape_filter;

/* A filter as it applies to one class. It must not outlive either. */
struct ktape_binding;

struct ktape_filter *ktape_filter_create(int fd, const struct ktape_operand __user *operands,
					 u32 nr_operands);
void ktape_filter_free(struct ktape_filter *filter);

struct ktape_binding *ktape_filter_bind(const struct ktape_filter *filter,
					const struct ktape_fields *fields,
					struct ktape_stream __percpu *streams);
void ktape_binding_free_later(struct ktape_binding *binding);
bool ktape_binding_accepts(const struct ktape_binding *binding, struct ktape_source_record record);

#endif /* KTAPE_FILTER_H */
