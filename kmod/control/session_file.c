// SPDX-License-Identifier: GPL-2.0-or-later
/* The file that controls one session. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/poll.h>

#include "control/files.h"
#include "control/ioctl.h"
#include "control/trigger.h"

static int session_info(struct ktape_session *session, void __user *arg)
{
	struct ktape_session_info info;
	int err;

	err = ktape_arg_get(&info, sizeof(info), KTAPE_SIZE_V1(ktape_session_info, reserved), arg);
	if (err)
		return err;
	info = (struct ktape_session_info){ .size = info.size };
	ktape_session_info(session, &info);
	return ktape_arg_put(arg, &info);
}

static int put_metadata(struct ktape_metadata *metadata, void __user *arg)
{
	int err;

	mutex_lock(&metadata->lock);
	err = ktape_text_put(arg, &metadata->text);
	mutex_unlock(&metadata->lock);
	return err;
}

static int session_maps(struct ktape_session *session, void __user *arg)
{
	static const struct ktape_textbuf none;
	struct ktape_hints *hints = ktape_session_hints(session);
	struct ktape_metadata *maps = hints ? ktape_hints_maps(hints) : NULL;

	return maps ? put_metadata(maps, arg) : ktape_text_put(arg, &none);
}

static int channel_create(struct ktape_session *session, const void __user *arg)
{
	struct ktape_channel_attr attr;
	int err;

	err = ktape_arg_get(&attr, sizeof(attr), KTAPE_SIZE_V1(ktape_channel_attr, packet_size),
			    arg);
	return err ?: ktape_session_add_channel(session, &attr);
}

static int channel_info(struct ktape_session *session, void __user *arg)
{
	const struct ktape_channel *channel;
	struct ktape_channel_info info;
	int err;

	err = ktape_arg_get(&info, sizeof(info), KTAPE_SIZE_V1(ktape_channel_info, memory), arg);
	if (err)
		return err;
	channel = ktape_session_channel(session, info.channel);
	if (!channel)
		return -ENOENT;

	info = (struct ktape_channel_info){
		.size = info.size,
		.channel = channel->id,
		.format = channel->attr.format,
		.mode = channel->attr.mode,
		.buffer_size = channel->attr.buffer_size,
		.packet_size = channel->attr.packet_size,
		.stream_limit = channel->stream_limit,
		.contexts = channel->attr.contexts,
		.layout = channel->attr.layout,
		.max_event_size = channel->attr.max_event_size,
		.flags = channel->attr.flags,
		.header_size = channel->shape.header_size,
		.start = channel->attr.start,
	};
	strscpy(info.name, channel->attr.name, sizeof(info.name));
	ktape_channel_count(channel, &info);
	return ktape_arg_put(arg, &info);
}

static int event_switch(struct ktape_session *session, const void __user *arg)
{
	struct ktape_switch request = {};
	struct ktape_event_switch attr;
	int err;

	err = ktape_arg_get(&attr, sizeof(attr), KTAPE_SIZE_V1(ktape_event_switch, pattern), arg);
	if (err)
		return err;
	if (attr.enable > 1 || !memchr(attr.pattern, '\0', sizeof(attr.pattern)) ||
	    attr.flags & ~(KTAPE_SWITCH_PENDING | (attr.enable ? KTAPE_SWITCH_FILTER : 0)))
		return -EINVAL;
	if (attr.flags & KTAPE_SWITCH_FILTER)
		request.filter = ktape_filter_create(attr.filter, u64_to_user_ptr(attr.operands),
						     attr.nr_operands);
	if (IS_ERR(request.filter))
		return PTR_ERR(request.filter);
	request.pattern = attr.pattern;
	request.enables = attr.enable;
	request.may_be_pending = attr.flags & KTAPE_SWITCH_PENDING;
	return ktape_session_switch(session, attr.channel, &request);
}

static int event_query(struct ktape_session *session, unsigned int command, void __user *arg)
{
	const struct ktape_selection *selection;
	struct ktape_event_query query;
	struct ktape_textbuf text = {};
	int err;

	err = ktape_query_get(&query, arg);
	if (err)
		return err;
	selection = ktape_session_selection(session, query.channel);
	if (!selection)
		return -EINVAL;
	if (command == KTAPE_IOC_EVENT_DESCRIBE)
		err = ktape_catalog_describe(query.pattern, &selection->sink, &text);
	else
		err = ktape_selection_list(selection, &text);
	err = err ?: ktape_query_put(arg, &query, &text);
	ktape_text_free(&text);
	return err;
}

static int function_add(struct ktape_session *session, const void __user *arg)
{
	struct ktape_function_attr attr;
	int err;

	err = ktape_arg_get(&attr, sizeof(attr), KTAPE_SIZE_V1(ktape_function_attr, result), arg);
	return err ?: ktape_session_add_function(session, &attr);
}

static int open_stream(struct ktape_session *session, const void __user *arg)
{
	const struct ktape_channel *channel;
	struct ktape_stream *stream;
	struct ktape_stream_id id;
	int err;

	err = ktape_arg_get(&id, sizeof(id), KTAPE_SIZE_V1(ktape_stream_id, stream), arg);
	if (err)
		return err;
	channel = ktape_session_channel(session, id.channel);
	stream = channel ? ktape_channel_stream(channel, id.stream) : NULL;
	return stream ? ktape_stream_open(session, stream) : -ENXIO;
}

static int scan_next(struct ktape_hints *hints, struct ktape_scan *scan, void __user *arg)
{
	const int fd = get_unused_fd_flags(O_CLOEXEC);
	struct file *file;
	int err;

	if (fd < 0)
		return fd;
	file = ktape_hints_next_scan(hints, &scan->cookie);
	if (IS_ERR(file)) {
		err = PTR_ERR(file);
		goto err_put_fd;
	}
	err = ktape_arg_put(arg, scan);
	if (err)
		goto err_put_file;
	fd_install(fd, file);
	return fd;

err_put_file:
	fput(file);
err_put_fd:
	put_unused_fd(fd);
	return err;
}

static int scan_ioctl(struct ktape_session *session, unsigned int command, void __user *arg)
{
	struct ktape_hints *hints = ktape_session_hints(session);
	struct ktape_scan scan;
	int err;

	err = ktape_arg_get(&scan, sizeof(scan), KTAPE_SIZE_V1(ktape_scan, sites), arg);
	if (err)
		return err;
	if (!hints || scan.flags & ~KTAPE_SCAN_FAILED || scan.nr_sites > KTAPE_MAX_SITES)
		return -EINVAL;
	if (command == KTAPE_IOC_SCAN_NEXT)
		return scan_next(hints, &scan, arg);
	return ktape_hints_end_scan(hints, &scan);
}

static int trigger_ioctl(struct ktape_session *session, unsigned int command, void __user *arg)
{
	struct ktape_trigger attr;
	int err;

	err = ktape_arg_get(&attr, sizeof(attr), KTAPE_SIZE_V1(ktape_trigger, nr_missed), arg);
	if (err)
		return err;
	switch (command) {
	case KTAPE_IOC_TRIGGER_ADD:
		return ktape_trigger_add(session, &attr);
	case KTAPE_IOC_TRIGGER_REMOVE:
		return ktape_trigger_remove(session, attr.number);
	case KTAPE_IOC_TRIGGER_FIRE:
		return ktape_trigger_request(session, &attr, "request");
	default:
		return ktape_trigger_info(session, &attr) ?: ktape_arg_put(arg, &attr);
	}
}

static int watch(struct ktape_session *session)
{
	int ret = ktape_session_add_reader(session, true);

	if (ret)
		return ret;
	ret = ktape_session_open(session, KTAPE_ROLE_WATCHER);
	if (ret < 0)
		ktape_session_remove_reader(session);
	return ret;
}

static long session_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	struct ktape_session *session = file->private_data;
	void __user *arg = (void __user *)address;

	switch (command) {
	case KTAPE_IOC_SESSION_INFO:
		return session_info(session, arg);
	case KTAPE_IOC_SESSION_START:
	case KTAPE_IOC_SESSION_STOP:
		return ktape_session_run(session, command == KTAPE_IOC_SESSION_START);
	case KTAPE_IOC_SESSION_DESTROY:
		ktape_session_destroy(session);
		return 0;
	case KTAPE_IOC_METADATA:
		return put_metadata(&session->metadata, arg);
	case KTAPE_IOC_MAPS:
		return session_maps(session, arg);
	case KTAPE_IOC_LEGEND:
		return put_metadata(&session->legend, arg);
	case KTAPE_IOC_CHANNEL_CREATE:
		return channel_create(session, arg);
	case KTAPE_IOC_CHANNEL_INFO:
		return channel_info(session, arg);
	case KTAPE_IOC_EVENT_SWITCH:
		return event_switch(session, arg);
	case KTAPE_IOC_EVENT_DESCRIBE:
	case KTAPE_IOC_CHANNEL_EVENTS:
		return event_query(session, command, arg);
	case KTAPE_IOC_FUNCTION_ADD:
		return function_add(session, arg);
	case KTAPE_IOC_STREAM_OPEN:
		return open_stream(session, arg);
	case KTAPE_IOC_SCAN_NEXT:
	case KTAPE_IOC_SCAN_DONE:
		return scan_ioctl(session, command, arg);
	case KTAPE_IOC_TRIGGER_ADD:
	case KTAPE_IOC_TRIGGER_INFO:
	case KTAPE_IOC_TRIGGER_REMOVE:
	case KTAPE_IOC_TRIGGER_FIRE:
		return trigger_ioctl(session, command, arg);
	case KTAPE_IOC_SNAPSHOT_OPEN:
		return ktape_snapshot_open(session, arg);
	case KTAPE_IOC_SESSION_WATCH:
		return watch(session);
	default:
		return -ENOTTY;
	}
}

/* One queue serves every event: io_uring can fail to rearm a poll that waits on two. */
static __poll_t session_poll(struct file *file, poll_table *table)
{
	struct ktape_session *session = file->private_data;
	const struct ktape_snapshot_state *snapshot = &session->snapshot;
	const struct ktape_hints *hints;

	poll_wait(file, &session->changed, table);
	hints = ktape_session_hints(session);
	if (READ_ONCE(session->state) == KTAPE_STATE_DESTROYED)
		return EPOLLHUP;
	return (ktape_session_has_new_streams(session) ? EPOLLPRI : 0) |
	       (READ_ONCE(snapshot->is_held) && !READ_ONCE(snapshot->is_open) ? EPOLLRDBAND : 0) |
	       (READ_ONCE(session->is_triggered) ? EPOLLRDHUP : 0) |
	       (hints && ktape_hints_has_scans(hints) ? EPOLLIN | EPOLLRDNORM : 0);
}

static int session_release(struct inode *inode, struct file *file)
{
	ktape_session_put(file->private_data);
	return 0;
}

static int owner_release(struct inode *inode, struct file *file)
{
	ktape_session_destroy(file->private_data);
	return session_release(inode, file);
}

static int watcher_release(struct inode *inode, struct file *file)
{
	ktape_session_remove_reader(file->private_data);
	return session_release(inode, file);
}

#define SESSION_FOPS(_release)                                                               \
	{                                                                                    \
		.owner = THIS_MODULE, .unlocked_ioctl = session_ioctl,                       \
		.compat_ioctl = compat_ptr_ioctl, .poll = session_poll, .release = _release, \
	}

static const struct file_operations fops_by_role[] = {
	[KTAPE_ROLE_VISITOR] = SESSION_FOPS(session_release),
	[KTAPE_ROLE_OWNER] = SESSION_FOPS(owner_release),
	[KTAPE_ROLE_WATCHER] = SESSION_FOPS(watcher_release),
};

int ktape_session_open(struct ktape_session *session, enum ktape_role role)
{
	const int fd = anon_inode_getfd("[ktape-session]", &fops_by_role[role],
					ktape_session_get(session), O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		ktape_session_put(session);
	return fd;
}
