// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "lib/control.h"

static int call(int fd, unsigned long command, void *arg)
{
	const int ret = ioctl(fd, command, arg);

	return ret < 0 ? -errno : ret;
}

/* Sets *text to a string for the caller to free, and returns its length. */
static int get_text(int fd, unsigned long command, char **text)
{
	uint32_t capacity = 0;

	for (;;) {
		char *buffer = malloc(capacity + 1);
		struct ktape_text arg = { sizeof(arg), capacity, (uintptr_t)buffer };
		const int err = buffer ? call(fd, command, &arg) : -ENOMEM;

		if (!err && arg.length <= capacity) {
			buffer[arg.length] = '\0';
			*text = buffer;
			return (int)arg.length;
		}
		free(buffer);
		if (err)
			return err;
		capacity = arg.length;
	}
}

static bool copy_name(char *to, size_t size, const char *from)
{
	return memccpy(to, from, '\0', size);
}

int ktape_open(void)
{
	const int fd = open(KTAPE_DEVICE, O_RDWR | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int ktape_get_info(int device, struct ktape_info *info)
{
	*info = (struct ktape_info){ .size = sizeof(*info) };
	return call(device, KTAPE_IOC_INFO, info);
}

/* One "group:name" on each line. The caller frees the text. */
int ktape_get_events(int device, char **text)
{
	return get_text(device, KTAPE_IOC_EVENT_LIST, text);
}

int ktape_session_create(int device, struct ktape_session_attr *attr)
{
	attr->size = sizeof(*attr);
	return call(device, KTAPE_IOC_SESSION_CREATE, attr);
}

int ktape_session_open(int device, const char *name)
{
	struct ktape_session_name arg = { .size = sizeof(arg) };

	if (!copy_name(arg.name, sizeof(arg.name), name))
		return -ENOENT;
	return call(device, KTAPE_IOC_SESSION_OPEN, &arg);
}

int ktape_session_get_info(int session, struct ktape_session_info *info)
{
	*info = (struct ktape_session_info){ .size = sizeof(*info) };
	return call(session, KTAPE_IOC_SESSION_INFO, info);
}

/* Returns the length of the text, which the caller frees. */
int ktape_session_get_metadata(int session, char **text)
{
	return get_text(session, KTAPE_IOC_METADATA, text);
}

int ktape_session_start(int session)
{
	return call(session, KTAPE_IOC_SESSION_START, NULL);
}

int ktape_session_stop(int session)
{
	return call(session, KTAPE_IOC_SESSION_STOP, NULL);
}

int ktape_session_destroy(int session)
{
	return call(session, KTAPE_IOC_SESSION_DESTROY, NULL);
}

int ktape_channel_create(int session, struct ktape_channel_attr *attr)
{
	attr->size = sizeof(*attr);
	return call(session, KTAPE_IOC_CHANNEL_CREATE, attr);
}

int ktape_channel_get_info(int session, uint32_t channel, struct ktape_channel_info *info)
{
	*info = (struct ktape_channel_info){ .size = sizeof(*info), .channel = channel };
	return call(session, KTAPE_IOC_CHANNEL_INFO, info);
}

int ktape_channel_switch(int session, uint32_t channel, const char *pattern, bool enable)
{
	struct ktape_event_switch arg = { .size = sizeof(arg),
					  .channel = channel,
					  .enable = enable };

	if (!copy_name(arg.pattern, sizeof(arg.pattern), pattern))
		return -ENOENT;
	return call(session, KTAPE_IOC_EVENT_SWITCH, &arg);
}

int ktape_stream_open(int session, uint32_t channel, uint32_t stream)
{
	struct ktape_stream_id arg = { sizeof(arg), channel, stream };

	return call(session, KTAPE_IOC_STREAM_OPEN, &arg);
}

int ktape_packet_acquire(int stream, struct ktape_packet *packet)
{
	*packet = (struct ktape_packet){ .size = sizeof(*packet) };
	return call(stream, KTAPE_IOC_PACKET_ACQUIRE, packet);
}

int ktape_packet_release(int stream, const struct ktape_packet *packet, uint32_t flags,
			 uint64_t cursor)
{
	struct ktape_packet_ack arg = { sizeof(arg), flags, packet->seq, cursor };

	return call(stream, KTAPE_IOC_PACKET_RELEASE, &arg);
}

int ktape_scan_next(int session, struct ktape_scan *scan)
{
	*scan = (struct ktape_scan){ .size = sizeof(*scan) };
	return call(session, KTAPE_IOC_SCAN_NEXT, scan);
}

int ktape_scan_done(int session, struct ktape_scan *scan)
{
	scan->size = sizeof(*scan);
	return call(session, KTAPE_IOC_SCAN_DONE, scan);
}
