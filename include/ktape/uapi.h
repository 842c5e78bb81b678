/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * The contract between ktape.ko and user space. Documentation/uapi.rst walks
 * through it.
 *
 * Every ioctl argument starts with its own size and grows only at the end. A
 * zero in a field that a later release added means the earlier behaviour. A
 * nonzero byte beyond what the module knows is refused with E2BIG, and an
 * unknown flag with EINVAL. A struct that comes back has its size cut to what
 * the module filled in. The ioctl numbers do not encode the size.
 */
#ifndef _UAPI_KTAPE_UAPI_H
#define _UAPI_KTAPE_UAPI_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define KTAPE_VERSION_MAJOR 0
#define KTAPE_VERSION_MINOR 7

/* Names are 1 to 63 of A-Z a-z 0-9 _ - . and start with neither '.' nor '-'. */
#define KTAPE_NAME_SIZE 64
#define KTAPE_PATTERN_SIZE 128
#define KTAPE_MAX_CHANNELS 16

/* Sizes are powers of two. A packet is at least a page, and a buffer at least two packets. */
#define KTAPE_MAX_PACKET_SIZE (64U << 20)
#define KTAPE_MAX_BUFFER_SIZE (2U << 30)

/* Bounds on a channel's max_event_size, which counts an event's own fields. */
#define KTAPE_MIN_EVENT_SIZE 64U
#define KTAPE_DEFAULT_EVENT_SIZE (16U << 10)
#define KTAPE_MAX_EVENT_SIZE (1U << 20)

#define KTAPE_IOC(nr) _IO(0xb9, 0x80 + (nr))

/* On /dev/ktape. */
#define KTAPE_IOC_INFO KTAPE_IOC(0x00) /* struct ktape_info */
#define KTAPE_IOC_EVENT_LIST KTAPE_IOC(0x01) /* struct ktape_text */
#define KTAPE_IOC_SESSION_CREATE KTAPE_IOC(0x02) /* struct ktape_session_attr; returns a file */
#define KTAPE_IOC_SESSION_OPEN KTAPE_IOC(0x03) /* struct ktape_session_name; returns a file */

/* On /dev/ktape, and on a session's file. */
#define KTAPE_IOC_EVENT_DESCRIBE KTAPE_IOC(0x04) /* struct ktape_event_query */

/* On a session's file. */
#define KTAPE_IOC_SESSION_INFO KTAPE_IOC(0x10) /* struct ktape_session_info */
#define KTAPE_IOC_SESSION_START KTAPE_IOC(0x11)
#define KTAPE_IOC_SESSION_STOP KTAPE_IOC(0x12)
#define KTAPE_IOC_SESSION_DESTROY KTAPE_IOC(0x13)
#define KTAPE_IOC_METADATA KTAPE_IOC(0x14) /* struct ktape_text */
#define KTAPE_IOC_CHANNEL_CREATE KTAPE_IOC(0x15) /* struct ktape_channel_attr; returns an id */
#define KTAPE_IOC_CHANNEL_INFO KTAPE_IOC(0x16) /* struct ktape_channel_info */
#define KTAPE_IOC_EVENT_SWITCH KTAPE_IOC(0x17) /* struct ktape_event_switch */
#define KTAPE_IOC_STREAM_OPEN KTAPE_IOC(0x18) /* struct ktape_stream_id; returns a file */
#define KTAPE_IOC_SCAN_NEXT KTAPE_IOC(0x19) /* struct ktape_scan; returns a file */
#define KTAPE_IOC_SCAN_DONE KTAPE_IOC(0x1a) /* struct ktape_scan */
#define KTAPE_IOC_FUNCTION_ADD KTAPE_IOC(0x1b) /* struct ktape_function_attr */
#define KTAPE_IOC_CHANNEL_EVENTS KTAPE_IOC(0x1c) /* struct ktape_event_query */
#define KTAPE_IOC_TRIGGER_ADD KTAPE_IOC(0x1d) /* struct ktape_trigger; returns its number */
#define KTAPE_IOC_TRIGGER_INFO KTAPE_IOC(0x1e) /* struct ktape_trigger */
#define KTAPE_IOC_TRIGGER_REMOVE KTAPE_IOC(0x1f) /* struct ktape_trigger */
#define KTAPE_IOC_TRIGGER_FIRE KTAPE_IOC(0x20) /* struct ktape_trigger */
#define KTAPE_IOC_SNAPSHOT_OPEN KTAPE_IOC(0x21) /* struct ktape_snapshot; returns a file */
#define KTAPE_IOC_SESSION_WATCH KTAPE_IOC(0x22) /* returns another file of the session */
#define KTAPE_IOC_MAPS KTAPE_IOC(0x23) /* struct ktape_text; the lines of xtrace's capture.maps */
#define KTAPE_IOC_LEGEND KTAPE_IOC(0x24) /* struct ktape_text; for the XRay or ovni channel */

