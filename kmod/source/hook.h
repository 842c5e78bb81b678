/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The life of a hook. Callers hold the catalog's lock. */
#ifndef KTAPE_HOOK_H
#define KTAPE_HOOK_H

#include "source/selection.h"

/* Ids below this are for classes that have a fixed one. */
#define KTAPE_FIRST_FREE_ID 16

struct ktape_hook *ktape_hook_find(const struct ktape_class *class,
				   const struct ktape_selection *selection);
int ktape_hook_enable(struct ktape_class *class, struct ktape_selection *selection,
		      const struct ktape_filter *filter);
void ktape_hook_disable(struct ktape_hook *hook);
int ktape_hook_run(struct ktape_hook *hook, bool run);
void ktape_hook_unlink(struct ktape_hook *hook, struct list_head *dead);
void ktape_hooks_free(struct list_head *dead);

#endif /* KTAPE_HOOK_H */
