/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_LANE_CALL_H
#define KTAPE_LANE_CALL_H

#include "source/lanes.h"

/* One probe for both ends of a function's calls, in an XRay channel. */
struct ktape_call_probe;

struct ktape_call_probe *ktape_call_probe_create(struct ktape_lanes *lanes,
						 const struct ktape_function_attr *attr,
						 struct inode *inode);
int ktape_call_probe_attach(struct ktape_call_probe *probe, const struct ktape_hook *hook);
void ktape_call_probe_detach(struct ktape_call_probe *probe);
void ktape_call_probes_free(struct ktape_call_probe *const *probes, unsigned int count);

#endif /* KTAPE_LANE_CALL_H */