/* On a stream's file. */
#define KTAPE_IOC_PACKET_ACQUIRE KTAPE_IOC(0x30) /* struct ktape_packet */
#define KTAPE_IOC_PACKET_RELEASE KTAPE_IOC(0x31) /* struct ktape_packet_ack */
#define KTAPE_IOC_PACKET_PEEK KTAPE_IOC(0x32) /* struct ktape_peek */

/* On a snapshot's file. */
#define KTAPE_IOC_SNAPSHOT_STREAM KTAPE_IOC(0x38) /* struct ktape_snapshot_stream */
#define KTAPE_IOC_SNAPSHOT_READ KTAPE_IOC(0x39) /* struct ktape_snapshot_read */
#define KTAPE_IOC_SNAPSHOT_DONE KTAPE_IOC(0x3a)

#define KTAPE_FEATURE_HINTS (1U << 0) /* KTAPE_SESSION_HINT_GATE and the xtrace formats */
#define KTAPE_FEATURE_TRACEPOINTS (1U << 1) /* every tracepoint, not just those with own probes */

struct ktape_info {
	__u32 size;
	__u32 features; /* KTAPE_FEATURE_* */
	__u32 version_major;
	__u32 version_minor;
	__u64 memory_used;
	__u64 memory_limit;
};

/* Copies as much of a text as fits, with no NUL, and sets @length to the whole text's length. */
struct ktape_text {
	__u32 size;
	__u32 length;
	__aligned_u64 buffer;
};

/*
 * Asks for a text, which comes back as in struct ktape_text.
 *
 * EVENT_DESCRIBE gives the events that @pattern matches, and on a session's file
 * @channel's functions among them. An event has a line, and so has each of its
 * fields. Tabs separate the columns, and a later release may add more:
 *
 *	GROUP:NAME <tab> ITS NAME IN A TRACE
 *	<tab> FIELD <tab> integer, string or other, for filters <tab> ITS TYPE, FOR PEOPLE
 *
 * CHANNEL_EVENTS ignores @pattern. It gives a pattern on each line for what
 * @channel records, then "+PATTERN" for each pending one that has never matched.
 */
struct ktape_event_query {
	__u32 size;
	__u32 length;
	__aligned_u64 buffer;
	__u32 channel;
	__u32 reserved;
	char pattern[KTAPE_PATTERN_SIZE];
};

enum ktape_clock_id {
	KTAPE_CLOCK_DEFAULT, /* the CPU's counter where it can be trusted, or else the last */
	KTAPE_CLOCK_MONOTONIC,
	KTAPE_CLOCK_BOOT,
};

#define KTAPE_SESSION_PERSIST (1U << 0) /* outlive the file that SESSION_CREATE returned */
#define KTAPE_SESSION_FOLLOW (1U << 1) /* record only events of @pid and its descendants */
#define KTAPE_SESSION_HINT_GATE (1U << 2) /* their hints switch events on and off */
#define KTAPE_SESSION_CGROUP (1U << 3) /* record only events of the tasks in or below @cgroup */

struct ktape_session_attr {
	__u32 size;
	__u32 flags; /* KTAPE_SESSION_* */
	char name[KTAPE_NAME_SIZE];
	__s32 pid; /* in the caller's namespace; 0 for none */
	__u32 cpus_size; /* bytes at @cpus; 0 selects every CPU */
	__aligned_u64 cpus; /* CPU n is bit n % 8 of byte n / 8 */
	__u32 clock; /* enum ktape_clock_id */
	__s32 cgroup; /* an open directory of the cgroup2 file system */
};

