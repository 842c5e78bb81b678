// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds classes by what users call them. */
#include <linux/glob.h>
#include <linux/string.h>

#include <ktape/uapi.h>

#include "source/lanes.h"

DEFINE_MUTEX(ktape_catalog_lock);
LIST_HEAD(ktape_catalog);

static bool is_visible(const struct ktape_class *class, const struct ktape_sink *sink)
{
	if (sink && sink->lanes &&
	    (!class->lane_ops || (class->is_ovni_only && !sink->lanes->is_ovni)))
		return false;
	return !class->owner || class->owner == sink;
}

struct ktape_class *ktape_class_find(const char *group, const char *name,
				     const struct ktape_sink *sink)
{
	struct ktape_class *class;

	lockdep_assert_held(&ktape_catalog_lock);
	ktape_for_each_class(class) {
		if (!strcmp(class->name, name) && !strcmp(class->group, group) &&
		    is_visible(class, sink))
			return class;
	}
	return NULL;
}

/* For an entry, the exit that goes with it and follows it in the catalog; otherwise NULL. */
const struct ktape_class *ktape_class_sibling(const struct ktape_class *class)
{
	const struct ktape_class *next;

	if (!class->family || list_is_last(&class->link, &ktape_catalog))
		return NULL;
	next = list_next_entry(class, link);
	return next->family == class->family ? next : NULL;
}

static bool matches_name(const struct ktape_class *class, const char *pattern)
{
	return glob_match(pattern, class->name) ||
	       (class->alias && glob_match(pattern, class->alias));
}

/*
 * A system call answers to the kernel's names, such as sys_enter_read, and to
 * its own. A bare glob skips the latter, or "sched_*" would bring sched_yield.
 */
bool ktape_class_matches(const struct ktape_class *class, const char *pattern,
			 const struct ktape_sink *sink)
{
	const char *colon = strchr(pattern, ':');
	char group[KTAPE_PATTERN_SIZE];

	if (!is_visible(class, sink))
		return false;
	/* Anyone may be allowed to name a program's events, so "sched_*" must not bring them. */
	if (!colon && !strcmp(class->group, KTAPE_USER_GROUP))
		return !strcmp(pattern, "*") || !strcmp(pattern, class->group) ||
		       !strcmp(pattern, class->name);
	if (!colon)
		return !strcmp(pattern, class->group) ||
		       (class->family && !strcmp(pattern, class->family)) ||
		       matches_name(class, pattern);

	strscpy(group, pattern, min_t(size_t, colon - pattern + 1, sizeof(group)));
	if (!glob_match(group, class->group))
		return false;
	pattern = colon + 1;
	if (class->family && glob_match(pattern, class->family))
		return true;
	/* "syscalls:*exit*" asks for calls by their own names, not for every exit. */
	if (!strcmp(class->group, KTAPE_SYSCALL_GROUP) && !str_has_prefix(pattern, "sys_"))
		return false;
	return matches_name(class, pattern);
}

bool ktape_catalog_matches(const char *pattern, const struct ktape_sink *sink)
{
	const struct ktape_class *class;
	bool found = false;

	mutex_lock(&ktape_catalog_lock);
	ktape_for_each_class(class) {
		found = ktape_class_matches(class, pattern, sink);
		if (found)
			break;
	}
	mutex_unlock(&ktape_catalog_lock);
	return found;
}

/* One "group:name" on each line. A system call has one line for both of its events. */
int ktape_catalog_list(struct ktape_textbuf *text)
{
	const struct ktape_class *class;
	int err = 0;

	mutex_lock(&ktape_catalog_lock);
	ktape_for_each_class(class) {
		if (!class->is_unlisted && !class->owner && !ktape_class_sibling(class))
			err = err   ?:
				      ktape_text_add(text, "%s:%s\n", class->group,
						     class->family ?: class->name);
	}
	mutex_unlock(&ktape_catalog_lock);
	return err;
}

/* As EVENT_DESCRIBE gives it. */
int ktape_catalog_describe(const char *pattern, const struct ktape_sink *sink,
			   struct ktape_textbuf *text)
{
	const struct ktape_class *class;
	int err = 0;

	mutex_lock(&ktape_catalog_lock);
	ktape_for_each_class(class) {
		if (class->is_unlisted || !ktape_class_matches(class, pattern, sink))
			continue;
		err = ktape_text_add(text, "%s:%s\t%s\n", class->group, class->name, class->title) ?:
			      ktape_fields_describe(&class->fields, text);
		if (err)
			break;
	}
	mutex_unlock(&ktape_catalog_lock);
	return err;
}
