// SPDX-License-Identifier: GPL-2.0-or-later
/* What ktape.ko exports to modules that declare events with <ktape/event.h>. */
#include <linux/err.h>
#include <linux/export.h>
#include <linux/rcupdate.h>
#include <linux/string.h>
#include <ktape/event.h>

#include "source/declared.h"

#define BATCH 64U

static int register_event(struct ktape_event_handle *event)
{
	const struct ktape_event_attr *attr = event->attr;
	struct ktape_declared *declared;
	struct ktape_class *class;

	if (attr->size != sizeof(*attr) || attr->entry_size != sizeof(struct ktape_field_attr))
		return -EINVAL;
	declared = ktape_declared_create(attr, (const void *)(unsigned long)attr->entries);
	if (IS_ERR(declared))
		return PTR_ERR(declared);

	class = &declared->class;
	class->group = declared->attr.provider;
	class->name = declared->attr.name;
	if (ktape_provider_is_reserved(class->group) ||
	    ktape_class_find(class->group, class->name, NULL)) {
		ktape_declared_free(declared);
		return -EEXIST;
	}
	declared->status = &event->status;
	ktape_class_add(class);
	rcu_assign_pointer(event->declared, declared);
	return 0;
}

/* A batch shares its grace periods. */
static void unregister_batch(struct ktape_event_handle *const *events, unsigned int count)
{
	struct ktape_class *classes[BATCH];
	unsigned int i, nr_classes = 0;

	for (i = 0; i < count; i++) {
		struct ktape_declared *declared;

		declared = rcu_replace_pointer(events[i]->declared, NULL,
					       lockdep_is_held(&ktape_catalog_lock));
		if (declared)
			classes[nr_classes++] = &declared->class;
	}
	synchronize_rcu();
	ktape_classes_remove(classes, nr_classes);
	for (i = 0; i < nr_classes; i++)
		ktape_declared_free(container_of(classes[i], struct ktape_declared, class));
}

static void unregister_events(struct ktape_event_handle *const *events, unsigned int count)
{
	unsigned int i;

	for (i = 0; i < count; i += BATCH)
		unregister_batch(events + i, min(count - i, BATCH));
}

int ktape_events_register(struct ktape_event_handle *const *events, unsigned int count)
{
	unsigned int i;
	int err = 0;

	mutex_lock(&ktape_catalog_lock);
	for (i = 0; i < count; i++) {
		err = register_event(events[i]);
		if (err) {
			unregister_events(events, i);
			break;
		}
	}
	mutex_unlock(&ktape_catalog_lock);
	return err;
}
EXPORT_SYMBOL_GPL(ktape_events_register);

void ktape_events_unregister(struct ktape_event_handle *const *events, unsigned int count)
{
	mutex_lock(&ktape_catalog_lock);
	unregister_events(events, count);
	mutex_unlock(&ktape_catalog_lock);
}
EXPORT_SYMBOL_GPL(ktape_events_unregister);

/* Any context, NMI included, and also while the event is being unregistered. */
void ktape_event_emit(struct ktape_event_handle *event, const void *record)
{
	const struct ktape_declared *declared;

	rcu_read_lock_sched_notrace();
	declared = rcu_dereference_sched(event->declared);
	if (declared)
		ktape_class_emit(&declared->class, record, declared->record_size);
	rcu_read_unlock_sched_notrace();
}
EXPORT_SYMBOL_GPL(ktape_event_emit);