struct ktape_session_name {
	__u32 size;
	char name[KTAPE_NAME_SIZE];
};

enum ktape_state {
	KTAPE_STATE_STOPPED,
	KTAPE_STATE_RUNNING,
	KTAPE_STATE_DESTROYED,
};

#define KTAPE_STATUS_WATCHED (1U << 0) /* its reader came by SESSION_WATCH, and drains nothing */
#define KTAPE_STATUS_WAITING (1U << 1) /* it runs, but records nothing until a trigger starts it */
#define KTAPE_STATUS_TRIGGERED (1U << 2) /* a trigger has stopped it */
#define KTAPE_STATUS_HOLDING (1U << 3) /* a trigger's snapshot waits for SNAPSHOT_OPEN */
#define KTAPE_STATUS_MAPS_CUT (1U << 4) /* some mappings are missing from MAPS */
#define KTAPE_STATUS_LIMIT (1U << 5) /* xtrace has recorded its max_instructions */
#define KTAPE_STATUS_LOCKED_DOWN (1U << 6) /* the kernel's lockdown has stopped it */

struct ktape_session_info {
	__u32 size;
	__u32 flags;
	__u32 state; /* enum ktape_state */
	__u32 nr_channels; /* their ids count from 0 */
	__s32 reader; /* the process that reads its streams, or 0 */
	__u32 vector_bits; /* in xtrace snapshots */
	__u64 clock_hz;
	__s64 realtime_offset_ns; /* the wall clock's time when the session's clock read 0 */
	__s64 monotonic_offset_ns; /* the same for CLOCK_MONOTONIC */
	__u64 hint_sites; /* found in the files that were scanned */
	__u64 hint_hits; /* hints that ran while the session did */
	__u64 hint_blind; /* times that code went unwatched: a debugger, or a scan that failed */
	__u64 xtrace_stalls; /* captures that ended because nothing read the buffers */
	__u64 xtrace_incomplete; /* instructions recorded without all of their items */
	__u64 xtrace_skipped; /* times that a debugged task, a 32-bit one or a uprobe went unseen */
	__u32 xtrace_incomplete_opcode; /* the latest of those instructions */
	__u32 reserved;
	__u8 uuid[16];
	__u32 status; /* KTAPE_STATUS_* */
	__u32 reserved2;
	__u64 xtrace_steps; /* instructions that the CPU ran, each at the cost of an exception */
	__u64 xtrace_unserved; /* threads that went unrecorded, since no stream was free */
};

enum ktape_format {
	KTAPE_FORMAT_CTF,
	KTAPE_FORMAT_XTRACE, /* creating one also creates companions, of the formats below */
	KTAPE_FORMAT_XTRACE_SNAPSHOT,
	KTAPE_FORMAT_XTRACE_TASKS,
	KTAPE_FORMAT_XRAY, /* a session has at most one channel of these two formats, on all CPUs */
	KTAPE_FORMAT_OVNI,
};

/* In these, a thread takes one of the pool's streams as its lane, with its first event. */
static inline int ktape_format_has_lanes(__u32 format)
{
	return format == KTAPE_FORMAT_XRAY || format == KTAPE_FORMAT_OVNI;
}

enum ktape_mode {
	KTAPE_MODE_DISCARD, /* a full buffer drops new events and counts them; not for xtrace */
	KTAPE_MODE_BLOCK, /* a full buffer makes the traced task wait; for xtrace */
	KTAPE_MODE_OVERWRITE, /* it drops its oldest packet, unless that is being read */
};

enum ktape_layout {
	KTAPE_LAYOUT_PACKED,
	KTAPE_LAYOUT_ALIGNED, /* every event, and every field in it, is naturally aligned */
};

