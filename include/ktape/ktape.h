/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * libktape: builds, steers and reads sessions. Documentation/libktape.rst walks
 * through it.
 *
 * Handles are file descriptors, ended with close(). Every function returns a
 * negative errno on failure. None prints, exits or keeps any state.
 *
 * The functions that take a struct of <ktape/uapi.h> are inline, so that its size
 * is the one that the caller was compiled with, whichever library it runs with.
 */
#ifndef KTAPE_KTAPE_H
#define KTAPE_KTAPE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include <ktape/uapi.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KTAPE_DEVICE "/dev/ktape"
#define KTAPE_SYSFS "/sys/kernel/ktape"

enum ktape_input {
	KTAPE_INPUT_NONE,
	KTAPE_INPUT_FILTER,
	KTAPE_INPUT_PATTERNS,
};

/*
 * Words for a person: after a failure its cause, and after a success any remarks,
 * or nothing. Newlines separate the lines. This struct never grows, and a pointer
 * to one may be NULL.
 */
struct ktape_message {
	uint32_t input; /* enum ktape_input: the argument that is at fault */
	uint32_t column; /* the place in it, in bytes, from 1 */
	char text[4088];
};

/* ioctl(), with a negative errno. */
int ktape_call(int fd, unsigned long command, void *arg);

/* The device */

int ktape_open(void);

static inline int ktape_get_info(int device, struct ktape_info *info)
{
	memset(info, 0, sizeof(*info));
	info->size = sizeof(*info);
	return ktape_call(device, KTAPE_IOC_INFO, info);
}

/* One "group:name" on each line. Returns the length of *@text, which the caller frees. */
int ktape_get_events(int device, char **text);

/* What a filter can do with a field. */
enum ktape_listed_kind {
	KTAPE_LISTED_OTHER,
	KTAPE_LISTED_INTEGER,
	KTAPE_LISTED_STRING,
};

/* Only the library makes these two, and a later one may add members. */
struct ktape_listed_field {
	const struct ktape_listed_field *next;
	const char *name;
	const char *type; /* for people */
	enum ktape_listed_kind kind;
};

struct ktape_listed_event {
	const struct ktape_listed_event *next;
	const char *name; /* "group:name" */
	const char *trace_name;
	const struct ktape_listed_field *fields;
};

/*
 * Lists the events that @pattern matches, and returns their number. @fd is the
 * device, or a session, and then @channel's functions count too. *@events is NULL
 * for none; one free() of it releases the whole list.
 */
int ktape_describe(int fd, uint32_t channel, const char *pattern,
		   struct ktape_listed_event **events);

/* Sessions */

static inline int ktape_session_create(int device, struct ktape_session_attr *attr)
{
	attr->size = sizeof(*attr);
	return ktape_call(device, KTAPE_IOC_SESSION_CREATE, attr);
}

static inline int ktape_session_get_info(int session, struct ktape_session_info *info)
{
	memset(info, 0, sizeof(*info));
	info->size = sizeof(*info);
	return ktape_call(session, KTAPE_IOC_SESSION_INFO, info);
}

int ktape_session_open(int device, const char *name);
int ktape_session_start(int session);
int ktape_session_stop(int session);
int ktape_session_destroy(int session);

/* Returns the length of *@text, which the caller frees. */
int ktape_session_get_metadata(int session, char **text);
/* Likewise for the lines of xtrace's list of mappings. */
int ktape_session_get_maps(int session, char **text);
/* And for the legend of an XRay or ovni channel. */
int ktape_session_get_legend(int session, char **text);

/*
 * Starts a ktaped that writes the session @name to @directory until the session is
 * destroyed, and returns once it is reading. Create the channels first.
 */
int ktape_session_save(const char *name, const char *directory, struct ktape_message *message);

/*
 * The same for a flight recorder. This ktaped drains nothing: it saves the snapshots
 * that triggers take in @directory/snapshot-N, and the buffers in @directory when the
 * session is destroyed. If @directory is NULL, it only finds the session's hints.
 */
int ktape_session_watch(const char *name, const char *directory, struct ktape_message *message);

/*
 * Like those two, with the arguments that ktaped takes before the session's name, such as
 * { "-o", "tcp://HOST", "--compress=zstd", NULL }.
 */
int ktape_session_deliver(const char *name, const char *const *arguments,
			  struct ktape_message *message);

/*
 * Waits until the reader has saved all of a stopped session, or finished the trace
 * of a destroyed one. Fails with ETIMEDOUT if it saves nothing for @patience_ms.
 */
int ktape_session_wait(int session, unsigned int patience_ms);

/* Channels */

static inline int ktape_channel_create(int session, struct ktape_channel_attr *attr)
{
	attr->size = sizeof(*attr);
	return ktape_call(session, KTAPE_IOC_CHANNEL_CREATE, attr);
}

