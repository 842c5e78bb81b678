/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds what a mistyped pattern was meant to be. */
#ifndef KTAPE_CLI_NEAREST_H
#define KTAPE_CLI_NEAREST_H

#include "lib/nearest.h"

void nearest_offer_events(struct nearest *nearest, char *list);

#endif /* KTAPE_CLI_NEAREST_H */