/* Bit numbers: what a channel can add to each of its events. */
enum ktape_context {
	KTAPE_CONTEXT_TID,
	KTAPE_CONTEXT_PID,
	KTAPE_CONTEXT_VTID, /* these two are as the task itself sees them */
	KTAPE_CONTEXT_VPID,
	KTAPE_CONTEXT_COMM,
	KTAPE_CONTEXT_MODE,
	KTAPE_CONTEXT_NODE,
	KTAPE_CONTEXT_SIZE,
	KTAPE_CONTEXT_SEQUENCE,
	KTAPE_CONTEXT_KERNEL_STACK,
	KTAPE_CONTEXT_USER_STACK,
	KTAPE_CONTEXT_CYCLES, /* from here on, the CPU's performance counters */
	KTAPE_CONTEXT_INSTRUCTIONS,
	KTAPE_CONTEXT_CACHE_REFERENCES,
	KTAPE_CONTEXT_CACHE_MISSES,
	KTAPE_CONTEXT_BRANCHES,
	KTAPE_CONTEXT_BRANCH_MISSES,
	KTAPE_CONTEXT_CPU_CLOCK,
	KTAPE_CONTEXT_PAGE_FAULTS,
	KTAPE_CONTEXT_CONTEXT_SWITCHES,
	KTAPE_NR_CONTEXTS,
};

/* What the CLI and sysfs call the values of these enums, to initialise arrays with. */
#define KTAPE_CLOCK_NAMES "default", "monotonic", "boot"
#define KTAPE_FORMAT_NAMES "ctf", "xtrace", "xtrace-snapshot", "xtrace-tasks", "xray", "ovni"
#define KTAPE_MODE_NAMES "discard", "block", "overwrite"
#define KTAPE_LAYOUT_NAMES "packed", "aligned"
#define KTAPE_CONTEXT_NAMES                                                                       \
	"tid", "pid", "vtid", "vpid", "comm", "mode", "node", "size", "sequence", "kernel-stack", \
		"user-stack", "perf:cycles", "perf:instructions", "perf:cache-references",        \
		"perf:cache-misses", "perf:branches", "perf:branch-misses", "perf:cpu-clock",     \
		"perf:page-faults", "perf:context-switches"

/*
 * A CTF channel that takes no events, but a dump of the machine's state at each
 * start. It has one stream and no contexts. Sizes of 0 let the module choose.
 */
#define KTAPE_CHANNEL_STATE_DUMP (1U << 0)

/* The channel that the module adds with a session's first trigger. It has an event for each firing. */
#define KTAPE_CHANNEL_TRIGGERS (1U << 1)

/*
 * These are for xtrace, whose companions get them too. With the first, the streams
 * are a pool, and each serves one thread after another. XRay and ovni always have it.
 */
#define KTAPE_CHANNEL_PER_THREAD (1U << 2)
#define KTAPE_CHANNEL_ALL_THREADS (1U << 3) /* a hint starts or stops its whole process */
#define KTAPE_CHANNEL_MEMORY_ORDER (1U << 4) /* add TIME items */
#define KTAPE_CHANNEL_STEP_ONLY (1U << 5) /* let the CPU run every instruction */

#define KTAPE_CHANNEL_NO_ARGUMENTS (1U << 6) /* for XRay */

/* What the CLI and sysfs give an XRay or ovni channel, unless they are told otherwise. */
#define KTAPE_DEFAULT_LANES 256
#define KTAPE_DEFAULT_LANE_BUFFER (512U << 10)
#define KTAPE_DEFAULT_LANE_PACKET (32U << 10)

#define KTAPE_MAX_THREADS 4096
#define KTAPE_LOOM_SIZE 128
#define KTAPE_MIN_PART_SIZE (64U << 10)
#define KTAPE_MAX_MAPS_SIZE (4U << 20)

/* What begins a capture. All but the first do so once after each start, on every CPU or thread. */
enum ktape_start {
	KTAPE_START_HINT,
	KTAPE_START_NOW,
	KTAPE_START_EXEC, /* a watched task runs a new program, or maps code */
	KTAPE_START_CODE, /* one reaches a certain instruction of a file */
};

