/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * How a module or a program describes an event to ktape.ko, and the protocol of
 * /dev/ktape-user. <ktape/event.h> writes all of this from one declaration. The
 * structs grow by the rules at the top of <ktape/uapi.h>.
 */
#ifndef _UAPI_KTAPE_EVENT_UAPI_H
#define _UAPI_KTAPE_EVENT_UAPI_H

#include <ktape/uapi.h>

#define KTAPE_USER_DEVICE "/dev/ktape-user"

#define KTAPE_IOC_USER_DECLARE KTAPE_IOC(0x40) /* struct ktape_event_attr; returns a slot */
#define KTAPE_IOC_USER_EMIT KTAPE_IOC(0x41) /* struct ktape_user_event */

/* The device maps a read-only byte for each slot, which is nonzero while its event is recorded. */
#define KTAPE_USER_SLOTS 4096

/* Every file may emit this one. Its record is the address of a string. */
#define KTAPE_USER_MARK_SLOT 0

#define KTAPE_PROVIDER_SIZE 32

/* Limits on one event. */
#define KTAPE_DECLARED_MAX_ENTRIES 512
#define KTAPE_DECLARED_MAX_FIELDS 128 /* entries other than labels and ends */
#define KTAPE_DECLARED_MAX_RECORD (64U << 10)
#define KTAPE_DECLARED_MAX_BITS 32

/* What an entry adds to the record, and what its @value is. Where none is given, it is 0. */
enum ktape_attr_kind {
	KTAPE_ATTR_END, /* nothing; it closes a struct, or the table */
	KTAPE_ATTR_NUMBER, /* a number; @value is 0, or how many of an integer's low bits count */
	KTAPE_ATTR_ARRAY, /* @value numbers */
	KTAPE_ATTR_SEQUENCE, /* the 64-bit address of some numbers, and their 64-bit count */
	KTAPE_ATTR_STRING, /* the 64-bit address of a string, or 0 */
	KTAPE_ATTR_TEXT, /* @value characters, of which a NUL may end the string early */
	KTAPE_ATTR_STRUCT, /* the entries up to its KTAPE_ATTR_END; at least one */
	KTAPE_ATTR_LABEL, /* nothing; it names @value for the decimal integer before it */
};

#define KTAPE_ATTR_SIGNED (1U << 0)
#define KTAPE_ATTR_HEX (1U << 1)
#define KTAPE_ATTR_FLOAT (1U << 2) /* IEEE 754; excludes the others */

/* One entry of an event's table. */
struct ktape_field_attr {
	char name[KTAPE_NAME_SIZE]; /* a C identifier; empty for an end */
	__u16 kind; /* enum ktape_attr_kind */
	__u16 bytes; /* of each number: 1, 2, 4 or 8; 0 where there are none */
	__u32 flags; /* KTAPE_ATTR_*, for numbers */
	__s64 value;
};

/*
 * An event's record is the C struct that has its fields as members, in their order
 * and naturally aligned. The table therefore holds no offsets, and @record_size
 * only shows that both sides agree.
 */
struct ktape_event_attr {
	__u32 size;
	__u32 flags; /* none yet */
	char provider[KTAPE_PROVIDER_SIZE]; /* this and @name are C identifiers */
	char name[KTAPE_NAME_SIZE];
	__u32 record_size;
	__u16 entry_size; /* sizeof(struct ktape_field_attr) */
	__u16 nr_entries;
	__aligned_u64 entries; /* an array of struct ktape_field_attr */
};

/* Fails with ENOENT unless this file has declared @slot. */
struct ktape_user_event {
	__u32 size;
	__u32 slot;
	__aligned_u64 record;
};

#endif /* _UAPI_KTAPE_EVENT_UAPI_H */
