// SPDX-License-Identifier: GPL-2.0-or-later
/* Telling code from data takes ELF, symbols and unwind tables, which are user space's job. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/path.h>
#include <linux/slab.h>

#include "arm64/decode.h"
#include "arm64/scan.h"
#include "compat.h"

/* A task goes on without an answer after this long. The answer still takes effect. */
#define PATIENCE (10 * HZ)

void ktape_scans_init(struct ktape_scans *scans, wait_queue_head_t *asked)
{
	mutex_init(&scans->lock);
	hash_init(scans->files);
	INIT_LIST_HEAD(&scans->queue);
	scans->asked = asked;
	init_waitqueue_head(&scans->answered);
}

/* Drops the lock. It is taken under mmap_lock, so no file system may be called with it. */
static void settle_and_unlock(struct ktape_scans *scans, struct ktape_scanned *scanned)
{
	list_del(&scanned->link);
	/* Pairs with the acquire in ktape_scanned_is_answered(). */
	smp_store_release(&scanned->is_answered, true);
	mutex_unlock(&scans->lock);
	wake_up_all(&scans->answered);
	path_put(&scanned->path);
}

/* Lets every waiting task go, and takes no more questions. What is known stays. */
void ktape_scans_close(struct ktape_scans *scans)
{
	mutex_lock(&scans->lock);
	scans->is_closed = true;
	WRITE_ONCE(scans->nr_untaken, 0);
	while (!list_empty(&scans->queue)) {
		settle_and_unlock(scans,
				  list_first_entry(&scans->queue, struct ktape_scanned, link));
		mutex_lock(&scans->lock);
	}
	mutex_unlock(&scans->lock);
}

void ktape_scans_free(struct ktape_scans *scans)
{
	struct ktape_scanned *scanned;
	struct hlist_node *next;
	unsigned int bucket;

	hash_for_each_safe(scans->files, bucket, next, scanned, node) {
		kvfree(scanned->sites);
		kfree(scanned);
	}
}

/* Goes through every version of @file that was asked about, newest first, from @after or NULL. */
const struct ktape_scanned *ktape_scans_find(struct ktape_scans *scans, const struct file *file,
					     const struct ktape_scanned *after)
{
	const struct inode *inode = file_inode(file);
	const struct hlist_head *bucket =
		&scans->files[hash_min(inode->i_ino, HASH_BITS(scans->files))];
	/* Pairs with hash_add_rcu(). No entry is removed, so no grace period is needed. */
	const struct hlist_node *node = after ? after->node.next : smp_load_acquire(&bucket->first);

	for (; node; node = node->next) {
		const struct ktape_scanned *scanned = hlist_entry(node, struct ktape_scanned, node);

		if (scanned->inode == inode->i_ino && scanned->device == inode->i_sb->s_dev)
			return scanned;
	}
	return NULL;
}

static const struct ktape_scanned *find_current(struct ktape_scans *scans, const struct file *file)
{
	const struct ktape_scanned *scanned = NULL;
	const struct inode *inode = file_inode(file);

	do {
		scanned = ktape_scans_find(scans, file, scanned);
	} while (scanned && (scanned->size != i_size_read(inode) ||
			     scanned->mtime_ns != ktape_inode_mtime_ns(inode)));
	return scanned;
}

static struct ktape_scanned *enqueue(struct ktape_scans *scans, const struct file *file)
{
	struct ktape_scanned *scanned = kzalloc(sizeof(*scanned), GFP_KERNEL);
	const struct inode *inode = file_inode(file);

	if (!scanned) {
		atomic64_inc(&scans->nr_missed);
		return NULL;
	}
	scanned->device = inode->i_sb->s_dev;
	scanned->inode = inode->i_ino;
	scanned->size = i_size_read(inode);
	scanned->mtime_ns = ktape_inode_mtime_ns(inode);
	scanned->deadline = jiffies + PATIENCE;
	scanned->path = file->f_path;
	path_get(&scanned->path);
	hash_add_rcu(scans->files, &scanned->node, scanned->inode);
	list_add_tail(&scanned->link, &scans->queue);
	WRITE_ONCE(scans->nr_untaken, scans->nr_untaken + 1);
	wake_up_all(scans->asked);
	return scanned;
}

