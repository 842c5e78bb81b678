/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * ovni's events as ktape writes them, in the machine's byte order, and how a program
 * adds its own through /dev/ktape-user. Documentation/ovni.rst has the rest.
 */
#ifndef _UAPI_KTAPE_OVNI_UAPI_H
#define _UAPI_KTAPE_OVNI_UAPI_H

#include <ktape/event_uapi.h>

#define KTAPE_OVNI_JUMBO 0x10
#define KTAPE_OVNI_MAX_PAYLOAD 16U /* of an event that is not a jumbo; it cannot be 1 either */
#define KTAPE_OVNI_VIRTUAL_CPU (-1)

/* A jumbo's payload is a __u32, and that many bytes follow it. */
struct ktape_ovni_event {
	__u8 flags; /* the low four bits are 0, or one less than the payload's size */
	char mcv[3];
	__u64 clock;
} __attribute__((packed));

/* The payload of OM[, OM] and OM=. */
struct ktape_ovni_mark {
	__s64 value;
	__s32 type;
} __attribute__((packed));

/* The payload of OHx. */
struct ktape_ovni_birth {
	__s32 cpu;
	__s32 creator;
	__u64 tag;
};

enum ktape_ovni_mark_type {
	KTAPE_OVNI_SYSCALL, /* a stack */
	KTAPE_OVNI_FIRST_OWN_TYPE,
	KTAPE_OVNI_LAST_OWN_TYPE = 97,
	KTAPE_OVNI_TEXT, /* a hash of the latest user:mark */
	KTAPE_OVNI_LOST, /* how many of the thread's events are missing so far */
	KTAPE_OVNI_NR_TYPES,
};

#define KTAPE_OVNI_MAX_TEXT 511U /* bytes of a title or a label */
#define KTAPE_OVNI_MAX_LABELS 4096U /* of programs' own types in a channel, and as many of texts */

#define KTAPE_IOC_USER_OVNI KTAPE_IOC(0x42) /* struct ktape_ovni_request */

enum ktape_ovni_op {
	KTAPE_OVNI_DECLARE_STACK, /* @type, with the title at @data */
	KTAPE_OVNI_DECLARE_SINGLE,
	KTAPE_OVNI_DECLARE_LABEL, /* @type and @value, with the label at @data */
	KTAPE_OVNI_DECLARE_MODEL, /* the letter @mcv[0], with "NAME VERSION" at @data */
	KTAPE_OVNI_PUSH, /* these three take @type and @value */
	KTAPE_OVNI_POP,
	KTAPE_OVNI_SET,
	KTAPE_OVNI_EMIT, /* these two take @mcv, and the payload at @data */
	KTAPE_OVNI_EMIT_JUMBO,
};

/*
 * Goes to each ovni channel that records the caller and user:mark. If one of them has not
 * heard of the type or the model, it fails with ESTALE and writes nothing. A declaration
 * that contradicts an earlier one fails with EEXIST. A channel that records every process
 * takes other models only from callers with CAP_SYS_ADMIN, and gives the rest EPERM.
 */
struct ktape_ovni_request {
	__u32 size;
	__u32 op; /* enum ktape_ovni_op */
	__u32 type;
	char mcv[4]; /* ends in a NUL */
	__s64 value;
	__aligned_u64 data;
	__u32 length; /* at @data, with no NUL */
	__u32 reserved;
};

/* Each of these returns the end of what it wrote. @size is that of the payload. */

static inline __u8 *ktape_ovni_put(__u8 *to, const char *mcv, __u64 clock, const void *payload,
				   __u32 size)
{
	struct ktape_ovni_event event;

	event.flags = (__u8)(size ? size - 1 : 0);
	event.mcv[0] = mcv[0];
	event.mcv[1] = mcv[1];
	event.mcv[2] = mcv[2];
	event.clock = clock;
	__builtin_memcpy(to, &event, sizeof(event));
	if (size)
		__builtin_memcpy(to + sizeof(event), payload, size);
	return to + sizeof(event) + size;
}

static inline __u8 *ktape_ovni_put_bare(__u8 *to, const char *mcv, __u64 clock)
{
	return ktape_ovni_put(to, mcv, clock, "", 0);
}

static inline __u8 *ktape_ovni_put_mark(__u8 *to, const char *mcv, __u64 clock, __s32 type,
					__s64 value)
{
	const struct ktape_ovni_mark mark = { value, type };

	return ktape_ovni_put(to, mcv, clock, &mark, sizeof(mark));
}

static inline __u8 *ktape_ovni_put_birth(__u8 *to, __u64 clock, __s32 cpu)
{
	const struct ktape_ovni_birth birth = { cpu, -1, 0 };

	return ktape_ovni_put(to, "OHx", clock, &birth, sizeof(birth));
}

/* Takes a thread that was switched out to @cpu. It runs nowhere else on the way. */
static inline __u8 *ktape_ovni_put_move(__u8 *to, __u64 clock, __s32 cpu)
{
	to = ktape_ovni_put_bare(to, "KCI", clock);
	to = ktape_ovni_put_bare(to, "OHw", clock);
	to = ktape_ovni_put(to, "OAs", clock, &cpu, sizeof(cpu));
	return ktape_ovni_put_bare(to, "OHr", clock);
}

#endif /* _UAPI_KTAPE_OVNI_UAPI_H */
