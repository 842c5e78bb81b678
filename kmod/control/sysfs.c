// SPDX-License-Identifier: GPL-2.0-or-later
/* /sys/kernel/ktape, as Documentation/ABI describes it. */
#include <linux/capability.h>
#include <linux/kobject.h>
#include <linux/slab.h>

#include "control/command.h"
#include "control/sysfs.h"
#include "control/trigger.h"

#define MORE "...\n"

/* A directory. Removing it waits for its files' operations, so it needs no references. */
struct ktape_node {
	struct kobject kobj;
	struct list_head link;
	struct ktape_session *session;
	const struct ktape_channel *channel; /* in and below a channel's directory */
	const struct ktape_stream *stream; /* in a CPU's directory */
};

static struct kobject *root_dir, *sessions_dir;

static struct ktape_node *node_of(struct kobject *kobj)
{
	return container_of(kobj, struct ktape_node, kobj);
}

/* Counts say what other users are doing, so every file is root's. */
#define ATTR_RO(_name) static struct kobj_attribute _name##_attr = __ATTR_RO_MODE(_name, 0400)
#define ATTR_RW(_name) static struct kobj_attribute _name##_attr = __ATTR_RW_MODE(_name, 0600)

/* A file that takes a command, which @_call carries out. */
#define COMMAND_ATTR(_name, _mode, _show, _call)                                        \
	static ssize_t _name##_store(struct kobject *kobj, struct kobj_attribute *attr, \
				     const char *buf, size_t count)                     \
	{                                                                               \
		return capable(CAP_SYS_ADMIN) ? (_call) ?: count : -EPERM;              \
	}                                                                               \
	static struct kobj_attribute _name##_attr = __ATTR(_name, _mode, _show, _name##_store)

static ssize_t version_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d.%d\n", KTAPE_VERSION_MAJOR, KTAPE_VERSION_MINOR);
}

static ssize_t memory_used_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", ktape_memory_used());
}

static ssize_t memory_limit_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", ktape_memory_limit());
}

static ssize_t memory_limit_store(struct kobject *kobj, struct kobj_attribute *attr,
				  const char *buf, size_t count)
{
	char *end;
	const u64 bytes = memparse(buf, &end);

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (buf[0] < '0' || buf[0] > '9' || *skip_spaces(end))
		return -EINVAL;
	return ktape_memory_set_limit(bytes) ?: count;
}

static struct kobj_attribute version_attr = __ATTR_RO(version);
ATTR_RO(memory_used);
ATTR_RW(memory_limit);
COMMAND_ATTR(create, 0200, NULL, ktape_command_create(buf));
COMMAND_ATTR(destroy, 0200, NULL, ktape_command_destroy(buf));

static struct attribute *root_attrs[] = {
	&version_attr.attr, &memory_used_attr.attr, &memory_limit_attr.attr,
	&create_attr.attr,  &destroy_attr.attr,	    NULL,
};

static const struct attribute_group root_group = { .attrs = root_attrs };

/* The totals of a stream, a channel or a session, whichever the directory stands for. */
static struct ktape_channel_info count(struct kobject *kobj)
{
	const struct ktape_node *node = node_of(kobj);
	struct ktape_channel_info info = {};
	const struct ktape_channel *channel;
	u32 id;

	if (node->stream)
		ktape_stream_count(node->stream, &info);
	else if (node->channel)
		ktape_channel_count(node->channel, &info);
	else
		for (id = 0; (channel = ktape_session_channel(node->session, id)); id++)
			ktape_channel_count(channel, &info);
	return info;
}

#define COUNT_ATTR(_name, _field)                                                                 \
	static ssize_t _name##_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf) \
	{                                                                                         \
		return sysfs_emit(buf, "%llu\n", count(kobj)._field);                             \
	}                                                                                         \
	ATTR_RO(_name)

COUNT_ATTR(events_written, written);
COUNT_ATTR(events_read, read);
COUNT_ATTR(events_lost, lost);
COUNT_ATTR(events_overwritten, overwritten);
COUNT_ATTR(memory, memory);
COUNT_ATTR(threads_unserved, unserved);

static struct attribute *count_attrs[] = {
	&events_written_attr.attr,     &events_read_attr.attr, &events_lost_attr.attr,
	&events_overwritten_attr.attr, &memory_attr.attr,      NULL,
};

static const struct attribute_group count_group = { .attrs = count_attrs };

static ssize_t enable_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%d\n",
			  READ_ONCE(node_of(kobj)->session->state) == KTAPE_STATE_RUNNING);
}