/* Fails with EOPNOTSUPP if the machine lacks one of the performance counters. */
struct ktape_channel_attr {
	__u32 size;
	__u32 flags; /* KTAPE_CHANNEL_* */
	char name[KTAPE_NAME_SIZE];
	__u32 format; /* enum ktape_format */
	__u32 mode; /* enum ktape_mode */
	__u64 buffer_size; /* per stream */
	__u64 packet_size;
	__u64 contexts; /* a bit for each enum ktape_context; this and the next are for CTF */
	__u32 layout; /* enum ktape_layout */
	__u32 max_event_size; /* 0 for KTAPE_DEFAULT_EVENT_SIZE; not for xtrace */
	__u32 nr_threads; /* the size of the pool */
	__u32 start; /* enum ktape_start; this and the next five are for xtrace */
	__u64 start_delay_ns; /* after KTAPE_START_NOW or KTAPE_START_EXEC */
	__u64 start_address; /* where the caller has that instruction's file mapped, for now */
	__u64 max_instructions; /* of all streams; then the session stops as by a trigger */
	__u64 snapshot_interval; /* 0 for the format's default */
	__u64 part_size; /* the most bytes in one file of instructions; 0 for no limit */
	__u32 rank; /* MPI's; this and the rest are for ovni */
	__u32 nr_ranks; /* 0 without MPI */
	char loom[KTAPE_LOOM_SIZE]; /* of A-Z a-z 0-9 _ - . ; empty for the host's name */
};

struct ktape_channel_info {
	__u32 size;
	__u32 channel; /* in */
	char name[KTAPE_NAME_SIZE];
	__u32 format;
	__u32 mode;
	__u64 buffer_size;
	__u64 packet_size;
	__u32 stream_limit; /* every stream's number is below this */
	__u32 reserved;
	__u64 written; /* events, over all streams */
	__u64 read;
	__u64 lost;
	__u64 memory; /* bytes */
	__u64 overwritten; /* events that were written, and then dropped unread */
	__u64 contexts;
	__u32 layout;
	__u32 max_event_size;
	__u32 flags;
	__u32 reserved2;
	__u32 header_size; /* each packet's records start this far in */
	__u32 reserved3;
	__u32 start;
	__u32 reserved4;
	__u64 unserved; /* threads that XRay or ovni left out, since no stream was free */
	__u64 lost_unplaced; /* the part of their @lost that no stream counts */
};

#define KTAPE_MAX_OPERANDS 32
#define KTAPE_MAX_INTEGER_OPERANDS 11
#define KTAPE_OPERAND_TEXT_SIZE 256

enum ktape_operand_kind {
	KTAPE_OPERAND_INTEGER,
	KTAPE_OPERAND_EQUAL, /* is the string @text? */
	KTAPE_OPERAND_GLOB, /* does the string match @text, with * ? and [] as in the shell? */
};

/*
 * One input of a filter. @name is a field of the event, or "outer.inner" for one
 * in a struct. "$tid", "$pid", "$comm" and "$cpu" are the current task's, and so
 * are those names without the '$' in an event that has no such field. Task ids
 * are as the process that set the filter sees them, and 0 if it cannot.
 *
 * A filter is a BPF_PROG_TYPE_RAW_TRACEPOINT program that calls nothing and
 * returns 0 to reject an event. Its context is an array of 64-bit words. In the
 * first, bit n says that the event has operand n, of the right kind. Bit 32 + n
 * says that the string matched, or that the integer is negative. Then comes a
 * word for each integer operand, in their order: its value, or 0 if it is missing.
 */
struct ktape_operand {
	__u32 kind; /* enum ktape_operand_kind */
	char name[KTAPE_NAME_SIZE];
	char text[KTAPE_OPERAND_TEXT_SIZE];
};

#define KTAPE_SWITCH_PENDING (1U << 0) /* accept a pattern that matches nothing yet */
#define KTAPE_SWITCH_FILTER (1U << 1) /* enable the events only where @filter accepts them */

/*
 * Of the patterns that match an event, the latest decides whether it is recorded,
 * and with which filter. That holds for events that appear later too. Fails with
 * ENOENT if the pattern matches no event now, unless it starts with "user:".
 */
struct ktape_event_switch {
	__u32 size;
	__u32 channel;
	__u32 enable; /* 0 or 1 */
	char pattern[KTAPE_PATTERN_SIZE];
	__u32 flags; /* KTAPE_SWITCH_* */
	__s32 filter; /* the file of a BPF program */
	__u32 nr_operands;
	__aligned_u64 operands; /* an array of struct ktape_operand */
};

#define KTAPE_FUNCTION_NAME_SIZE 104
#define KTAPE_MAX_SYMBOL_SIZE 4096
#define KTAPE_MAX_ARGUMENTS 6

#define KTAPE_VALUE_SIGNED (1U << 0)
#define KTAPE_VALUE_HEX (1U << 1)

