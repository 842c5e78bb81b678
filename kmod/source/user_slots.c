// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Programs that declare the same event share a slot, and so a class. The class
 * outlives them until its room is needed, so that a program which runs again and
 * again adds to a session's metadata only once.
 *
 * Every slot that an unprivileged caller has asked for counts against half of the
 * room, and the rest is always there for the others. Nor can such a caller evict a
 * class that a channel knows: by declaring ever new events, it could otherwise grow
 * that channel's metadata without end.
 *
 * The catalog's lock guards all of this.
 */
#include <linux/err.h>
#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/string.h>
#include <linux/vmalloc.h>

#include "source/user_slots.h"

#define MAX_MEMORY SZ_16M

struct slot {
	struct ktape_declared *event;
	struct hlist_node title_link;
	struct list_head idle_link; /* while it has an event and no users */
	unsigned int users;
	bool is_unprivileged;
};

struct quota {
	unsigned int slots;
	size_t memory;
};

static struct slot *slots;
static u8 *status;
static DECLARE_BITMAP(filled, KTAPE_USER_SLOTS);
static DEFINE_HASHTABLE(by_title, 9);
static LIST_HEAD(idle_slots); /* the longest idle comes first */

/* What is left. */
static struct quota total = { KTAPE_USER_SLOTS, MAX_MEMORY };
static struct quota unprivileged = { KTAPE_USER_SLOTS / 2, MAX_MEMORY / 2 };

static bool quota_allows(const struct quota *quota, const struct ktape_declared *event)
{
	return quota->slots && quota->memory >= event->memory;
}

static void quota_charge(struct quota *quota, const struct ktape_declared *event)
{
	quota->slots--;
	quota->memory -= event->memory;
}

static void quota_refund(struct quota *quota, const struct ktape_declared *event)
{
	quota->slots++;
	quota->memory += event->memory;
}

static u32 title_hash(const struct ktape_declared *event)
{
	return jhash(event->title, strlen(event->title), 0);
}

/* The slot that has an equal of @event, or NULL. */
static struct slot *find_slot(const struct ktape_declared *event)
{
	struct slot *slot;

	hash_for_each_possible(by_title, slot, title_link, title_hash(event)) {
		if (ktape_declared_equal(slot->event, event))
			return slot;
	}
	return NULL;
}

/* There is room for @event. Its slot starts out idle. */
static struct slot *fill_slot(struct ktape_declared *event)
{
	const unsigned int number = find_first_zero_bit(filled, KTAPE_USER_SLOTS);
	struct slot *slot = &slots[number];

	__set_bit(number, filled);
	event->status = &status[number];
	event->class.group = KTAPE_USER_GROUP;
	event->class.name = event->title;
	slot->event = event;
	hash_add(by_title, &slot->title_link, title_hash(event));
	list_add_tail(&slot->idle_link, &idle_slots);
	quota_charge(&total, event);
	ktape_class_add(&event->class);
	return slot;
}

static void empty_slot(struct slot *slot)
{
	struct ktape_declared *event = slot->event;
	struct ktape_class *class = &event->class;

	ktape_classes_remove(&class, 1);
	quota_refund(&total, event);
	if (slot->is_unprivileged)
		quota_refund(&unprivileged, event);
	list_del(&slot->idle_link);
	hash_del(&slot->title_link);
	__clear_bit(slot - slots, filled);
	*slot = (struct slot){};
	ktape_declared_free(event);
}

/* Evicts idle events until @quota allows @event, and says whether it does. */
static bool make_room(const struct quota *quota, const struct ktape_declared *event,
		      bool is_privileged)
{
	struct slot *slot, *next;

	list_for_each_entry_safe(slot, next, &idle_slots, idle_link) {
		if (quota_allows(quota, event))
			break;
		if (quota == &unprivileged && !slot->is_unprivileged)
			continue;
		if (is_privileged || list_empty(&slot->event->class.hooks))
			empty_slot(slot);
	}
	return quota_allows(quota, event);
}

