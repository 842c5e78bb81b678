// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A channel keeps the patterns that it was given, as rules, so that a class which
 * appears later is treated as if it had been there all along.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/slab.h>

#include "source/hook.h"
#include "source/lanes.h"
#include "source/tracepoint.h"

#define MAX_RULES 8192

struct rule {
	struct list_head link;
	struct ktape_filter *filter;
	bool enables;
	bool has_matched;
	char pattern[];
};

static LIST_HEAD(selections);

static int apply(struct rule *rule, struct ktape_class *class, struct ktape_selection *selection)
{
	struct ktape_hook *hook;

	rule->has_matched = true;
	if (rule->enables)
		return ktape_hook_enable(class, selection, rule->filter);
	hook = ktape_hook_find(class, selection);
	if (hook)
		ktape_hook_disable(hook);
	return 0;
}

static void apply_latest_rule(struct ktape_class *class, struct ktape_selection *selection)
{
	struct rule *rule, *latest = NULL;
	int err;

	list_for_each_entry(rule, &selection->rules, link) {
		if (ktape_class_matches(class, rule->pattern, &selection->sink)) {
			rule->has_matched = true;
			latest = rule;
		}
	}
	err = latest ? apply(latest, class, selection) : 0;
	if (err)
		pr_warn_ratelimited("cannot record %s:%s: error %d\n", class->group, class->name,
				    err);
}

void ktape_class_add(struct ktape_class *class)
{
	struct ktape_selection *selection;

	lockdep_assert_held(&ktape_catalog_lock);
	INIT_LIST_HEAD(&class->hooks);
	list_add_tail(&class->link, &ktape_catalog);
	list_for_each_entry(selection, &selections, link)
		apply_latest_rule(class, selection);
}

void ktape_classes_remove(struct ktape_class *const *classes, unsigned int count)
{
	struct ktape_hook *hook, *next;
	LIST_HEAD(dead);
	unsigned int i;

	lockdep_assert_held(&ktape_catalog_lock);
	for (i = 0; i < count; i++) {
		list_for_each_entry_safe(hook, next, &classes[i]->hooks, link)
			ktape_hook_unlink(hook, &dead);
		list_del(&classes[i]->link);
	}
	if (!list_empty(&dead))
		ktape_hooks_free(&dead);
}

static void free_rules(struct list_head *rules)
{
	struct rule *rule, *next;

	list_for_each_entry_safe(rule, next, rules, link) {
		ktape_filter_free(rule->filter);
		kfree(rule);
	}
}

/*
 * Drops the rules that @newest has overridden everywhere. Only a disabled hook can
 * still be bound to one of their filters, and it is bound anew before it runs again.
 */
static void drop_rules_before(struct ktape_selection *selection, struct rule *newest)
{
	const bool covers_all = !strcmp(newest->pattern, "*");
	bool has_filters = false;
	struct rule *rule, *next;
	LIST_HEAD(dropped);

	list_for_each_entry_safe(rule, next, &selection->rules, link) {
		if (rule == newest || (!covers_all && strcmp(rule->pattern, newest->pattern)))
			continue;
		newest->has_matched |= rule->has_matched;
		list_move(&rule->link, &dropped);
		selection->nr_rules--;
		has_filters |= !!rule->filter;
	}
	if (has_filters)
		ktape_probes_wait();
	free_rules(&dropped);
}

static int add_rule(struct ktape_selection *selection, struct rule *rule)
{
	struct ktape_class *class;
	int err = 0;

	list_add_tail(&rule->link, &selection->rules);
	selection->nr_rules++;
	ktape_for_each_class(class) {
		if (ktape_class_matches(class, rule->pattern, &selection->sink))
			err = apply(rule, class, selection) ?: err;
		cond_resched();
	}
	if (!err)
		drop_rules_before(selection, rule);
	return err;
}

/* Does the pattern match anything, or may it wait for something to match? */
bool ktape_selection_would_take(const struct ktape_selection *selection,
				const struct ktape_switch *request)
{
	const struct rule *rule;
	bool is_known = false;

	if (request->may_be_pending || str_has_prefix(request->pattern, KTAPE_USER_GROUP ":"))
		return request->pattern[0];

	/* What is pending can be taken back. */
	mutex_lock(&ktape_catalog_lock);
	list_for_each_entry(rule, &selection->rules, link)
		is_known |= !request->enables && !strcmp(rule->pattern, request->pattern);
	mutex_unlock(&ktape_catalog_lock);
	return is_known || ktape_catalog_matches(request->pattern, &selection->sink);
}

int ktape_selection_switch(struct ktape_selection *selection, const struct ktape_switch *request)
{
	const size_t size = strlen(request->pattern) + 1;
	struct rule *rule = NULL;
	int err = -ENOENT;

	if (!ktape_selection_would_take(selection, request))
		goto err_free;
	err = -ENOSPC;
	if (selection->nr_rules >= MAX_RULES && strcmp(request->pattern, "*"))
		goto err_free;
	err = -ENOMEM;
	rule = kzalloc(struct_size(rule, pattern, size), GFP_KERNEL);
	if (!rule)
		goto err_free;
	rule->filter = request->filter;
	rule->enables = request->enables;
	memcpy(rule->pattern, request->pattern, size);

	mutex_lock(&ktape_catalog_lock);
	err = add_rule(selection, rule);
	mutex_unlock(&ktape_catalog_lock);
	return err;

err_free:
	ktape_filter_free(request->filter);
	return err;
}