/* An integer or a pointer that is passed in a register. */
struct ktape_value_attr {
	char name[KTAPE_NAME_SIZE]; /* a C identifier */
	__u32 bytes; /* 1, 2, 4 or 8 */
	__u32 flags; /* KTAPE_VALUE_* */
};

#define KTAPE_FUNCTION_USER (1U << 0) /* the code at @offset in @file; @name is only a label */
#define KTAPE_FUNCTION_NO_RETURN (1U << 1) /* probe only the entry */

/*
 * Gives a channel the events function:NAME_entry and function:NAME_return, which
 * the pattern "function:NAME" then enables. Fails with ENOENT if the kernel has no
 * such function, with ENOEXEC if it refuses a probe there, and with EEXIST if the
 * channel has a function of that name. Of several kernel functions that share a
 * name, the first is probed. An XRay channel gets only the first event, for whole calls.
 */
struct ktape_function_attr {
	__u32 size;
	__u32 flags; /* KTAPE_FUNCTION_* */
	__u32 channel;
	__s32 file;
	__u64 offset;
	char name[KTAPE_FUNCTION_NAME_SIZE]; /* of A-Z a-z 0-9 _ . $ - */
	__u32 nr_arguments;
	__u32 reserved;
	struct ktape_value_attr arguments[KTAPE_MAX_ARGUMENTS];
	struct ktape_value_attr result; /* 0 bytes for none */
	__aligned_u64 symbol; /* a string for XRay's map to have in place of @name, or 0 */
};

#define KTAPE_MAX_TRIGGERS 16
#define KTAPE_MAX_KEEP_NS (24 * 3600 * 1000000000ULL)

/* What the CLI and sysfs limit a snapshot trigger to, unless they are told otherwise. */
#define KTAPE_DEFAULT_SNAPSHOTS 100

enum ktape_action {
	KTAPE_ACTION_START,
	KTAPE_ACTION_STOP,
	KTAPE_ACTION_SNAPSHOT,
};

enum ktape_cause {
	KTAPE_CAUSE_EVENT,
	KTAPE_CAUSE_HINT, /* either of the next two */
	KTAPE_CAUSE_HINT_9,
	KTAPE_CAUSE_HINT_13,
	KTAPE_CAUSE_SYSFS, /* a write to the session's file "trigger" */
	KTAPE_CAUSE_OOPS,
	KTAPE_CAUSE_PANIC,
};

#define KTAPE_ACTION_NAMES "start", "stop", "snapshot"
#define KTAPE_CAUSE_NAMES "event", "hint", "hint9", "hint13", "sysfs", "oops", "panic"

/* EVENT_SWITCH, EVENT_DESCRIBE and CHANNEL_EVENTS take this for a channel, to steer a trigger. */
#define KTAPE_TRIGGER_CHANNEL(number) (0x100 + (number))

/*
 * ADD takes @action, @cause, @keep_ns and @limit. A trigger on events has none
 * until EVENT_SWITCH gives it some. INFO and REMOVE take @number, and fail with
 * ENOENT if no trigger has it. FIRE carries out @action now, with @keep_ns.
 */
struct ktape_trigger {
	__u32 size;
	__u32 number; /* from 1 to KTAPE_MAX_TRIGGERS */
	__u32 action; /* enum ktape_action */
	__u32 cause; /* enum ktape_cause */
	__u64 keep_ns; /* record for this long afterwards, then stop or take the snapshot */
	__u64 limit; /* fire at most this often; 0 for no limit */
	__u64 nr_fired;
	__u64 nr_missed; /* times that the snapshot before had yet to be saved */
};

#define KTAPE_SNAPSHOT_HELD (1U << 0)

/*
 * Keeps all that the buffers hold from being overwritten, and opens it for reading.
 * If a trigger has done so already, this opens that snapshot and sets the flag. If
 * the caller sets the flag and none has, it fails with EAGAIN. It fails with EBUSY
 * while another snapshot is open or being taken.
 *
 * A trigger's snapshot is held again if its file is closed before SNAPSHOT_DONE.
 */
struct ktape_snapshot {
	__u32 size;
	__u32 flags; /* KTAPE_SNAPSHOT_* */
	__u32 trigger; /* the number of the one that holds it; 0 for TRIGGER_FIRE and sysfs */
	__u32 reserved;
};