/* Returns the entry for @file as it is now, perhaps not answered yet, or NULL. */
const struct ktape_scanned *ktape_scans_ask(struct ktape_scans *scans, const struct file *file)
{
	const struct ktape_scanned *scanned;

	mutex_lock(&scans->lock);
	scanned = find_current(scans, file);
	if (!scanned && !scans->is_closed)
		scanned = enqueue(scans, file);
	mutex_unlock(&scans->lock);
	return scanned;
}

void ktape_scans_wait(struct ktape_scans *scans, const struct ktape_scanned *scanned)
{
	const long left = max_t(long, scanned->deadline - jiffies, 0);

	if (!wait_event_killable_timeout(scans->answered, ktape_scanned_is_answered(scanned), left))
		atomic64_inc(&scans->nr_missed);
}

/* The reader has gone: the next one gets the questions that it did not answer. */
void ktape_scans_reoffer(struct ktape_scans *scans)
{
	struct ktape_scanned *scanned;

	mutex_lock(&scans->lock);
	list_for_each_entry(scanned, &scans->queue, link) {
		WRITE_ONCE(scans->nr_untaken, scans->nr_untaken + !!scanned->cookie);
		scanned->cookie = 0;
	}
	mutex_unlock(&scans->lock);
}

static struct ktape_scanned *find_queued(struct ktape_scans *scans, u32 cookie)
{
	struct ktape_scanned *scanned;

	lockdep_assert_held(&scans->lock);
	list_for_each_entry(scanned, &scans->queue, link) {
		if (scanned->cookie == cookie)
			return scanned;
	}
	return NULL;
}

/* Takes over @sites, whatever the result. */
static int record_answer(struct ktape_scans *scans, const struct ktape_scan *answer, u64 *sites)
{
	struct ktape_scanned *scanned;

	mutex_lock(&scans->lock);
	scanned = answer->cookie ? find_queued(scans, answer->cookie) : NULL;
	if (!scanned) {
		mutex_unlock(&scans->lock);
		kvfree(sites);
		return -ENOENT;
	}
	scanned->sites = sites;
	scanned->nr_sites = answer->nr_sites;
	WRITE_ONCE(scans->nr_sites, scans->nr_sites + answer->nr_sites);
	if (answer->flags & KTAPE_SCAN_FAILED)
		atomic64_inc(&scans->nr_missed);
	settle_and_unlock(scans, scanned);
	return 0;
}

/* Returns the cookie of the oldest question that the reader has not seen, or 0. */
static u32 take_question(struct ktape_scans *scans, struct path *path)
{
	struct ktape_scanned *scanned;
	u32 cookie = 0;

	mutex_lock(&scans->lock);
	scanned = scans->is_closed ? NULL : find_queued(scans, 0);
	if (scanned) {
		WRITE_ONCE(scans->nr_untaken, scans->nr_untaken - 1);
		cookie = ++scans->last_cookie ?: ++scans->last_cookie;
		scanned->cookie = cookie;
		*path = scanned->path;
		path_get(path);
	}
	mutex_unlock(&scans->lock);
	return cookie;
}

/* Opens the next file for the reader. One that will not open counts as missed. */
struct file *ktape_scans_next(struct ktape_scans *scans, u32 *cookie)
{
	struct path path;

	while ((*cookie = take_question(scans, &path))) {
		const struct ktape_scan failure = { .flags = KTAPE_SCAN_FAILED, .cookie = *cookie };
		struct file *file = dentry_open(&path, O_RDONLY | O_LARGEFILE, current_cred());

		path_put(&path);
		if (!IS_ERR(file))
			return file;
		record_answer(scans, &failure, NULL);
	}
	return ERR_PTR(-EAGAIN);
}

static u64 *copy_sites(const struct ktape_scan *answer)
{
	u64 *sites =
		vmemdup_user(u64_to_user_ptr(answer->sites), answer->nr_sites * sizeof(*sites));
	u32 i;

	for (i = 0; !IS_ERR(sites) && i < answer->nr_sites; i++) {
		if (!IS_ALIGNED(sites[i], A64_INSN_SIZE)) {
			kvfree(sites);
			return ERR_PTR(-EINVAL);
		}
	}
	return sites;
}

int ktape_scans_answer(struct ktape_scans *scans, const struct ktape_scan *answer)
{
	u64 *sites = answer->nr_sites ? copy_sites(answer) : NULL;

	return IS_ERR(sites) ? PTR_ERR(sites) : record_answer(scans, answer, sites);
}