/* Stopping cannot fail. The caller then waits with ktape_probes_wait(). */
int ktape_selection_run(struct ktape_selection *selection, bool run)
{
	struct ktape_class *class;
	int err = 0;

	mutex_lock(&ktape_catalog_lock);
	selection->is_running = run;
	ktape_for_each_class(class) {
		struct ktape_hook *hook = ktape_hook_find(class, selection);

		err = hook ? ktape_hook_run(hook, run) : 0;
		if (err)
			break;
		cond_resched();
	}
	mutex_unlock(&ktape_catalog_lock);
	return err;
}

static bool is_enabled(const struct ktape_class *class, const struct ktape_selection *selection)
{
	const struct ktape_hook *hook = class ? ktape_hook_find(class, selection) : NULL;

	return hook && hook->is_enabled;
}

static bool is_syscall(const struct ktape_class *class)
{
	return !strcmp(class->group, KTAPE_SYSCALL_GROUP);
}

static int list_classes(const struct ktape_selection *selection, struct ktape_textbuf *text)
{
	const struct ktape_class *class, *sibling = NULL;
	bool has_every_syscall = true;

	ktape_for_each_class(class)
		has_every_syscall &= !is_syscall(class) || is_enabled(class, selection);

	ktape_for_each_class(class) {
		if ((sibling && class == sibling) || class->is_unlisted ||
		    !is_enabled(class, selection) || (has_every_syscall && is_syscall(class)))
			continue;
		sibling = ktape_class_sibling(class);
		if (ktape_text_add(text, "%s:%s\n", class->group,
				   is_enabled(sibling, selection) ? class->family : class->name))
			return -ENOMEM;
	}
	return has_every_syscall ? ktape_text_add(text, KTAPE_SYSCALL_GROUP ":*\n") : 0;
}

/* As CHANNEL_EVENTS gives it. */
int ktape_selection_list(const struct ktape_selection *selection, struct ktape_textbuf *text)
{
	const struct rule *rule;
	int err;

	mutex_lock(&ktape_catalog_lock);
	err = list_classes(selection, text);
	list_for_each_entry(rule, &selection->rules, link) {
		if (rule->enables && !rule->has_matched)
			err = err ?: ktape_text_add(text, "+%s\n", rule->pattern);
	}
	mutex_unlock(&ktape_catalog_lock);
	return err;
}

static struct ktape_selection *create(const struct ktape_sink *sink,
				      struct ktape_metadata *metadata)
{
	struct ktape_selection *selection = kzalloc(sizeof(*selection), GFP_KERNEL);

	if (!selection)
		return ERR_PTR(-ENOMEM);
	selection->sink = *sink;
	selection->metadata = metadata;
	selection->next_id = KTAPE_FIRST_FREE_ID;
	INIT_LIST_HEAD(&selection->functions);
	INIT_LIST_HEAD(&selection->rules);
	mutex_lock(&ktape_catalog_lock);
	list_add_tail(&selection->link, &selections);
	mutex_unlock(&ktape_catalog_lock);
	return selection;
}

/* All the arguments outlive the selection. */
struct ktape_selection *ktape_selection_create(struct ktape_channel *channel,
					       const struct ktape_audience *audience,
					       atomic64_t *sequence,
					       struct ktape_metadata *metadata)
{
	const struct ktape_channel_attr *attr = &channel->attr;
	const struct ktape_sink sink = {
		.streams = channel->streams,
		.channel = channel,
		.audience = audience,
		.contexts = ktape_contexts_create(attr->contexts, channel->domain->cpus, sequence),
		.max_event_size = attr->max_event_size,
		.is_aligned = attr->layout == KTAPE_LAYOUT_ALIGNED,
		.is_plain = attr->layout == KTAPE_LAYOUT_PACKED && !attr->contexts,
	};
	struct ktape_selection *selection;
	int err;

	if (IS_ERR(sink.contexts))
		return ERR_CAST(sink.contexts);
	err = ktape_tsdl_add_stream(metadata, channel, ktape_contexts_fields(sink.contexts));
	selection = err ? ERR_PTR(err) : create(&sink, metadata);
	if (IS_ERR(selection))
		ktape_contexts_free(sink.contexts);
	return selection;
}

/* For an XRay or ovni channel. @lanes outlive the selection. */
struct ktape_selection *ktape_selection_create_lanes(struct ktape_lanes *lanes)
{
	const struct ktape_sink sink = {
		.streams = lanes->gates,
		.channel = lanes->channel,
		.audience = lanes->audience,
		.lanes = lanes,
	};

	return create(&sink, NULL);
}

/* Its events trip @wire and are not recorded. It borrows the gates and scratch areas of @host. */
struct ktape_selection *ktape_selection_create_tripwire(const struct ktape_sink *host,
							struct ktape_tripwire *wire)
{
	const struct ktape_sink sink = {
		.streams = host->streams,
		.channel = host->channel,
		.audience = host->audience,
		.wire = wire,
	};

	return create(&sink, NULL);
}

/* It is stopped, and has no functions left. */
void ktape_selection_free(struct ktape_selection *selection)
{
	struct ktape_class *class;
	LIST_HEAD(dead);

	mutex_lock(&ktape_catalog_lock);
	list_del(&selection->link);
	ktape_for_each_class(class) {
		struct ktape_hook *hook = ktape_hook_find(class, selection);

		if (hook)
			ktape_hook_unlink(hook, &dead);
	}
	mutex_unlock(&ktape_catalog_lock);

	if (!list_empty(&dead))
		ktape_hooks_free(&dead);
	free_rules(&selection->rules);
	if (selection->sink.contexts)
		ktape_contexts_free(selection->sink.contexts);
	kvfree(selection->sink.syscalls);
	kfree(selection);
}
