/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules by which hints start and stop CPUs, and the captures that result. */
#ifndef KTAPE_CAPTURE_H
#define KTAPE_CAPTURE_H

#include "arm64/recorder.h"

struct ktape_capture {
	const struct ktape_domain *domain;
	const struct ktape_hint_ops *ops;
	struct ktape_channel *channels[KTAPE_XTRACE_CHANNELS]; /* NULL without xtrace */
	struct ktape_recorder **recorders; /* by CPU; likewise */
	u32 vector_length;

	struct mutex lock; /* the fields below, and the recorders of CPUs that are not running */
	bool is_enabled;
	bool is_9_open;
	cpumask_var_t open_13;
	cpumask_var_t running; /* a capture lasts while this is not empty */
	cpumask_var_t changing;
	u32 number;
	u64 nr_hits;
	u64 nr_stalls;
};

int ktape_capture_init(struct ktape_capture *capture, const struct ktape_domain *domain,
		       const struct ktape_hint_ops *ops);
void ktape_capture_free(struct ktape_capture *capture);
int ktape_capture_add_xtrace(struct ktape_capture *capture, const struct ktape_channel_attr *attr,
			     u32 id);
void ktape_capture_enable(struct ktape_capture *capture, bool enable);
void ktape_capture_force(struct ktape_capture *capture, bool run);
bool ktape_capture_hint(struct ktape_capture *capture, u32 opcode, unsigned int cpu);
void ktape_capture_wait(struct ktape_capture *capture, const struct ktape_shortage *shortage);
void ktape_capture_count(const struct ktape_capture *capture, struct ktape_session_info *info);

#endif /* KTAPE_CAPTURE_H */
