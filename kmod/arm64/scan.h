/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where files hold hints. The session's reader finds that out; this asks it and remembers. */
#ifndef KTAPE_SCAN_H
#define KTAPE_SCAN_H

#include <linux/fs.h>
#include <linux/hashtable.h>
#include <linux/wait.h>
#include <ktape/uapi.h>

/* One version of one file. It holds no reference to the file once it is answered. */
struct ktape_scanned {
	struct hlist_node node;
	struct list_head link; /* in the queue, until it is answered */
	dev_t device;
	unsigned long inode;
	loff_t size;
	s64 mtime_ns;
	struct path path;
	unsigned long deadline;
	u32 cookie; /* 0 until the reader has taken it */
	bool is_answered; /* from then on, nothing here changes */
	u32 nr_sites;
	u64 *sites; /* file offsets */
};

struct ktape_scans {
	struct mutex lock;
	DECLARE_HASHTABLE(files, 8); /* entries are only added, at the front */
	struct list_head queue;
	wait_queue_head_t *asked; /* the reader waits here; not used once closed */
	wait_queue_head_t answered;
	unsigned int nr_untaken;
	u32 last_cookie;
	bool is_closed;
	u64 nr_sites;
	atomic64_t nr_missed;
};

void ktape_scans_init(struct ktape_scans *scans, wait_queue_head_t *asked);
void ktape_scans_close(struct ktape_scans *scans);
void ktape_scans_free(struct ktape_scans *scans);

const struct ktape_scanned *ktape_scans_ask(struct ktape_scans *scans, const struct file *file);
void ktape_scans_wait(struct ktape_scans *scans, const struct ktape_scanned *scanned);
const struct ktape_scanned *ktape_scans_find(struct ktape_scans *scans, const struct file *file,
					     const struct ktape_scanned *after);

void ktape_scans_reoffer(struct ktape_scans *scans);
struct file *ktape_scans_next(struct ktape_scans *scans, u32 *cookie);
int ktape_scans_answer(struct ktape_scans *scans, const struct ktape_scan *answer);

static inline bool ktape_scanned_is_answered(const struct ktape_scanned *scanned)
{
	/* Pairs with the release in settle_and_unlock(). The sites come before the flag. */
	return smp_load_acquire(&scanned->is_answered);
}

#endif /* KTAPE_SCAN_H */