/* Finds the slot that has an equal of @event, or else puts @event itself in one. */
static struct slot *take_slot(struct ktape_declared *event, bool is_privileged)
{
	struct slot *slot = find_slot(event);
	const bool needs_charge = !is_privileged && !(slot && slot->is_unprivileged);

	/* In a trace, it would pass for the kernel's event. */
	if (ktape_provider_is_reserved(event->attr.provider) ||
	    ktape_class_find(event->attr.provider, event->attr.name, NULL))
		return ERR_PTR(-EEXIST);
	if (needs_charge && !make_room(&unprivileged, event, is_privileged))
		return ERR_PTR(-ENOSPC);
	if (!slot) {
		if (!make_room(&total, event, is_privileged))
			return ERR_PTR(-ENOSPC);
		event->class.is_untrusted = !is_privileged;
		slot = fill_slot(event);
	}
	if (needs_charge) {
		quota_charge(&unprivileged, event);
		slot->is_unprivileged = true;
	}
	if (!slot->users++)
		list_del_init(&slot->idle_link);
	return slot;
}

int ktape_slot_get(const struct ktape_event_attr *attr, const struct ktape_field_attr *entries,
		   bool is_privileged)
{
	struct ktape_declared *event = ktape_declared_create(attr, entries);
	struct slot *slot;

	if (IS_ERR(event))
		return PTR_ERR(event);
	mutex_lock(&ktape_catalog_lock);
	slot = take_slot(event, is_privileged);
	mutex_unlock(&ktape_catalog_lock);
	if (IS_ERR(slot) || slot->event != event)
		ktape_declared_free(event);
	return IS_ERR(slot) ? PTR_ERR(slot) : slot - slots;
}

void ktape_slot_put(unsigned int number)
{
	struct slot *slot = &slots[number];

	mutex_lock(&ktape_catalog_lock);
	if (!--slot->users)
		list_add_tail(&slot->idle_link, &idle_slots);
	mutex_unlock(&ktape_catalog_lock);
}

const struct ktape_declared *ktape_slot_event(unsigned int number)
{
	return slots[number].event;
}

int ktape_slots_map_status(struct vm_area_struct *vma)
{
	if (vma->vm_flags & (VM_WRITE | VM_EXEC))
		return -EPERM;
	vm_flags_clear(vma, VM_MAYWRITE | VM_MAYEXEC);
	return remap_vmalloc_range(vma, status, vma->vm_pgoff);
}

static int __init add_mark(void)
{
	static const struct ktape_field_attr entries[] __initconst = {
		{ .name = "text", .kind = KTAPE_ATTR_STRING },
		{ .kind = KTAPE_ATTR_END },
	};
	static const struct ktape_event_attr attr __initconst = {
		.provider = KTAPE_USER_GROUP,
		.name = "mark",
		.record_size = sizeof(u64),
		.nr_entries = ARRAY_SIZE(entries),
	};
	struct ktape_declared *mark = ktape_declared_create(&attr, entries);

	if (IS_ERR(mark))
		return PTR_ERR(mark);
	strscpy(mark->title, attr.name, sizeof(mark->title));
	mark->class.lane_ops = mark->class.ops;

	/* It takes the first slot, and never gives it up. */
	BUILD_BUG_ON(KTAPE_USER_MARK_SLOT != 0);
	mutex_lock(&ktape_catalog_lock);
	list_del_init(&fill_slot(mark)->idle_link);
	mutex_unlock(&ktape_catalog_lock);
	return 0;
}

int __init ktape_slots_init(void)
{
	int err;

	slots = kvcalloc(KTAPE_USER_SLOTS, sizeof(*slots), GFP_KERNEL);
	status = vmalloc_user(KTAPE_USER_SLOTS);
	err = slots && status ? add_mark() : -ENOMEM;
	if (err) {
		vfree(status);
		kvfree(slots);
	}
	return err;
}

void ktape_slots_exit(void)
{
	unsigned int number;

	mutex_lock(&ktape_catalog_lock);
	for_each_set_bit(number, filled, KTAPE_USER_SLOTS)
		empty_slot(&slots[number]);
	mutex_unlock(&ktape_catalog_lock);
	vfree(status);
	kvfree(slots);
}
