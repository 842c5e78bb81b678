/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_OVNI_JSON_H
#define KTAPE_OVNI_JSON_H

#include <stdio.h>

#include "daemon/legend.h"

#define OVNI_JSON_FINISHED (1U << 0)
#define OVNI_JSON_LABELS (1U << 1)

/* Prints a thread's stream.json. */
void ovni_json_print(FILE *to, const struct legend *legend, uint32_t pid, uint32_t tid,
		     unsigned int flags);

#endif /* KTAPE_OVNI_JSON_H */
