/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the mover that lends packets shares with its part that ends chunks. */
#ifndef KTAPE_LENDER_H
#define KTAPE_LENDER_H

#include <poll.h>

#include "daemon/courier.h"
#include "daemon/mover.h"
#include "daemon/portion.h"

enum lender_tag {
	TAG_COURIER,
	TAG_LIVE,
	TAG_CHUNK_TIME,
	TAG_CHUNK_COMMAND,
};

enum loan_source {
	SOURCE_NONE,
	SOURCE_SEALED,
	SOURCE_OPEN,
};

/*
 * How far a stream has come. It is noted before each parcel is made, so the next daemon makes the
 * same parcel again. Outlets know by its number whether they have had it.
 */
struct progress {
	struct portions portions;
	uint64_t nr_parcels;
	uint64_t nr_events;
	uint64_t next_seq; /* the packets before it have been delivered */
	uint64_t nr_captures; /* that it has ended */
	bool is_in_capture;
	enum loan_source source; /* of the parcel that is under way */
	struct ktape_peek peek; /* for a sealed packet, only its number */
};

/* A stream's. */
struct loan {
	struct errand errand;
	struct progress progress;
	uint8_t *copy; /* what the errand has, if that is not in the ring */
	bool is_out; /* the courier has the errand */
	bool holds_packet;
	bool is_awaited;
	bool is_finished;
	bool wants_look; /* at its open packet */
	bool is_due; /* the chunk cannot end without more of it */
	uint64_t due_until; /* the first packet that it can end without */
};

struct chunks {
	uint32_t number; /* from 0 */
	uint64_t bytes;
	bool is_ending;
	bool is_turning; /* the courier has @turn */
	bool is_overdue; /* its time ran out while the one before was still ending */
	uint32_t nr_due;
	uint32_t nr_in_capture;
	struct errand turn;
	int timer; /* these three are -1 if there is none */
	int listener;
	int client;
	bool is_listening;
	char *path; /* of the directory, if it is on this machine */
};

struct lender {
	struct mover mover;
	struct courier *courier;
	struct ktape_session_info info;
	struct errand snapshot;
	struct chunks chunks;
	int live_timer;
	struct image_totals delivered;
};

static inline struct lender *lender_of(const struct drain *drain)
{
	return (struct lender *)drain->mover;
}

static inline void lender_send(struct drain *drain, struct errand *errand)
{
	drain->nr_errands++;
	courier_send(lender_of(drain)->courier, errand);
}

static inline void lender_await(struct drain *drain, enum lender_tag tag, int fd)
{
	drain->engine->await(drain->engine, TAG_MOVER + tag, fd, POLLIN);
}

/* Those that return an int return -1 after saying what went wrong. */
int chunks_open(struct drain *drain);
/* Puts their state into the ledger. */
void chunks_note(const struct drain *drain);
void chunks_close(struct chunks *chunks);
/* For TAG_CHUNK_*. Returns true if a chunk has begun to end, which makes some streams due. */
bool chunks_completed(struct drain *drain, enum lender_tag tag);
/* After every change to a loan. Returns true likewise. */
bool chunks_go_on(struct drain *drain);
void chunks_note_parcel(struct chunks *chunks, struct stream *stream);
void chunks_excuse(struct chunks *chunks, struct loan *loan);
void chunks_turned(struct drain *drain);

#endif /* KTAPE_LENDER_H */