static ssize_t enable_store(struct kobject *kobj, struct kobj_attribute *attr, const char *buf,
			    size_t count)
{
	unsigned int run;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (kstrtouint(buf, 10, &run) || run > 1)
		return -EINVAL;
	return ktape_session_run(node_of(kobj)->session, run) ?: count;
}

static ssize_t triggers_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	static const char *const actions[] = { KTAPE_ACTION_NAMES };
	static const char *const causes[] = { KTAPE_CAUSE_NAMES };
	struct ktape_trigger info = {};
	int length = 0;

	for (info.number = 1; info.number <= KTAPE_MAX_TRIGGERS; info.number++) {
		if (ktape_trigger_info(node_of(kobj)->session, &info))
			continue;
		length += sysfs_emit_at(
			buf, length, "%u %s on=%s keep=%lluns times=%llu fired=%llu missed=%llu\n",
			info.number, actions[info.action], causes[info.cause], info.keep_ns,
			info.limit, info.nr_fired, info.nr_missed);
	}
	return length;
}

ATTR_RW(enable);
ATTR_RO(triggers);
COMMAND_ATTR(trigger, 0200, NULL, ktape_command_trigger(node_of(kobj)->session, buf));
COMMAND_ATTR(add_trigger, 0200, NULL, ktape_command_add_trigger(node_of(kobj)->session, buf));
COMMAND_ATTR(remove_trigger, 0200, NULL, ktape_command_remove_trigger(node_of(kobj)->session, buf));
COMMAND_ATTR(add_channel, 0200, NULL, ktape_command_add_channel(node_of(kobj)->session, buf));

static struct attribute *session_attrs[] = {
	&enable_attr.attr,
	&add_channel_attr.attr,
	&triggers_attr.attr,
	&trigger_attr.attr,
	&add_trigger_attr.attr,
	&remove_trigger_attr.attr,
	NULL,
};

static const struct attribute_group session_group = { .attrs = session_attrs };

static ssize_t format_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	static const char *const names[] = { KTAPE_FORMAT_NAMES };

	return sysfs_emit(buf, "%s\n", names[node_of(kobj)->channel->attr.format]);
}

static ssize_t mode_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	static const char *const names[] = { KTAPE_MODE_NAMES };

	return sysfs_emit(buf, "%s\n", names[node_of(kobj)->channel->attr.mode]);
}

static ssize_t layout_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	static const char *const names[] = { KTAPE_LAYOUT_NAMES };

	return sysfs_emit(buf, "%s\n", names[node_of(kobj)->channel->attr.layout]);
}

static ssize_t contexts_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	static const char *const names[] = { KTAPE_CONTEXT_NAMES };
	int length = 0, id;

	for (id = 0; id < KTAPE_NR_CONTEXTS; id++) {
		if (node_of(kobj)->channel->attr.contexts & BIT_ULL(id))
			length += sysfs_emit_at(buf, length, "%s\n", names[id]);
	}
	return length;
}

static ssize_t max_event_size_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%u\n", node_of(kobj)->channel->attr.max_event_size);
}

static ssize_t buffer_size_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", node_of(kobj)->channel->attr.buffer_size);
}

static ssize_t packet_size_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%llu\n", node_of(kobj)->channel->attr.packet_size);
}

static ssize_t events_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	const struct ktape_node *node = node_of(kobj);
	const struct ktape_selection *selection =
		ktape_session_selection(node->session, node->channel->id);
	struct ktape_textbuf text = {};
	ssize_t ret = selection ? ktape_selection_list(selection, &text) : 0;

	if (!ret && text.length) {
		int length = min_t(size_t, text.length, PAGE_SIZE - sizeof(MORE));

		while (text.data[length - 1] != '\n')
			length--;
		ret = sysfs_emit(buf, "%.*s%s", length, text.data,
				 length < text.length ? MORE : "");
	}
	ktape_text_free(&text);
	return ret;
}

ATTR_RO(format);
ATTR_RO(mode);
ATTR_RO(buffer_size);
ATTR_RO(packet_size);
ATTR_RO(layout);
ATTR_RO(contexts);
ATTR_RO(max_event_size);
COMMAND_ATTR(events, 0600, events_show,
	     ktape_command_switch(node_of(kobj)->session, node_of(kobj)->channel->id, buf));
COMMAND_ATTR(add_function, 0200, NULL,
	     ktape_command_add_function(node_of(kobj)->session, node_of(kobj)->channel->id, buf));

