/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes a trace of one sender's messages. Functions return -1 after saying what went wrong. */
#ifndef KTAPE_RECEIVE_INTAKE_H
#define KTAPE_RECEIVE_INTAKE_H

#include "receive/description.h"
#include "receive/spool.h"

struct arrivals {
	uint64_t next_number;
	uint64_t nr_packets;
	uint64_t nr_events;
};

/* What one stream, or all of them, lacks. */
struct shortfall {
	uint64_t nr_packets;
	uint64_t nr_events;
	uint32_t nr_streams;
};

/* It is called often while a snapshot is being saved, and nothing else is done. */
struct pulse {
	void (*beat)(struct pulse *pulse);
};

struct intake {
	struct pulse *pulse; /* or NULL */
	const char *folder;
	bool has_own_folder; /* in that one */
	char path[PATH_MAX]; /* empty until there is an outlet */
	char label[2 * KTAPE_NAME_SIZE]; /* for messages */
	struct outlet *outlet;
	bool has_failed;
	bool is_incomplete;
	bool has_ended; /* by the sender's word */
	struct wire_end sent; /* likewise */

	struct description trace;
	bool has_news; /* for the outlet */
	bool is_begun; /* the outlet has had a description */
	struct arrivals *arrivals; /* for the streams that it knows */
	uint32_t nr_streams;
	struct spool early; /* packets that wait for what describes them */
	uint64_t nr_packets;
	uint64_t nr_bytes;

	uint32_t snapshot_number; /* of the latest */
	bool has_snapshot; /* that one is still arriving */
	struct description snapshot;
	struct spool pieces;
};

void intake_begin(struct intake *intake, const char *folder, bool has_own_folder, uint64_t sender);
/* @head is whole, and @data is not compressed. */
void intake_take(struct intake *intake, const struct message *head, const uint8_t *data);
/* Says why the message cannot be used, unless something has failed already. NULL is no fault. */
void intake_refuse(struct intake *intake, const char *fault);
/* Finishes the trace with what there is, and reports on it. */
void intake_end(struct intake *intake);

/* Shared by its parts. */
int intake_open(struct intake *intake, const struct manifest *manifest);
void intake_note_shortfall(const struct intake *intake, struct shortfall *all,
			   const struct manifest *manifest, uint32_t place,
			   const struct arrivals *arrivals);
void intake_report(struct intake *intake, const char *what, const struct image_totals *totals,
		   const struct shortfall *all);
void intake_take_for_snapshot(struct intake *intake, const struct message *head,
			      const uint8_t *data);
/* Those after the latest, up to the number @last. */
void intake_miss_snapshots(struct intake *intake, uint64_t last);
void intake_end_snapshot(struct intake *intake);

#endif /* KTAPE_RECEIVE_INTAKE_H */
