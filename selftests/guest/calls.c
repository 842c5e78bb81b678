// SPDX-License-Identifier: GPL-2.0-or-later
#include <assert.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ktape/event_uapi.h>
#include <ktape/ktape.h>
#include <ktape/ovni_uapi.h>

#include "base/array.h"
#include "guest/calls.h"
#include "guest/shell.h"

#define PACKET (16U << 10)
#define BUFFER (ARENA + 4096)

#define ARG(type, ...)                                           \
	.size = sizeof(struct type), .arg = &(const struct type) \
	{                                                        \
		sizeof(struct type), __VA_ARGS__                 \
	}
#define CALL(command, on, gives, ...)                                               \
	{                                                                           \
#command, KTAPE_IOC_##command, FILE_##on, FILE_##gives, __VA_ARGS__ \
	}

#define TEXT ARG(ktape_text, .length = 4096, .buffer = BUFFER)
#define QUERY ARG(ktape_event_query, .length = 4096, .buffer = BUFFER, .pattern = "sched_sw*")
#define SIZES .buffer_size = 2 * PACKET, .packet_size = PACKET, .max_event_size = 256
#define SWITCH(id, text)                  \
	CALL(EVENT_SWITCH, SESSION, NONE, \
	     ARG(ktape_event_switch, .channel = (id), .enable = 1, .pattern = text))

const struct call calls[] = {
	CALL(INFO, DEVICE, NONE, ARG(ktape_info)),
	CALL(EVENT_DESCRIBE, DEVICE, NONE, QUERY),
	CALL(SESSION_CREATE, DEVICE, SESSION,
	     ARG(ktape_session_attr, .flags = KTAPE_SESSION_FOLLOW, .name = "r")),
	CALL(SESSION_OPEN, DEVICE, SPARE, ARG(ktape_session_name, .name = "r")),
	CALL(CHANNEL_CREATE, SESSION, NONE, ARG(ktape_channel_attr, .name = "a", SIZES)),
	CALL(CHANNEL_CREATE, SESSION, NONE,
	     ARG(ktape_channel_attr, .name = "b", SIZES, .mode = KTAPE_MODE_OVERWRITE,
		 .contexts = 1 << KTAPE_CONTEXT_COMM | 1 << KTAPE_CONTEXT_CPU_CLOCK,
		 .layout = KTAPE_LAYOUT_ALIGNED)),
	CALL(CHANNEL_CREATE, SESSION, NONE,
	     ARG(ktape_channel_attr, .name = "c", SIZES, .format = KTAPE_FORMAT_XRAY,
		 .flags = KTAPE_CHANNEL_PER_THREAD, .nr_threads = 2)),
	CALL(CHANNEL_CREATE, SESSION, NONE,
	     ARG(ktape_channel_attr, .name = "d", .flags = KTAPE_CHANNEL_STATE_DUMP)),
	CALL(USER_DECLARE, USER, NONE,
	     ARG(ktape_event_attr, .provider = "p", .name = "e", .record_size = 8,
		 .entry_size = sizeof(struct ktape_field_attr), .nr_entries = 2, .entries = ARENA)),
	CALL(FUNCTION_ADD, SESSION, NONE,
	     ARG(ktape_function_attr, .flags = KTAPE_FUNCTION_NO_RETURN, .name = "ksys_sync",
		 .nr_arguments = 1, .arguments = { { "a", 4 } })),
	SWITCH(0, "getppid"),
	SWITCH(0, "function:*"),
	SWITCH(1, "sched_switch"),
	SWITCH(1, "signal_generate"),
	SWITCH(1, "user:*"),
	SWITCH(2, "getppid"),
	CALL(TRIGGER_ADD, SESSION, NONE, ARG(ktape_trigger, .action = KTAPE_ACTION_SNAPSHOT)),
	SWITCH(KTAPE_TRIGGER_CHANNEL(1), "sys_enter_sync"),
	CALL(TRIGGER_INFO, SESSION, NONE, ARG(ktape_trigger, .number = 1)),
	CALL(SESSION_START, SESSION, NONE),
	CALL(USER_EMIT, USER, NONE, ARG(ktape_user_event, .slot = 1, .record = BUFFER)),
	CALL(USER_OVNI, USER, NONE,
	     ARG(ktape_ovni_request, .op = KTAPE_OVNI_PUSH, .type = 1, .value = 1)),
	CALL(STREAM_OPEN, SESSION, STREAM, ARG(ktape_stream_id)),
	CALL(PACKET_PEEK, STREAM, NONE, ARG(ktape_peek)),
	CALL(TRIGGER_FIRE, SESSION, NONE, ARG(ktape_trigger, .action = KTAPE_ACTION_SNAPSHOT)),
	CALL(SESSION_STOP, SESSION, NONE),
	CALL(SNAPSHOT_OPEN, SESSION, SNAPSHOT, ARG(ktape_snapshot)),
	CALL(SNAPSHOT_STREAM, SNAPSHOT, NONE, ARG(ktape_snapshot_stream)),
	CALL(SNAPSHOT_READ, SNAPSHOT, NONE,
	     ARG(ktape_snapshot_read, .length = 8, .buffer = BUFFER)),
	CALL(SNAPSHOT_DONE, SNAPSHOT, NONE),
	CALL(PACKET_ACQUIRE, STREAM, NONE, ARG(ktape_packet)),
	CALL(PACKET_RELEASE, STREAM, NONE, ARG(ktape_packet_ack)),
	CALL(TRIGGER_REMOVE, SESSION, NONE, ARG(ktape_trigger, .number = 1)),
	CALL(SESSION_INFO, SESSION, NONE, ARG(ktape_session_info)),
	CALL(CHANNEL_INFO, SESSION, NONE, ARG(ktape_channel_info)),
	CALL(CHANNEL_EVENTS, SESSION, NONE, QUERY),
	CALL(METADATA, SESSION, NONE, TEXT),
	CALL(LEGEND, SESSION, NONE, TEXT),
	CALL(MAPS, SESSION, NONE, TEXT),
};

const size_t nr_calls = ARRAY_SIZE(calls);
int files[NR_FILE_KINDS];

void calls_begin(void)
{
	assert(mmap((void *)ARENA, ARENA_SIZE, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE | MAP_POPULATE, -1,
		    0) != MAP_FAILED);
	memset(files, -1, sizeof(files));
	files[FILE_DEVICE] = ktape_open();
	files[FILE_USER] = open(KTAPE_USER_DEVICE, O_RDWR | O_CLOEXEC);
	pin_to_cpu(0);
}

void *call_prepare(const struct call *call, void *arg)
{
	static const struct ktape_field_attr entries[2] = { { "n", KTAPE_ATTR_NUMBER, 8 } };

	memcpy((void *)ARENA, entries, sizeof(entries));
	memset(arg, 0, 4096);
	if (call->arg)
		memcpy(arg, call->arg, call->size);
	if (call->command == KTAPE_IOC_SESSION_CREATE)
		((struct ktape_session_attr *)arg)->pid = getpid();
	/* An event for the streams. */
	syscall(SYS_getppid);
	return arg;
}

int call_make(const struct call *call, void *arg)
{
	const int ret = ktape_call(files[call->on], call->command, arg);

	if (ret >= 0 && call->gives) {
		close(files[call->gives]);
		files[call->gives] = ret;
	}
	return ret;
}

void calls_end_session(void)
{
	ktape_session_destroy(files[FILE_SESSION]);
	for (int kind = FILE_SESSION; kind < NR_FILE_KINDS; kind++) {
		close(files[kind]);
		files[kind] = -1;
	}
}
