/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which files the traced code came from, so that a reader can name its functions. */
#ifndef KTAPE_MAPS_H
#define KTAPE_MAPS_H

#include "format/tsdl.h"

struct ktape_maps {
	struct ktape_metadata lines;
	struct mutex adding; /* the fields below; taken before the lines' lock */
	bool is_closed;
	bool is_cut;
};

void ktape_maps_init(struct ktape_maps *maps, struct ktape_journal *journal);
void ktape_maps_close(struct ktape_maps *maps);
void ktape_maps_add_current(struct ktape_maps *maps);

static inline void ktape_maps_free(struct ktape_maps *maps)
{
	ktape_text_free(&maps->lines.text);
}

#endif /* KTAPE_MAPS_H */
