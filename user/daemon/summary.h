/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The side files of xtrace that are not streams. Each is replaced as a whole. */
#ifndef KTAPE_SUMMARY_H
#define KTAPE_SUMMARY_H

#include "daemon/capture.h"

int summary_write(const struct output *output, const struct capture *capture);
int summary_write_maps(struct output *output);

#endif /* KTAPE_SUMMARY_H */
