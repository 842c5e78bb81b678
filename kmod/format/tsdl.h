/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_TSDL_H
#define KTAPE_TSDL_H

#include "format/text.h"
#include "ring/channel.h"

extern const struct ktape_framing ktape_ctf_framing;

int ktape_tsdl_add_trace(struct ktape_textbuf *text, const struct ktape_domain *domain,
			 const char *session);
int ktape_tsdl_add_stream(struct ktape_textbuf *text, u32 channel);
int ktape_tsdl_add_event(struct ktape_textbuf *text, u32 channel, u32 id, const char *prefix,
			 const char *name, const char *fields);

#endif /* KTAPE_TSDL_H */
