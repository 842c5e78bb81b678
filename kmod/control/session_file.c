// SPDX-License-Identifier: GPL-2.0-or-later
/* The file that controls one session. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>

#include "control/files.h"
#include "control/ioctl.h"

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

static int session_metadata(struct ktape_session *session, void __user *arg)
{
	int err;

	mutex_lock(&session->lock);
	err = ktape_text_put(arg, &session->metadata);
	mutex_unlock(&session->lock);
	return err;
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
		.stream_limit = nr_cpu_ids,
	};
	strscpy(info.name, channel->attr.name, sizeof(info.name));
	ktape_channel_count(channel, &info);
	return ktape_arg_put(arg, &info);
}

static int event_switch(struct ktape_session *session, const void __user *arg)
{
	struct ktape_event_switch request;
	int err;

	err = ktape_arg_get(&request, sizeof(request), KTAPE_SIZE_V1(ktape_event_switch, pattern),
			    arg);
	if (err)
		return err;
	if (request.enable > 1 || !memchr(request.pattern, '\0', sizeof(request.pattern)))
		return -EINVAL;
	return ktape_session_switch(session, request.channel, request.pattern, request.enable);
}

static int open_stream(struct ktape_session *session, const void __user *arg)
{
	const struct ktape_channel *channel;
	struct ktape_stream_id id;
	int err;

	err = ktape_arg_get(&id, sizeof(id), KTAPE_SIZE_V1(ktape_stream_id, stream), arg);
	if (err)
		return err;
	channel = ktape_session_channel(session, id.channel);
	if (!channel || id.stream >= nr_cpu_ids || !cpumask_test_cpu(id.stream, channel->cpus))
		return -ENXIO;
	return ktape_stream_open(session, per_cpu_ptr(channel->streams, id.stream));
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
		return session_metadata(session, arg);
	case KTAPE_IOC_CHANNEL_CREATE:
		return channel_create(session, arg);
	case KTAPE_IOC_CHANNEL_INFO:
		return channel_info(session, arg);
	case KTAPE_IOC_EVENT_SWITCH:
		return event_switch(session, arg);
	case KTAPE_IOC_STREAM_OPEN:
		return open_stream(session, arg);
	case KTAPE_IOC_SCAN_NEXT:
	case KTAPE_IOC_SCAN_DONE:
		return scan_ioctl(session, command, arg);
	default:
		return -ENOTTY;
	}
}

static __poll_t session_poll(struct file *file, poll_table *table)
{
	struct ktape_session *session = file->private_data;
	struct ktape_hints *hints = ktape_session_hints(session);

	poll_wait(file, &session->destroyed, table);
	if (READ_ONCE(session->state) == KTAPE_STATE_DESTROYED)
		return EPOLLHUP;
	return hints ? ktape_hints_poll(hints, file, table) : 0;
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

#define SESSION_FOPS(_release)                                                               \
	{                                                                                    \
		.owner = THIS_MODULE, .unlocked_ioctl = session_ioctl,                       \
		.compat_ioctl = compat_ptr_ioctl, .poll = session_poll, .release = _release, \
	}

static const struct file_operations session_fops = SESSION_FOPS(session_release);
static const struct file_operations owner_fops = SESSION_FOPS(owner_release);

/* If the file @owns the session, closing it destroys the session. */
int ktape_session_open(struct ktape_session *session, bool owns)
{
	const int fd = anon_inode_getfd("[ktape-session]", owns ? &owner_fops : &session_fops,
					ktape_session_get(session), O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		ktape_session_put(session);
	return fd;
}
