/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What runs in a task in place of its SIGTRAP. */
#ifndef KTAPE_STEP_H
#define KTAPE_STEP_H

#include "arm64/recorder.h"

/* The session's side. Each is called in the task that trapped, and may sleep. */
struct ktape_step_client {
	/* @opcode is a hint. Returns true if it started or stopped the task's recording. */
	bool (*hint)(struct ktape_step_client *client, u32 opcode);
	/* @pc has the BRK that starts a capture. Returns false if that is the program's own. */
	bool (*start)(struct ktape_step_client *client, u64 pc);
	/* The task is being recorded, and the list of mappings may lack some of its own. */
	void (*list)(struct ktape_step_client *client);
	/* The task has mapped code. */
	void (*scan)(struct ktape_step_client *client);
	/* Returns when the shortage may be over, the capture has ended, or the task is being killed. */
	void (*wait)(struct ktape_step_client *client, const struct ktape_shortage *shortage);
};

void ktape_step_set_client(struct ktape_step_client *client);
void ktape_step_wait_for_waiters(void);
void ktape_step_wait_for_handlers(void);

void ktape_step_on_step(void);
void ktape_step_on_brk(void);
int ktape_step_on_return(void);

#endif /* KTAPE_STEP_H */
