/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The threads of an XRay or ovni trace, each with its file. Functions that return an int
 * return -1 after saying what went wrong.
 */
#ifndef KTAPE_ROSTER_H
#define KTAPE_ROSTER_H

#include "daemon/legend.h"
#include "daemon/output.h"

#define XRAY_SUMMARY "xray.json"

/* The most that it takes to end a stream: in ovni, a move to the virtual CPU and OHe. */
#define MAX_ENDING (5 * sizeof(struct ktape_ovni_event) + sizeof(int32_t))

enum life_end {
	LIFE_RUNNING,
	LIFE_EXITED,
	LIFE_STOPPED,
	LIFE_CUT, /* by the size limit */
	LIFE_DAMAGED, /* its last packets are missing */
	LIFE_FAILED, /* a write did */
	LIFE_ROTATED, /* it goes on in the next chunk */
};

/* What one lane recorded of a thread. An id has another after a restart, or if it is reused. */
struct life {
	uint32_t pid;
	uint32_t tid;
	uint32_t alias; /* the format's way to tell its file from that of an earlier life */
	enum life_end end;
	bool is_open;
	bool lacks_start;
	bool is_mended; /* a mender writes its records, and ends them */
	bool is_sequel; /* it goes on in the file of an earlier one */
	uint64_t time_begin; /* by the session's clock */
	uint64_t time_end;
	uint64_t tag; /* of its latest packet */
	uint64_t offset; /* where its records begin in its file; 0 if it has none */
	uint64_t nr_events;
	uint64_t nr_lost;
};

struct mend_ops;

struct roster {
	struct output *output;
	const struct roster_ops *ops;
	struct ktape_channel_info channel;
	struct legend legend;
	uint32_t described_length; /* of the legend, when the side files last had all of it */
	uint32_t nr_aliases;
	bool is_claimed;
	struct life *lives; /* moves as it grows */
	uint32_t nr_lives;
	uint32_t nr_open;
	uint8_t *seen; /* a bit for each thread id */
};

struct roster_ops {
	/* These two print to a buffer of NAME_MAX + 1 bytes. */
	void (*name_summary)(const struct roster *roster, char *name);
	void (*name_file)(const struct roster *roster, const struct life *life, char *name);
	/* Optional: refuses a directory that has no place for this trace. */
	int (*check)(const struct roster *roster);
	/* Opens the file, ready for records. @is_brief means that it will be closed at once. */
	int (*open)(struct output_file *file, struct life *life, bool is_brief);
	/* Ends the records where the size limit has left them. */
	int (*cut)(struct output_file *file, const struct life *life);
	/* Completes the file, or removes one that has no records. */
	int (*close)(struct output_file *file, const struct life *life);
	/* Optional: writes what is made of the legend alone. */
	int (*describe)(struct roster *roster);
	const struct mend_ops *mend;
};

extern const struct roster_ops xray_roster_ops, ovni_roster_ops;

/* The first changes nothing in the directory. The second marks it as this trace's. */
int roster_create(struct output *output, const struct ktape_channel_info *channel);
int roster_claim(struct roster *roster);
int roster_close(struct roster *roster);

int roster_update_legend(struct roster *roster);
const struct life *roster_find_earlier(const struct roster *roster, const struct life *life);

/* For the thread that a packet with @tag belongs to. */
int roster_begin(struct output_file *file, uint64_t tag, uint64_t time, bool is_brief);
int roster_end(struct output_file *file, enum life_end end);
/* Appends bytes that were in no packet. */
int roster_append(struct output_file *file, const void *data, size_t size);

/* What the threads' files have beyond their packets, or will have if they are cut now. */
static inline uint64_t roster_overhead(const struct output *output)
{
	return output->own_bytes + (output->roster ? output->roster->nr_open * MAX_ENDING : 0);
}

static inline enum life_end life_end_of(uint64_t tag)
{
	return KTAPE_THREAD_TAG_END(tag) == KTAPE_THREAD_EXITED ? LIFE_EXITED : LIFE_STOPPED;
}

static inline struct life *file_life(const struct output_file *file)
{
	return &file->output->roster->lives[file->member];
}

#endif /* KTAPE_ROSTER_H */
