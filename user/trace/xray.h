/* SPDX-License-Identifier: GPL-2.0-or-later */
/* XRay's flight data recorder format, versions 1 to 5. A stream is a thread's buffers. */
#ifndef KTAPE_TRACE_XRAY_H
#define KTAPE_TRACE_XRAY_H

#include <ktape/xray.h>

#include "trace/window.h"

#define XRAY_LAST_VERSION 5
#define XRAY_ANCHOR_TEXT "ktape t0" /* begins each thread of a joined file */

/* The kinds of record that version 1 lacks, by their first bytes in little-endian. */
enum {
	XRAY_EXTENTS = 0x0f,
	XRAY_TYPED_EVENT = 0x11,
	XRAY_PID = 0x13,
};

struct xray_format {
	uint16_t version;
	bool is_big_endian;
	uint32_t flags;
	uint64_t frequency;
	uint64_t buffer_size;
};

struct xray_record {
	bool is_function;
	uint8_t kind; /* enum ktape_xray_action, or the first byte as in little-endian */
	uint64_t size; /* with any data */
	uint32_t id; /* of a function, a thread, a process, a CPU or an event's type */
	uint64_t number; /* a tick, a delta, an argument, seconds or a buffer's size */
};

struct xray_buffer {
	uint64_t start;
	uint64_t end;
	uint64_t first_tick;
};

struct xray_names {
	const char **names; /* the first is that of id 1, and any may be NULL */
	uint32_t count;
};

struct xray_stack {
	uint32_t *ids;
	uint32_t depth;
	uint32_t max_depth;
};

struct xray_log {
	struct trace trace;
	const char *dir;
	const char *only;
	struct channel *channel;
	struct clock clock;
	struct xray_names map;
	int64_t map_size;
	struct table functions;
	struct table files;
	const struct event_class *custom[4];
	/* The tick at which the wall clock was known, and its time then; 0 if it never was. */
	uint64_t anchor_tick;
	int64_t anchor_time;
};

struct xray_stream {
	struct stream stream;
	struct xray_log *log;
	struct xray_format format;
	struct xray_buffer *buffers; /* in the order of their times */
	size_t nr_buffers;

	size_t buffer;
	struct file_window window;
	uint64_t offset; /* of the next record, or 0 before the buffer's first */
	uint64_t event_offset;
	uint64_t now; /* the tick that deltas count from */
	uint8_t nr_opening; /* of the records that begin a buffer, how many have come */
	struct xray_record record;
	const uint8_t *data; /* of a custom or a typed event, as long as its values last */

	struct xray_stack stack; /* these are for checking */
	uint64_t checked_tick;
};

extern const struct stream_ops xray_stream_ops;

/* @at has WINDOW_SLACK after its first 8 bytes. Returns false if no such record exists. */
bool xray_parse(const struct xray_format *format, const uint8_t *at, struct xray_record *record);
/* Returns how many calls it has begun or ended: 0 for an exit of none that is open. */
uint32_t xray_stack_follow(struct xray_stack *stack, const struct xray_record *record);
const struct event_class *xray_function_class(struct xray_log *log, uint32_t id,
					      enum ktape_xray_action action);
/* Reads an ELF file with xray_instr_map, or what 'llvm-xray extract --symbolize' prints. */
void xray_read_names(struct trace_set *set, const char *path, struct xray_names *map);

#endif /* KTAPE_TRACE_XRAY_H */