/* Fails with ENXIO if the snapshot has no such stream. */
struct ktape_snapshot_stream {
	__u32 size;
	__u32 channel; /* in */
	__u32 stream; /* in */
	__u32 nr_packets; /* the last may be unfinished, and then has no header or padding yet */
	__u64 first_seq;
	__u64 total_lost;
};

/*
 * Fails with ENXIO if there is no such stream, and with EBUSY if it has a reader.
 * A CPU gets its CTF streams when it first comes online. While any of a session's
 * streams has no reader, its file polls with POLLPRI.
 */
struct ktape_stream_id {
	__u32 size;
	__u32 channel;
	__u32 stream; /* below the channel's stream_limit; the CPU, or a place in the pool */
};

#define KTAPE_SCAN_FAILED (1U << 0)
#define KTAPE_MAX_SITES (1U << 24) /* per file */

/*
 * A session's file polls readable while a watched task waits to learn where a
 * file that it has mapped holds hints. SCAN_NEXT sets @cookie and opens that
 * file; SCAN_DONE answers. The session's file hangs up when it is destroyed.
 */
struct ktape_scan {
	__u32 size;
	__u32 flags; /* KTAPE_SCAN_* */
	__u32 cookie;
	__u32 nr_sites;
	__aligned_u64 sites; /* an array of __u64 file offsets */
};

/* What the ring knows of a packet. Valid from when it is sealed until it is released. */
struct ktape_packet_desc {
	__u64 seq; /* counts from 0 in each stream */
	__u64 time_begin;
	__u64 time_end;
	__u64 total_events; /* in the stream, up to the packet's end */
	__u64 total_lost; /* likewise */
	__u64 tag; /* the format's own; see KTAPE_*_TAG_* */
	__u32 used; /* bytes */
	__u32 nr_events;
};

/* A sealed packet's descriptor, and what a reader lacks who has not seen the packets before it. */
struct ktape_packet_note {
	struct ktape_packet_desc desc;
	__u64 lost_before; /* the total_lost of the packet before */
	__u64 bytes_before; /* in the stream */
	__u64 origin; /* how many of those were before the packet's xtrace capture */
};

#define KTAPE_READ_RELEASE (1U << 0) /* only let the writers have the packets before @seq */

/* Describes a packet and copies some of it. Fails with ERANGE if it or the bytes are not there. */
struct ktape_snapshot_read {
	__u32 size;
	__u32 flags; /* KTAPE_READ_* */
	__u32 channel;
	__u32 stream;
	__u64 seq;
	__u32 offset;
	__u32 length;
	__aligned_u64 buffer;
	struct ktape_packet_note note; /* out */
};

/* Fails with EAGAIN if no packet is ready, and with ENODATA if none ever will be. */
struct ktape_packet {
	__u32 size;
	__u32 metadata_length; /* this much of the session's metadata describes the packet */
	__u64 offset; /* of its first byte in the stream's file, for mmap() and splice() */
	__u64 seq; /* from here on, as in struct ktape_packet_desc */
	__u64 time_begin;
	__u64 time_end;
	__u64 total_events;
	__u64 total_lost;
	__u64 tag;
	__u32 used;
	__u32 nr_events;
	__u64 cursor; /* from the stream's latest acknowledgement, or 0 */
};

#define KTAPE_ACK_UNSAVED (1U << 0) /* the reader threw the packet away */

/* Gives back the oldest packet that the reader owns. */
struct ktape_packet_ack {
	__u32 size;
	__u32 flags; /* KTAPE_ACK_* */
	__u64 seq;
	__u64 cursor; /* where the packet ends in the reader's file, for whoever takes over */
};

/*
 * Describes the whole events so far in a CTF stream's open packet, without disturbing its CPU.
 * They can be read through mmap(), and stay as they are until the packet is released or
 * overwritten. Fails with EAGAIN if a packet is ready, with EBUSY if the writers left no pause,
 * and with EOPNOTSUPP for another format.
 */
