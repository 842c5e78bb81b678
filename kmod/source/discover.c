// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Finds the kernel's events. A module lists its own. Those of the kernel proper can
 * be had only by group and name, which a private mount of tracefs supplies.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/file.h>
#include <linux/module.h>
#include <linux/mount.h>
#include <linux/slab.h>
#include <linux/trace_events.h>

#include "source/generic.h"
#include "source/syscall.h"

struct listing {
	struct dir_context context;
	struct ktape_textbuf names; /* each ends in '/' */
	int err;
};

/* The events of one module, or of the kernel proper. */
struct provider {
	struct list_head link;
	const struct module *module;
	unsigned int count, capacity;
	struct ktape_class **classes;
};

static LIST_HEAD(providers); /* the catalog's lock guards it */

static struct provider *add_provider(const struct module *module)
{
	struct provider *provider = kzalloc(sizeof(*provider), GFP_KERNEL);

	if (provider) {
		provider->module = module;
		list_add(&provider->link, &providers);
	}
	return provider;
}

static void remove_provider(struct provider *provider)
{
	ktape_classes_remove(provider->classes, provider->count);
	while (provider->count)
		ktape_generic_class_free(container_of(provider->classes[--provider->count],
						      struct ktape_generic_class, class));
	list_del(&provider->link);
	kfree(provider->classes);
	kfree(provider);
}

static int make_room(struct provider *provider)
{
	const unsigned int capacity = 2 * provider->capacity ?: 16;
	struct ktape_class **classes;

	if (provider->count < provider->capacity)
		return 0;
	classes = krealloc_array(provider->classes, capacity, sizeof(*classes), GFP_KERNEL);
	if (!classes)
		return -ENOMEM;
	provider->classes = classes;
	provider->capacity = capacity;
	return 0;
}

static bool is_tracepoint(const struct trace_event_call *call)
{
	return call->flags & TRACE_EVENT_FL_TRACEPOINT && !(call->flags & TRACE_EVENT_FL_DYNAMIC) &&
	       call->class->perf_probe;
}

static void add_event(struct provider *provider, struct trace_event_call *call)
{
	struct ktape_generic_class *generic = ERR_PTR(-ENOMEM);

	if (provider && !make_room(provider))
		generic = ktape_generic_class_create(call);
	if (IS_ERR(generic)) {
		pr_warn("cannot offer %s:%s: error %ld\n", call->class->system,
			trace_event_name(call), PTR_ERR(generic));
		return;
	}
	provider->classes[provider->count++] = &generic->class;
	ktape_class_add(&generic->class);
}

/* This runs before a module's init function and after its exit function. */
static int module_changed(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *module = ((struct tp_module *)data)->mod;
	struct provider *provider, *next;
	unsigned int i;

	if (!module->num_trace_events)
		return NOTIFY_DONE;
	mutex_lock(&ktape_catalog_lock);
	if (state == MODULE_STATE_COMING) {
		provider = add_provider(module);
		for (i = 0; i < module->num_trace_events; i++) {
			if (is_tracepoint(module->trace_events[i]))
				add_event(provider, module->trace_events[i]);
		}
	} else {
		list_for_each_entry_safe(provider, next, &providers, link) {
			if (provider->module == module)
				remove_provider(provider);
		}
	}
	mutex_unlock(&ktape_catalog_lock);
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = module_changed };

static bool __init add_name(struct dir_context *context, const char *name, int length,
			    loff_t position, u64 inode, unsigned int type)
{
	struct listing *listing = container_of(context, struct listing, context);

	if (type == DT_DIR && name[0] != '.')
		listing->err = ktape_text_add(&listing->names, "%.*s/", length, name);
	return !listing->err;
}

/* Calls @visit for each directory in events/@group, or in events if @group is "". */
static int __init visit_directories(struct vfsmount *tracefs, const char *group,
				    int (*visit)(struct vfsmount *, const char *group,
						 const char *name))
{
	struct listing listing = { .context.actor = add_name };
	char path[sizeof("events/") + NAME_MAX];
	struct file *directory;
	char *rest, *name;
	int err;

	snprintf(path, sizeof(path), "events/%s", group);
	directory = file_open_root_mnt(tracefs, path, O_RDONLY | O_DIRECTORY, 0);
	if (IS_ERR(directory))
		return PTR_ERR(directory);
	/* Some kernels return a positive number for success. */
	err = iterate_dir(directory, &listing.context);
	err = err < 0 ? err : listing.err;
	fput(directory);

	for (rest = listing.names.data; !err && (name = strsep(&rest, "/")) && *name;)
		err = visit(tracefs, group, name);
	ktape_text_free(&listing.names);
	return err;
}

static int __init visit_event(struct vfsmount *tracefs, const char *group, const char *name)
{
	const bool is_syscall = !strcmp(group, KTAPE_SYSCALL_GROUP);
	struct trace_event_file *file;
	struct trace_event_call *call;

	if (is_syscall && !str_has_prefix(name, "sys_enter_"))
		return 0;
	/* This fails for ftrace's own records, which are no events. */
	file = trace_get_event_file(NULL, group, name);
	if (IS_ERR(file))
		return 0;
	call = file->event_call;

	mutex_lock(&ktape_catalog_lock);
	if (is_tracepoint(call)) {
		if (!call->module && !ktape_class_find(group, name, NULL)) {
			ktape_generic_offer_anchor(call);
			add_event(list_first_entry(&providers, struct provider, link), call);
		}
	} else if (is_syscall && !(call->flags & TRACE_EVENT_FL_DYNAMIC)) {
		ktape_syscall_learn(call->data);
	}
	mutex_unlock(&ktape_catalog_lock);
	trace_put_event_file(file);
	return 0;
}

static int __init visit_group(struct vfsmount *tracefs, const char *none, const char *group)
{
	const int err = visit_directories(tracefs, group, visit_event);

	/* It may have gone with its module. */
	return err == -ENOENT ? 0 : err;
}

static int __init find_kernel_events(void)
{
	struct file_system_type *type = get_fs_type("tracefs");
	struct vfsmount *tracefs;
	int err;

	if (!type)
		return -ENODEV;
	tracefs = vfs_kern_mount(type, 0, type->name, NULL);
	module_put(type->owner);
	if (IS_ERR(tracefs))
		return PTR_ERR(tracefs);
	err = visit_directories(tracefs, "", visit_group);
	mntput(tracefs);
	return err;
}

static void remove_providers(void)
{
	struct provider *provider, *next;

	mutex_lock(&ktape_catalog_lock);
	list_for_each_entry_safe(provider, next, &providers, link)
		remove_provider(provider);
	mutex_unlock(&ktape_catalog_lock);
}

int __init ktape_generic_init(void)
{
	int err = ktape_generic_probes_init();

	if (err)
		return err;
	err = add_provider(NULL) ? find_kernel_events() : -ENOMEM;
	/* A kernel in lockdown has none to show, and the other events still work. */
	if (err && err != -ENOMEM)
		pr_warn("cannot list the kernel's tracepoints: error %d\n", err);
	if (err != -ENOMEM)
		err = register_tracepoint_module_notifier(&module_notifier);
	if (err) {
		remove_providers();
		ktape_generic_probes_exit();
	}
	return err;
}

void ktape_generic_exit(void)
{
	unregister_tracepoint_module_notifier(&module_notifier);
	remove_providers();
	ktape_generic_probes_exit();
}
