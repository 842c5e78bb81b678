/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The event that says where a trigger fell. */
#ifndef KTAPE_MARK_H
#define KTAPE_MARK_H

#include "source/selection.h"

int ktape_mark_declare(struct ktape_selection *selection);
void ktape_mark_trigger(struct ktape_sink *sink, const struct ktape_trigger *trigger,
			const char *cause);

#endif /* KTAPE_MARK_H */
