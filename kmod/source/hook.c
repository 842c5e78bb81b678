// SPDX-License-Identifier: GPL-2.0-or-later
/* Connects a class to a channel: declares it in the metadata, filters it, and attaches it. */
#include <linux/rculist.h>
#include <linux/slab.h>

#include "source/builtin.h"
#include "source/hook.h"

/* Events come and go for as long as a session lasts. */
#define MAX_METADATA_LENGTH SZ_32M

struct allocation {
	struct ktape_hook hook;
	struct list_head dead; /* readers may still be following the hook's own link */
};

struct ktape_hook *ktape_hook_find(const struct ktape_class *class,
				   const struct ktape_selection *selection)
{
	struct ktape_hook *hook;

	list_for_each_entry(hook, &class->hooks, link) {
		if (hook->sink == &selection->sink)
			return hook;
	}
	return NULL;
}

static const struct ktape_class_ops *ops_of(const struct ktape_hook *hook)
{
	return hook->sink->lanes ? hook->class->lane_ops : hook->class->ops;
}

static bool has_room_for(const struct ktape_selection *selection, const struct ktape_class *class)
{
	/* Programs cannot take the kernel's room, nor unprivileged ones that of the others. */
	const unsigned int share = class->is_untrusted			  ? 4 :
				   strcmp(class->group, KTAPE_USER_GROUP) ? 1 :
									    2;

	return selection->next_id < KTAPE_CTF_MAX_ID / share &&
	       READ_ONCE(selection->metadata->text.length) < MAX_METADATA_LENGTH / share;
}

static int declare(struct ktape_hook *hook, struct ktape_selection *selection)
{
	const struct ktape_channel *channel = selection->sink.channel;
	const struct ktape_class *class = hook->class;
	int err;

	if (selection->sink.lanes)
		return ops_of(hook)->declare ? ops_of(hook)->declare(hook) : 0;
	if (selection->sink.wire || (!class->fixed_id && !has_room_for(selection, class))) {
		hook->id = KTAPE_NO_ID;
		return 0;
	}
	if (class->fixed_id) {
		hook->id = class->fixed_id - 1;
	} else {
		hook->id = selection->next_id;
		selection->next_id += class->short_form ? 2 : 1;
	}
	err = ktape_tsdl_add_event(selection->metadata, channel, hook->id, class->title,
				   &class->fields);
	if (err || !class->short_form || !selection->sink.is_plain)
		return err;
	return ktape_tsdl_add_event(selection->metadata, channel, hook->id + 1, class->title,
				    class->short_form);
}

static void link_by_priority(struct ktape_hook *hook)
{
	struct list_head *place;

	list_for_each(place, &hook->class->hooks)
	{
		if (ktape_sink_priority(list_entry(place, struct ktape_hook, link)->sink) <
		    ktape_sink_priority(hook->sink))
			break;
	}
	list_add_tail_rcu(&hook->link, place);
}

static struct ktape_hook *create(struct ktape_class *class, struct ktape_selection *selection)
{
	struct allocation *new = kzalloc(sizeof(*new), GFP_KERNEL);

	if (!new)
		return NULL;
	new->hook.sink = &selection->sink;
	new->hook.class = class;
	if (declare(&new->hook, selection)) {
		kfree(new->hook.xray);
		kfree(new);
		return NULL;
	}
	if (!selection->sink.lanes && !selection->sink.is_aligned && new->hook.id != KTAPE_NO_ID)
		new->hook.plan = ktape_plan_create(&class->fields);
	link_by_priority(&new->hook);
	return &new->hook;
}

static void set_filter(struct ktape_hook *hook, struct ktape_binding *binding)
{
	const bool is_direct = !binding && ktape_hook_is_plain(hook);

	ktape_binding_free_later(
		rcu_replace_pointer(hook->filter, binding, lockdep_is_held(&ktape_catalog_lock)));
	WRITE_ONCE(hook->direct, is_direct ? hook->sink->streams : &ktape_detour);
	if (hook->is_attached && ops_of(hook)->update)
		ops_of(hook)->update(hook);
}

/* Attaches an enabled hook if @run, and detaches it if not, which cannot fail. */
int ktape_hook_run(struct ktape_hook *hook, bool run)
{
	int err = 0;

	if (hook->is_attached == (run && hook->is_enabled))
		return 0;
	/* Pairs with the acquire in ktape_hook_is_attached(). The filter comes first. */
	smp_store_release(&hook->is_attached, !hook->is_attached);
	if (hook->is_attached)
		err = ops_of(hook)->attach(hook);
	else
		ops_of(hook)->detach(hook);
	if (err)
		WRITE_ONCE(hook->is_attached, false);
	return err;
}

/* The class is in the metadata before its source can write. */
int ktape_hook_enable(struct ktape_class *class, struct ktape_selection *selection,
		      const struct ktape_filter *filter)
{
	struct ktape_hook *hook = ktape_hook_find(class, selection) ?: create(class, selection);
	struct ktape_binding *binding = NULL;
	int err;

	if (!hook)
		return -ENOMEM;
	if (filter) {
		binding = ktape_filter_bind(filter, &class->fields, selection->sink.streams);
		if (!binding)
			return -ENOMEM;
	}
	set_filter(hook, binding);
	hook->is_enabled = true;
	err = ktape_hook_run(hook, selection->is_running);
	hook->is_enabled = !err;
	return err;
}

/* The filter stays, since a source may still be on its way to it. */
void ktape_hook_disable(struct ktape_hook *hook)
{
	hook->is_enabled = false;
	ktape_hook_run(hook, false);
}

/* Detaches the hook and moves it to the list @dead. */
void ktape_hook_unlink(struct ktape_hook *hook, struct list_head *dead)
{
	ktape_hook_disable(hook);
	list_del_rcu(&hook->link);
	list_add(&container_of(hook, struct allocation, hook)->dead, dead);
}

/* Returns when nothing is writing through them any more. */
void ktape_hooks_free(struct list_head *dead)
{
	struct allocation *old, *next;

	ktape_probes_wait();
	list_for_each_entry_safe(old, next, dead, dead) {
		ktape_binding_free_later(rcu_dereference_protected(old->hook.filter, true));
		kfree(old->hook.plan);
		kfree(old->hook.xray);
		kfree(old);
	}
}
