/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Both may sleep. @mark is the class user:mark. */
#ifndef KTAPE_LANE_USER_H
#define KTAPE_LANE_USER_H

#include <ktape/ovni_uapi.h>

#include "source/class.h"

void ktape_lanes_mark(const struct ktape_class *mark, const char *text);
int ktape_lanes_request(const struct ktape_class *mark, const struct ktape_ovni_request *request);

#endif /* KTAPE_LANE_USER_H */
