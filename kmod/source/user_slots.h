/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events that programs have declared, each in a slot. */
#ifndef KTAPE_USER_SLOTS_H
#define KTAPE_USER_SLOTS_H

#include "source/declared.h"

struct vm_area_struct;

int ktape_slots_init(void);
void ktape_slots_exit(void);

/* Returns the slot of this declaration, with a reference for the caller, or a negative errno. */
int ktape_slot_get(const struct ktape_event_attr *attr, const struct ktape_field_attr *entries,
		   bool is_privileged);
void ktape_slot_put(unsigned int number);

/* The caller holds a reference to the slot, or it is KTAPE_USER_MARK_SLOT. */
const struct ktape_declared *ktape_slot_event(unsigned int number);

int ktape_slots_map_status(struct vm_area_struct *vma);

#endif /* KTAPE_USER_SLOTS_H */