static struct attribute *channel_attrs[] = {
	&format_attr.attr,
	&mode_attr.attr,
	&buffer_size_attr.attr,
	&packet_size_attr.attr,
	&layout_attr.attr,
	&contexts_attr.attr,
	&max_event_size_attr.attr,
	&events_attr.attr,
	&add_function_attr.attr,
	&threads_unserved_attr.attr,
	NULL,
};

static const struct attribute_group channel_group = { .attrs = channel_attrs };

static void node_release(struct kobject *kobj)
{
	kfree(node_of(kobj));
}

#define NODE_TYPE(_name, ...)                                                        \
	static const struct attribute_group *_name##_groups[] = { __VA_ARGS__ };     \
	static const struct kobj_type _name##_type = { .release = node_release,      \
						       .sysfs_ops = &kobj_sysfs_ops, \
						       .default_groups = _name##_groups }

NODE_TYPE(folder, NULL);
NODE_TYPE(channel, &channel_group, &count_group, NULL);
NODE_TYPE(stream, &count_group, NULL);

static struct ktape_node *add_node(const struct ktape_node *template, const struct kobj_type *type,
				   struct kobject *parent, const char *name)
{
	struct ktape_node *node = kmemdup(template, sizeof(*node), GFP_KERNEL);

	if (!node)
		return NULL;
	if (kobject_init_and_add(&node->kobj, type, parent, "%s", name)) {
		kobject_put(&node->kobj);
		return NULL;
	}
	list_add(&node->link, &node->session->nodes);
	return node;
}

int ktape_sysfs_add_session(struct ktape_session *session)
{
	const struct ktape_node template = { .session = session };
	struct ktape_node *node = add_node(&template, &folder_type, sessions_dir, session->name);

	/* Its files come last, since writing to them adds nodes. */
	if (node && add_node(&template, &folder_type, &node->kobj, "channels") &&
	    !sysfs_create_group(&node->kobj, &count_group) &&
	    !sysfs_create_group(&node->kobj, &session_group))
		return 0;
	ktape_sysfs_remove(session);
	return -ENOMEM;
}

/* Whatever these two add, even if they fail, goes with the session's directory. */
int ktape_sysfs_add_channel(struct ktape_session *session, const struct ktape_channel *channel)
{
	struct ktape_node *top = list_last_entry(&session->nodes, struct ktape_node, link);
	const struct ktape_node template = { .session = session, .channel = channel };

	lockdep_assert_held(&session->lock);
	if (!add_node(&template, &channel_type, &list_prev_entry(top, link)->kobj,
		      channel->attr.name))
		return -ENOMEM;
	return ktape_sysfs_add_streams(session, channel);
}

static struct ktape_node *find_node(const struct ktape_node *like)
{
	struct ktape_node *node;

	list_for_each_entry(node, &like->session->nodes, link) {
		if (node->channel == like->channel && node->stream == like->stream)
			return node;
	}
	return NULL;
}

/* Gives a directory to each stream that has none. */
int ktape_sysfs_add_streams(struct ktape_session *session, const struct ktape_channel *channel)
{
	struct ktape_node template = { .session = session, .channel = channel };
	struct ktape_node *parent = find_node(&template);

	lockdep_assert_held(&session->lock);
	ktape_for_each_stream(template.stream, channel) {
		char name[16];

		snprintf(name, sizeof(name), "%s%u", channel->pool ? "stream" : "cpu",
			 template.stream->cpu);
		if (!parent || !(find_node(&template) ||
				 add_node(&template, &stream_type, &parent->kobj, name)))
			return -ENOMEM;
	}
	return 0;
}

void ktape_sysfs_remove(struct ktape_session *session)
{
	struct ktape_node *node, *next;

	list_for_each_entry_safe(node, next, &session->nodes, link) {
		list_del(&node->link);
		kobject_del(&node->kobj);
		kobject_put(&node->kobj);
	}
}

int __init ktape_sysfs_init(void)
{
	root_dir = kobject_create_and_add("ktape", kernel_kobj);
	if (!root_dir)
		return -ENOMEM;
	sessions_dir = kobject_create_and_add("sessions", root_dir);
	if (sessions_dir && !sysfs_create_group(root_dir, &root_group))
		return 0;
	kobject_put(sessions_dir);
	kobject_put(root_dir);
	return -ENOMEM;
}

void ktape_sysfs_exit(void)
{
	sysfs_remove_group(root_dir, &root_group);
	kobject_put(sessions_dir);
	kobject_put(root_dir);
}
