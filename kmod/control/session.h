/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_SESSION_H
#define KTAPE_SESSION_H

#include <linux/kref.h>
#include <linux/list.h>

#include "arm64/hint.h"
#include "format/text.h"
#include "source/selection.h"

/*
 * A session's name and sysfs directory last until it is destroyed. Its buffers
 * last until the final reference goes, so that a reader can finish.
 */
struct ktape_session {
	struct kref refs;
	struct list_head link;
	struct list_head nodes; /* its sysfs directories, newest first */
	char name[KTAPE_NAME_SIZE];
	u32 flags;
	struct ktape_domain domain;
	struct ktape_scope *scope;
	wait_queue_head_t destroyed;

	struct mutex lock; /* the fields below; taken before any stream's lock */
	enum ktape_state state;
	bool has_started; /* from then on, @channels and @hints do not change */
	u32 nr_channels;
	struct ktape_channel *channels[KTAPE_MAX_CHANNELS];
	struct ktape_selection *selections[KTAPE_MAX_CHANNELS]; /* of the CTF channels */
	struct ktape_textbuf metadata;
	struct ktape_hints *hints;
	struct pid *reader;
	unsigned int nr_open_streams;
};

struct ktape_session *ktape_session_create(const struct ktape_session_attr *attr,
					   const struct cpumask *cpus);
struct ktape_session *ktape_session_find(const char *name);
void ktape_session_put(struct ktape_session *session);
void ktape_session_destroy(struct ktape_session *session);

int ktape_session_add_channel(struct ktape_session *session, const struct ktape_channel_attr *attr);
struct ktape_channel *ktape_session_channel(struct ktape_session *session, u32 id);
int ktape_session_switch(struct ktape_session *session, u32 id, const char *pattern, bool enable);
int ktape_session_run(struct ktape_session *session, bool run);
void ktape_session_info(struct ktape_session *session, struct ktape_session_info *info);
void ktape_session_add_reader(struct ktape_session *session);
void ktape_session_remove_reader(struct ktape_session *session);

static inline struct ktape_session *ktape_session_get(struct ktape_session *session)
{
	kref_get(&session->refs);
	return session;
}

/* Once set, a session's hints last as long as it does. */
static inline struct ktape_hints *ktape_session_hints(const struct ktape_session *session)
{
	/* Pairs with the release in need_hints(). */
	return smp_load_acquire(&session->hints);
}

#endif /* KTAPE_SESSION_H */
