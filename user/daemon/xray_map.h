/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_XRAY_MAP_H
#define KTAPE_XRAY_MAP_H

#include "daemon/output.h"

#define XRAY_MAP "map.elf"

/* The first name is that of id 1. Returns -1 after saying what went wrong. */
int xray_map_write(const struct output *output, const char *const *names, uint32_t count);

#endif /* KTAPE_XRAY_MAP_H */
