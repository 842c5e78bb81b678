/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The class of an event that a module or a program has declared. */
#ifndef KTAPE_DECLARED_H
#define KTAPE_DECLARED_H

#include <ktape/event_uapi.h>

#include "source/class.h"

/**
 * struct ktape_declared - a declared event
 * @class: complete, but for its group and name
 * @status: the owner's byte, which is kept nonzero while a hook is attached
 * @nr_attached: how many hooks are
 * @record_size: the bytes of its record
 * @memory: the bytes that all of this takes
 * @labels: what its fields' labels point into
 * @title: "provider:name"
 * @attr: the declaration
 * @entries: and its table, which holds the names of the fields and labels
 */
struct ktape_declared {
	struct ktape_class class;
	u8 *status;
	unsigned int nr_attached;
	u32 record_size;
	size_t memory;
	struct ktape_label *labels;
	char title[KTAPE_PROVIDER_SIZE + KTAPE_NAME_SIZE];
	struct ktape_event_attr attr;
	struct ktape_field_attr entries[];
};

/* Copies and checks a declaration whose table is at @entries. Returns an ERR_PTR() if it is bad. */
struct ktape_declared *ktape_declared_create(const struct ktape_event_attr *attr,
					     const struct ktape_field_attr *entries);
bool ktape_provider_is_reserved(const char *provider);
void ktape_declared_free(struct ktape_declared *declared);
bool ktape_declared_equal(const struct ktape_declared *a, const struct ktape_declared *b);

#endif /* KTAPE_DECLARED_H */
