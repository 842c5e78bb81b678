/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Kinds of event, and the catalog of all that can be recorded now. */
#ifndef KTAPE_CLASS_H
#define KTAPE_CLASS_H

#include <linux/list.h>
#include <linux/mutex.h>

#include "format/field.h"

#define KTAPE_USER_GROUP "user"
#define KTAPE_SYSCALL_GROUP "syscalls"

struct ktape_binding;
struct ktape_class;
struct ktape_plan;
struct ktape_sink;
struct ktape_stream;
struct ktape_xray_function;

/**
 * struct ktape_hook - one class in one channel
 * @direct: where ktape_direct_begin() writes; a closed detour if the event needs more care
 * @sink: the channel's side
 * @class: the source's side
 * @filter: NULL to accept every event; readers have preemption off
 * @plan: how to encode the event, or NULL for the slow way
 * @xray: in an XRay channel, how to encode the arguments
 * @link: in @class->hooks
 * @id: in the trace
 * @is_enabled: a pattern has chosen it
 * @is_attached: and the session runs, so the source writes to it
 */
struct ktape_hook {
	struct ktape_stream __percpu *direct;
	struct ktape_sink *sink;
	struct ktape_class *class;
	struct ktape_binding __rcu *filter;
	struct ktape_plan *plan;
	struct ktape_xray_function *xray;
	struct list_head link;
	u32 id;
	bool is_enabled;
	bool is_attached;
};

/* All are called with the catalog locked, and may sleep. */
struct ktape_class_ops {
	/* Optional, and only for lanes: gives a new hook its id, and tells the legend. */
	int (*declare)(struct ktape_hook *hook);
	int (*attach)(struct ktape_hook *hook);
	/* The source may go on writing until ktape_probes_wait() has returned. */
	void (*detach)(struct ktape_hook *hook);
	/* Optional: an attached hook's filter has changed. */
	void (*update)(struct ktape_hook *hook);
};

/**
 * struct ktape_class - a kind of event
 * @ops: how to switch its source
 * @lane_ops: the same for XRay and ovni channels, or NULL if they cannot record it
 * @group: what comes before the colon in a pattern
 * @name: and after it
 * @alias: another @name, or NULL
 * @family: a name that it shares with its other edge, such as "read", or NULL
 * @title: its name in a trace; like the names above, it needs no quoting
 * @fields: its fields
 * @short_form: if not NULL, other fields that its source can write under the next id
 * @fixed_id: 0, or one more than the id that it has in every channel
 * @is_unlisted: it is a variant of another class of the same name
 * @is_ovni_only: an XRay channel does not take it, in spite of @lane_ops
 * @is_untrusted: an unprivileged program declared it
 * @owner: NULL, or the only channel that can see it
 * @hooks: one for each channel that has ever enabled it; an RCU list
 * @link: in the catalog
 */
struct ktape_class {
	const struct ktape_class_ops *ops;
	const struct ktape_class_ops *lane_ops;
	const char *group;
	const char *name;
	const char *alias;
	const char *family;
	const char *title;
	struct ktape_fields fields;
	const struct ktape_fields *short_form;
	u16 fixed_id;
	bool is_unlisted;
	bool is_ovni_only;
	bool is_untrusted;
	const struct ktape_sink *owner;
	struct list_head hooks;
	struct list_head link;
};

/* Guards the catalog, every hook and every channel's patterns. Taken after a session's lock. */
extern struct mutex ktape_catalog_lock;
extern struct list_head ktape_catalog;

#define ktape_for_each_class(class) list_for_each_entry(class, &ktape_catalog, link)

/*
 * The caller of these holds the lock. Adding enables the class wherever a pattern
 * asks for it. Removing takes an array of classes, detaches them, and returns when
 * nothing uses them any more.
 */
void ktape_class_add(struct ktape_class *class);
void ktape_classes_remove(struct ktape_class *const *classes, unsigned int count);
struct ktape_class *ktape_class_find(const char *group, const char *name,
				     const struct ktape_sink *sink);
const struct ktape_class *ktape_class_sibling(const struct ktape_class *class);
bool ktape_class_matches(const struct ktape_class *class, const char *pattern,
			 const struct ktape_sink *sink);

/*
 * For a source that has no probe for each hook: write an event to every attached
 * hook but those of lanes, or count it as too large for them all. Any context, NMI included.
 */
void ktape_class_emit(const struct ktape_class *class, const void *record, u32 size);
void ktape_class_lose(const struct ktape_class *class);

/* These take the lock. @sink is the channel whose own classes count too, or NULL. */
bool ktape_catalog_matches(const char *pattern, const struct ktape_sink *sink);
int ktape_catalog_list(struct ktape_textbuf *text);
int ktape_catalog_describe(const char *pattern, const struct ktape_sink *sink,
			   struct ktape_textbuf *text);

#endif /* KTAPE_CLASS_H */