struct ktape_peek {
	__u32 size;
	__u32 metadata_length; /* from here on, as in struct ktape_packet */
	__u64 offset;
	__u64 seq;
	__u64 time_begin;
	__u64 time_end; /* that of the last event */
	__u64 total_lost;
	__u32 used; /* with the header, which is not written yet; 0 if no packet is open */
	__u32 nr_events;
	__u64 now; /* by the session's clock */
};

#define KTAPE_RING_MAGIC 0x676e697270746bULL /* "ktpring" */
#define KTAPE_RING_VERSION 1
#define KTAPE_RING_HELD (1ULL << 63) /* in overwrite mode: the reader owns the oldest packet */

/* The start of a stream's file. Only the module writes to any of that file. */
struct ktape_ring_meta {
	__u64 magic;
	__u32 version;
	__u32 size; /* of this struct */
	__u32 desc_offset; /* descriptor n describes the packet at data_offset + n * packet_size */
	__u32 desc_size;
	__u32 data_offset;
	__u32 nr_packets;
	__u32 packet_size;
	__u32 stream;
	__u64 sealed; /* packets finished so far; load it with acquire ordering */
	__u64 released; /* packets given back or overwritten so far, and KTAPE_RING_HELD */
};

/* The bytes at the end of a CTF packet that are not content; only the aligned layout has any. */
#define KTAPE_CTF_TAG_PADDING(tag) ((__u8)(tag))

/*
 * An xtrace packet belongs to one capture. A CPU's stream ends every capture
 * with a packet, perhaps an empty one, whose end is not KTAPE_XTRACE_GOES_ON. A
 * pool's stream ends each thread so, and the capture's number is its TIME.
 */
#define KTAPE_XTRACE_TAG_CAPTURE(tag) ((__u32)(tag))
#define KTAPE_XTRACE_TAG_END_SHIFT 32
#define KTAPE_XTRACE_TAG_END(tag) ((__u8)((tag) >> KTAPE_XTRACE_TAG_END_SHIFT))
#define KTAPE_XTRACE_TAG_MAIN (1ULL << 40) /* this CPU is known to be the main core */

/* The next packet begins a new part. Snapshots count their offsets over all the parts. */
#define KTAPE_XTRACE_TAG_SPLIT (1ULL << 41)
#define KTAPE_XTRACE_TAG_TID_SHIFT 42
#define KTAPE_XTRACE_TAG_TID(tag) ((__u32)((tag) >> KTAPE_XTRACE_TAG_TID_SHIFT))

enum ktape_xtrace_end {
	KTAPE_XTRACE_GOES_ON,
	KTAPE_XTRACE_END_HINT,
	KTAPE_XTRACE_END_STOPPED,
	KTAPE_XTRACE_END_STALLED,
	KTAPE_XTRACE_END_EXIT,
	KTAPE_XTRACE_END_LIMIT,
};

/*
 * An XRay or ovni packet belongs to one thread, whose packets are in a row. The idle
 * tasks have process 0, and as their ids KTAPE_IDLE_TID plus their CPU.
 */
#define KTAPE_THREAD_TAG_TID(tag) ((__u32)(tag) % (1U << KTAPE_THREAD_TAG_PID_SHIFT))
#define KTAPE_THREAD_TAG_PID_SHIFT 24
#define KTAPE_THREAD_TAG_PID(tag) KTAPE_THREAD_TAG_TID((tag) >> KTAPE_THREAD_TAG_PID_SHIFT)
#define KTAPE_THREAD_TAG_BEGINS (1ULL << 48) /* the thread's first packet */
#define KTAPE_THREAD_TAG_OFF_CPU (1ULL << 49) /* in ovni, it ends with the thread switched out */
#define KTAPE_THREAD_TAG_END_SHIFT 56
#define KTAPE_THREAD_TAG_END(tag) ((__u8)((tag) >> KTAPE_THREAD_TAG_END_SHIFT))
#define KTAPE_IDLE_TID (1U << 22)

enum ktape_thread_end {
	KTAPE_THREAD_GOES_ON,
	KTAPE_THREAD_EXITED,
	KTAPE_THREAD_STOPPED,
};

/* A legend is lines of tab-separated columns, and only grows. Documentation/uapi.rst lists them. */
#define KTAPE_MAX_LEGEND_SIZE (16U << 20)

#endif /* _UAPI_KTAPE_UAPI_H */
