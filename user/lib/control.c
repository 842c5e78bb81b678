// SPDX-License-Identifier: GPL-2.0-or-later
/* One function for each ioctl that <ktape/ktape.h> does not wrap inline. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "lib/control.h"

/* The module builds most texts anew for each request, so a second one is worth avoiding. */
#define FIRST_CAPACITY (1U << 20)

/* A query starts as a struct ktape_text does. */
union text_request {
	struct ktape_text text;
	struct ktape_event_query query;
};

int ktape_call(int fd, unsigned long command, void *arg)
{
	const int ret = ioctl(fd, command, arg);

	return ret < 0 ? -errno : ret;
}

/* Sets *text to a string for the caller to free, and returns its length. */
static int get_text(int fd, unsigned long command, const union text_request *request, char **text)
{
	uint32_t capacity = FIRST_CAPACITY;

	for (;;) {
		char *buffer = malloc(capacity + 1);
		union text_request arg = *request;
		int err;

		if (!buffer)
			return -ENOMEM;
		arg.text.length = capacity;
		arg.text.buffer = (uintptr_t)buffer;
		err = ktape_call(fd, command, &arg);
		if (!err && arg.text.length <= capacity) {
			buffer[arg.text.length] = '\0';
			*text = buffer;
			return (int)arg.text.length;
		}
		free(buffer);
		if (err < 0)
			return err;
		capacity = arg.text.length;
	}
}

static int get_plain_text(int fd, unsigned long command, char **text)
{
	const union text_request request = { .text.size = sizeof(request.text) };

	return get_text(fd, command, &request, text);
}

static bool copy_name(char *to, size_t size, const char *from)
{
	return memccpy(to, from, '\0', size);
}

static int query(int fd, unsigned long command, uint32_t channel, const char *pattern, char **text)
{
	union text_request request = { .query = { .size = sizeof(request.query),
						  .channel = channel } };

	if (!copy_name(request.query.pattern, sizeof(request.query.pattern), pattern))
		return -ENAMETOOLONG;
	return get_text(fd, command, &request, text);
}

int ktape_open(void)
{
	const int fd = open(KTAPE_DEVICE, O_RDWR | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int ktape_get_events(int device, char **text)
{
	return get_plain_text(device, KTAPE_IOC_EVENT_LIST, text);
}

int ktape_get_description(int fd, uint32_t channel, const char *pattern, char **text)
{
	return query(fd, KTAPE_IOC_EVENT_DESCRIBE, channel, pattern, text);
}

int ktape_session_open(int device, const char *name)
{
	struct ktape_session_name arg = { .size = sizeof(arg) };

	if (!copy_name(arg.name, sizeof(arg.name), name))
		return -ENOENT;
	return ktape_call(device, KTAPE_IOC_SESSION_OPEN, &arg);
}

int ktape_session_get_metadata(int session, char **text)
{
	return get_plain_text(session, KTAPE_IOC_METADATA, text);
}

int ktape_session_get_maps(int session, char **text)
{
	return get_plain_text(session, KTAPE_IOC_MAPS, text);
}

int ktape_session_get_legend(int session, char **text)
{
	return get_plain_text(session, KTAPE_IOC_LEGEND, text);
}

int ktape_session_start(int session)
{
	return ktape_call(session, KTAPE_IOC_SESSION_START, NULL);
}

int ktape_session_stop(int session)
{
	return ktape_call(session, KTAPE_IOC_SESSION_STOP, NULL);
}

int ktape_session_destroy(int session)
{
	return ktape_call(session, KTAPE_IOC_SESSION_DESTROY, NULL);
}

int ktape_channel_get_events(int session, uint32_t channel, char **text)
{
	return query(session, KTAPE_IOC_CHANNEL_EVENTS, channel, "", text);
}

/* Fills in the size and the pattern of @request. */
int ktape_switch_pattern(int session, const char *pattern, struct ktape_event_switch *request)
{
	request->size = sizeof(*request);
	if (!copy_name(request->pattern, sizeof(request->pattern), pattern))
		return -ENOENT;
	return ktape_call(session, KTAPE_IOC_EVENT_SWITCH, request);
}

int ktape_channel_switch(int session, uint32_t channel, const char *pattern, bool enable)
{
	struct ktape_event_switch request = { .channel = channel, .enable = enable };

	return ktape_switch_pattern(session, pattern, &request);
}

int ktape_trigger_remove(int session, uint32_t number)
{
	struct ktape_trigger arg = { .size = sizeof(arg), .number = number };

	return ktape_call(session, KTAPE_IOC_TRIGGER_REMOVE, &arg);
}

int ktape_stream_open(int session, uint32_t channel, uint32_t stream)
{
	struct ktape_stream_id arg = { sizeof(arg), channel, stream };

	return ktape_call(session, KTAPE_IOC_STREAM_OPEN, &arg);
}

int ktape_packet_release(int stream, const struct ktape_packet *packet, uint32_t flags,
			 uint64_t cursor)
{
	struct ktape_packet_ack arg = { sizeof(arg), flags, packet->seq, cursor };

	return ktape_call(stream, KTAPE_IOC_PACKET_RELEASE, &arg);
}
