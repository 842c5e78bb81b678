/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_ENV_H
#define KTAPE_ENV_H

#include "format/text.h"
#include "ring/clock.h"

int ktape_env_add(struct ktape_textbuf *text, const struct ktape_clock *clock, const char *session);

#endif /* KTAPE_ENV_H */
