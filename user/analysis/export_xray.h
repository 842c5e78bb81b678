/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_EXPORT_XRAY_H
#define KTAPE_EXPORT_XRAY_H

#include <stdio.h>

#include "read/xray_files.h"

/* Writes the selected threads as one XRay file. They have been checked. */
void export_xray(const struct xray_trace *trace, FILE *to);

#endif /* KTAPE_EXPORT_XRAY_H */
