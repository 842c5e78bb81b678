/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_TSDL_H
#define KTAPE_TSDL_H

#include "format/field.h"
#include "ring/channel.h"

/* A text that describes a session, such as its CTF metadata. It grows by whole parts. */
struct ktape_metadata {
	struct mutex lock; /* taken last; without it, only the text's length may be read */
	struct ktape_textbuf text;
	struct ktape_journal *journal; /* has a copy */
};

const struct ktape_framing *ktape_ctf_framing(enum ktape_layout layout);

int ktape_metadata_publish(struct ktape_metadata *metadata, enum ktape_dump_type type,
			   const struct ktape_textbuf *text);

int ktape_tsdl_init(struct ktape_metadata *metadata, const struct ktape_domain *domain,
		    const char *session);
int ktape_tsdl_add_stream(struct ktape_metadata *metadata, const struct ktape_channel *channel,
			  const struct ktape_fields *contexts);
int ktape_tsdl_add_event(struct ktape_metadata *metadata, const struct ktape_channel *channel,
			 u32 id, const char *title, const struct ktape_fields *fields);

#endif /* KTAPE_TSDL_H */
