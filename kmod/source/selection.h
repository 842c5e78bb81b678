/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_SELECTION_H
#define KTAPE_SELECTION_H

#include "source/sink.h"

/* The events that one channel records, or that fire one trigger. */
struct ktape_selection {
	struct ktape_sink sink;
	struct ktape_metadata *metadata;
	struct list_head functions; /* its own classes; the session's lock guards the list */

	/* The catalog's lock guards the rest. */
	struct list_head link;
	struct list_head rules; /* oldest first */
	u32 nr_rules;
	u32 next_id;
	bool is_running;
};

/* A request to enable or disable events. */
struct ktape_switch {
	const char *pattern;
	struct ktape_filter *filter; /* or NULL; the selection takes it, even if it fails */
	bool enables;
	bool may_be_pending;
};

struct ktape_selection *ktape_selection_create(struct ktape_channel *channel,
					       const struct ktape_audience *audience,
					       atomic64_t *sequence,
					       struct ktape_metadata *metadata);
struct ktape_selection *ktape_selection_create_lanes(struct ktape_lanes *lanes);
struct ktape_selection *ktape_selection_create_tripwire(const struct ktape_sink *host,
							struct ktape_tripwire *wire);
void ktape_selection_free(struct ktape_selection *selection);
bool ktape_selection_would_take(const struct ktape_selection *selection,
				const struct ktape_switch *request);
int ktape_selection_switch(struct ktape_selection *selection, const struct ktape_switch *request);
int ktape_selection_run(struct ktape_selection *selection, bool run);
int ktape_selection_list(const struct ktape_selection *selection, struct ktape_textbuf *text);

#endif /* KTAPE_SELECTION_H */
