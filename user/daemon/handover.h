/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Each daemon has a folder, named by its session's UUID, with its options and its ledgers. It holds
 * a lock on the folder, so one that is not locked is that of a daemon that was killed.
 */
#ifndef KTAPE_HANDOVER_H
#define KTAPE_HANDOVER_H

#include <limits.h>

#include <ktape/ktape.h>

#include "daemon/delivery.h"
#include "daemon/ledger.h"

#define HANDOVER_ROOT "/run/ktape"

/* What a daemon was told to do. The ledgers hold its own structs, so only its release reads them. */
struct handover_plan {
	uint32_t version_major; /* these three keep their places */
	uint32_t version_minor;
	char name[KTAPE_NAME_SIZE];
	bool is_flight;
	bool is_local; /* the output is a directory */
	char output[PATH_MAX]; /* or empty */
	struct {
		bool is_given;
		char value[128];
	} options[NR_DELIVERY_OPTIONS];
};

struct handover {
	char path[PATH_MAX];
	int dir;
	struct ledger *loop; /* NULL if nothing can be taken over, as is the next */
	struct ledger *outlet; /* of whichever thread writes the trace */
	struct handover_plan plan;
};

/* What handover_resume() returns if another daemon has the folder, or has finished. */
#define HANDOVER_NOT_NEEDED 1

/* For a daemon. Those that return an int return -1 after saying what went wrong. */
int handover_begin(struct handover *handover, const char *root, int session,
		   const struct delivery *delivery);
/* From here on, the next daemon goes on with this one's trace. */
void handover_publish(struct handover *handover, const char *name, const struct delivery *delivery,
		      bool is_flight);
/* Fills in @delivery, which then refers to @handover->plan. */
int handover_resume(struct handover *handover, const char *root, int session,
		    struct delivery *delivery);
/* With @is_finished, it leaves nothing to take over. */
void handover_close(struct handover *handover, bool is_finished);

/* For a command. */
void handover_name_folder(char path[PATH_MAX], const char *root, int session);
/* Returns a file that keeps the folder from being swept, or -1 if there is no plan. */
int handover_read_plan(const char *path, struct handover_plan *plan);
bool handover_has_daemon(const char *path);
/* Removes the folder, unless a daemon or a command is using it. */
void handover_sweep(const char *path);

#endif /* KTAPE_HANDOVER_H */
