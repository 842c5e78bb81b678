/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_STATE_H
#define KTAPE_STATE_H

#include "source/selection.h"

void ktape_state_choose_sizes(struct ktape_channel_attr *attr,
			      const struct ktape_audience *audience);
int ktape_state_declare(struct ktape_selection *selection);
int ktape_state_dump(struct ktape_selection *selection);

#endif /* KTAPE_STATE_H */
