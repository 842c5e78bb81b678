/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every tracepoint that has no probe of its own. */
#ifndef KTAPE_GENERIC_H
#define KTAPE_GENERIC_H

#include "source/class.h"

#ifdef KTAPE_GENERIC

struct trace_event_call;
struct tracepoint;

struct ktape_generic_class {
	struct ktape_class class;
	struct tracepoint *tracepoint;
	void *perf_probe;
	struct ktape_field fields[];
};

extern const struct ktape_class_ops ktape_generic_ops;

/* generic.c */
int ktape_generic_probes_init(void);
void ktape_generic_probes_exit(void);
void ktape_generic_offer_anchor(const struct trace_event_call *call);

/* generic_class.c */
struct ktape_generic_class *ktape_generic_class_create(struct trace_event_call *call);
void ktape_generic_class_free(struct ktape_generic_class *generic);

/* discover.c */
int ktape_generic_init(void);
void ktape_generic_exit(void);

#else

static inline int ktape_generic_init(void)
{
	return 0;
}

static inline void ktape_generic_exit(void)
{
}

#endif /* KTAPE_GENERIC */
#endif /* KTAPE_GENERIC_H */
