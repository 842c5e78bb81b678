/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps a BRK on every hint in a process tree's code, and takes them all away again. */
#ifndef KTAPE_SITES_H
#define KTAPE_SITES_H

#include "arm64/scan.h"
#include "source/scope.h"

struct ktape_sites {
	struct ktape_scans scans;
	struct ktape_scope *scope;
	struct xarray neighbours; /* see patch.h */
	struct rw_semaphore updating; /* held for reading to plant, or to restore oneself */
	bool is_closed;

	/* The instruction that starts a capture, if there is one. */
	struct file *start_file;
	u64 start_offset;
	bool wants_start; /* it has yet to be reached */
};

void ktape_sites_init(struct ktape_sites *sites, struct ktape_scope *scope,
		      wait_queue_head_t *asked);
void ktape_sites_free(struct ktape_sites *sites);
int ktape_sites_set_start(struct ktape_sites *sites, u64 address);
bool ktape_sites_pass_start(struct ktape_sites *sites, u64 pc);
void ktape_sites_update_current(struct ktape_sites *sites);
void ktape_sites_plant_all(struct ktape_sites *sites);
bool ktape_sites_restore(struct ktape_sites *sites);

#endif /* KTAPE_SITES_H */