static inline int ktape_channel_get_info(int session, uint32_t channel,
					 struct ktape_channel_info *info)
{
	memset(info, 0, sizeof(*info));
	info->size = sizeof(*info);
	info->channel = channel;
	return ktape_call(session, KTAPE_IOC_CHANNEL_INFO, info);
}

/* What a channel records, as CHANNEL_EVENTS gives it. The caller frees *@text. */
int ktape_channel_get_events(int session, uint32_t channel, char **text);

/* Enables or disables the events of one pattern, with no filter. */
int ktape_channel_switch(int session, uint32_t channel, const char *pattern, bool enable);

/*
 * Applies a list of patterns, separated by commas or spaces, in order. "!PATTERN"
 * disables, and "+PATTERN" may match nothing yet. NULL stands for the default
 * events. Those that it enables are recorded only where @filter accepts them,
 * unless that is NULL. A mistake in either text changes nothing, and gives ENOENT
 * for a pattern and EINVAL for the filter.
 */
int ktape_channel_select(int session, uint32_t channel, const char *patterns, const char *filter,
			 struct ktape_message *message);

/*
 * Gives a channel the entry and return events of @function, which is "NAME" in the
 * kernel or "[LABEL=]PATH:SYMBOL" in a program or library. They start out disabled.
 * Fails with EEXIST if the channel has a function with the same pattern. NAME and SYMBOL
 * may be globs, and then @message names any matches that could not be probed.
 */
int ktape_channel_add_function(int session, uint32_t channel, const char *function,
			       struct ktape_message *message);

/* Gives the pattern that selects those events. */
int ktape_function_pattern(const char *function, char pattern[KTAPE_PATTERN_SIZE],
			   struct ktape_message *message);

/* Triggers */

/* Returns its number. ktape_channel_select() on KTAPE_TRIGGER_CHANNEL() gives it its events. */
static inline int ktape_trigger_add(int session, struct ktape_trigger *trigger)
{
	trigger->size = sizeof(*trigger);
	return ktape_call(session, KTAPE_IOC_TRIGGER_ADD, trigger);
}

static inline int ktape_trigger_get_info(int session, uint32_t number, struct ktape_trigger *info)
{
	memset(info, 0, sizeof(*info));
	info->size = sizeof(*info);
	info->number = number;
	return ktape_call(session, KTAPE_IOC_TRIGGER_INFO, info);
}

int ktape_trigger_remove(int session, uint32_t number);

/* Carries out the action now. */
static inline int ktape_trigger_fire(int session, struct ktape_trigger *trigger)
{
	trigger->size = sizeof(*trigger);
	return ktape_call(session, KTAPE_IOC_TRIGGER_FIRE, trigger);
}

/* For a program that reads a session itself */

static inline int ktape_snapshot_open(int session, struct ktape_snapshot *snapshot)
{
	snapshot->size = sizeof(*snapshot);
	return ktape_call(session, KTAPE_IOC_SNAPSHOT_OPEN, snapshot);
}

static inline int ktape_snapshot_get_stream(int snapshot, struct ktape_snapshot_stream *stream)
{
	stream->size = sizeof(*stream);
	return ktape_call(snapshot, KTAPE_IOC_SNAPSHOT_STREAM, stream);
}

static inline int ktape_snapshot_copy(int snapshot, struct ktape_snapshot_read *request)
{
	request->size = sizeof(*request);
	return ktape_call(snapshot, KTAPE_IOC_SNAPSHOT_READ, request);
}

int ktape_stream_open(int session, uint32_t channel, uint32_t stream);

static inline int ktape_packet_acquire(int stream, struct ktape_packet *packet)
{
	memset(packet, 0, sizeof(*packet));
	packet->size = sizeof(*packet);
	return ktape_call(stream, KTAPE_IOC_PACKET_ACQUIRE, packet);
}

static inline int ktape_packet_peek(int stream, struct ktape_peek *peek)
{
	memset(peek, 0, sizeof(*peek));
	peek->size = sizeof(*peek);
	return ktape_call(stream, KTAPE_IOC_PACKET_PEEK, peek);
}

int ktape_packet_release(int stream, const struct ktape_packet *packet, uint32_t flags,
			 uint64_t cursor);

static inline int ktape_scan_next(int session, struct ktape_scan *scan)
{
	memset(scan, 0, sizeof(*scan));
	scan->size = sizeof(*scan);
	return ktape_call(session, KTAPE_IOC_SCAN_NEXT, scan);
}

static inline int ktape_scan_done(int session, struct ktape_scan *scan)
{
	scan->size = sizeof(*scan);
	return ktape_call(session, KTAPE_IOC_SCAN_DONE, scan);
}

#ifdef __cplusplus
}
#endif

#endif /* KTAPE_KTAPE_H */
