/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_SELECTION_H
#define KTAPE_SELECTION_H

#include "format/text.h"
#include "ring/channel.h"
#include "source/scope.h"

/* The events that one CTF channel records. The caller serialises all calls on one selection. */
struct ktape_selection;

int ktape_event_list(struct ktape_textbuf *text);

struct ktape_selection *ktape_selection_create(const struct ktape_channel *channel,
					       const struct ktape_scope *scope,
					       struct ktape_textbuf *metadata);
void ktape_selection_free(struct ktape_selection *selection);
bool ktape_pattern_matches_any(const char *pattern);
int ktape_selection_switch(struct ktape_selection *selection, const char *pattern, bool enable);
int ktape_selection_run(struct ktape_selection *selection, bool run);
int ktape_selection_list(const struct ktape_selection *selection, struct ktape_textbuf *text);

#endif /* KTAPE_SELECTION_H */
