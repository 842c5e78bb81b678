/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The rules by which hints start and stop CPUs or threads, and the captures that result. */
#ifndef KTAPE_CAPTURE_H
#define KTAPE_CAPTURE_H

#include "arm64/threads.h"

struct ktape_capture {
	const struct ktape_domain *domain;
	const struct ktape_hint_ops *ops;
	struct ktape_recorders *recorders; /* NULL without xtrace */
	struct ktape_threads *threads; /* NULL unless it is in thread mode */
	enum ktape_start start;
	struct delayed_work delay; /* of that */
	struct work_struct deserted;

	struct mutex lock; /* the fields below, and the recorders that are not capturing */
	bool is_enabled;
	bool awaits_start;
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
			     u32 id, const struct ktape_scope *scope);
void ktape_capture_enable(struct ktape_capture *capture, bool enable);
void ktape_capture_force(struct ktape_capture *capture, bool run);
void ktape_capture_count(const struct ktape_capture *capture, struct ktape_session_info *info);

/* These are called by a task that has trapped. */
bool ktape_capture_hint(struct ktape_capture *capture, u32 opcode, unsigned int cpu);
void ktape_capture_reach(struct ktape_capture *capture, enum ktape_start start);
void ktape_capture_wait(struct ktape_capture *capture, const struct ktape_shortage *shortage);

#endif /* KTAPE_CAPTURE_H */
