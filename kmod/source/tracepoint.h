/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_TRACEPOINT_H
#define KTAPE_TRACEPOINT_H

#include <linux/tracepoint.h>

struct ktape_probe {
	const char *tracepoint;
	void *func;
};

/* The build fails if the kernel's tracepoint takes other arguments than @_func. */
#define KTAPE_PROBE(_tracepoint, _func)                                                        \
	{                                                                                      \
		.tracepoint = #_tracepoint,                                                    \
		.func = __builtin_choose_expr(                                                 \
			sizeof((check_trace_callback_type_##_tracepoint(_func), 1)), _func, 0) \
	}

int ktape_probe_attach(const struct ktape_probe *probe, void *data, int priority);
void ktape_probe_detach(const struct ktape_probe *probe, void *data);
int ktape_probes_attach(const struct ktape_probe *probes, unsigned int nr, void *data);
void ktape_probes_detach(const struct ktape_probe *probes, unsigned int nr, void *data);
void ktape_probes_wait(void);

#endif /* KTAPE_TRACEPOINT_H */
