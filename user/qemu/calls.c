// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/mman.h>

#include "daemon/xtrace.h"
#include "qemu/calls.h"
#include "qemu/guest.h"

#define NR_ARGUMENTS 6
#define NUMBER_REGISTER 8

/* The guest's numbers and layouts, whatever the host's are. */
enum guest_call {
	CALL_READV = 65,
	CALL_WRITEV = 66,
	CALL_PREADV = 69,
	CALL_PWRITEV = 70,
	CALL_EXIT = 93,
	CALL_EXIT_GROUP = 94,
	CALL_RT_SIGRETURN = 139,
	CALL_SENDMSG = 211,
	CALL_RECVMSG = 212,
	CALL_EXECVE = 221,
	CALL_RECVMMSG = 243,
	CALL_SENDMMSG = 269,
	CALL_EXECVEAT = 281,
	CALL_PREADV2 = 286,
	CALL_PWRITEV2 = 287,
};

#define ANYWHERE 1
#define GOLDEN_RATIO 0x9e3779b97f4a7c15

#define IOVEC_SIZE 16
#define MMSGHDR_SIZE 64
#define MSG_IOV_OFFSET 16

/* Where each thread's call will return to. Only the pages that are used take memory. */
static uint64_t returns[1U << TID_BITS] __attribute__((aligned(1U << 16)));

/* Where the kernel does not tell the thread's id, its address space and its local storage do. */
static uint64_t *return_of(uint32_t tid)
{
	const uint64_t mark = tid ? 0 : guest_read(GUEST_TTBR0_EL1) ^ guest_read(GUEST_TPIDR_EL0);

	return &returns[tid ?: mark * GOLDEN_RATIO >> (64 - TID_BITS)];
}

struct iovecs {
	uint8_t *data;
	uint64_t count;
	bool has_any;
};

static void append_iovecs(struct iovecs *iovecs, uint64_t address, uint64_t count)
{
	if (count > XTRACE_MAX_IOVECS - iovecs->count ||
	    !guest_read_memory(address, iovecs->data + iovecs->count * IOVEC_SIZE,
			       count * IOVEC_SIZE))
		return;
	iovecs->count += count;
	iovecs->has_any = true;
}

static void append_messages(struct iovecs *iovecs, uint64_t address, uint32_t count)
{
	uint64_t array[2];

	for (count = min(count, XTRACE_MAX_IOVECS); count--; address += MMSGHDR_SIZE) {
		if (!guest_read_memory(address + MSG_IOV_OFFSET, array, sizeof(array)))
			break;
		append_iovecs(iovecs, array[0], array[1]);
	}
}

static uint8_t *put_iovecs(uint8_t *to, uint32_t call, uint64_t address, uint32_t count)
{
	struct iovecs iovecs = { .data = to + KTAPE_XTRACE_VALUE_SIZE };

	if (call == CALL_READV || call == CALL_WRITEV || call == CALL_PREADV ||
	    call == CALL_PWRITEV || call == CALL_PREADV2 || call == CALL_PWRITEV2)
		append_iovecs(&iovecs, address, count);
	else if (call == CALL_SENDMSG || call == CALL_RECVMSG)
		append_messages(&iovecs, address, 1);
	else if (call == CALL_SENDMMSG || call == CALL_RECVMMSG)
		append_messages(&iovecs, address, count);
	if (!iovecs.has_any)
		return to;
	return ktape_xtrace_put_value(to, KTAPE_XTRACE_SYSCALL_VEC, iovecs.count) +
	       iovecs.count * IOVEC_SIZE;
}

uint8_t *call_put_arguments(uint8_t *to, uint32_t tid, uint64_t pc)
{
	const uint64_t number = guest_read_data(NUMBER_REGISTER);
	uint64_t arguments[NR_ARGUMENTS];

	*return_of(tid) =
		number == CALL_RT_SIGRETURN ||
				(tid && (number == CALL_EXECVE || number == CALL_EXECVEAT)) ?
			ANYWHERE :
			pc + A64_INSN_SIZE;
	to = ktape_xtrace_put_value(to, KTAPE_XTRACE_SVCARG, number);
	for (unsigned int i = 0; i < NR_ARGUMENTS; i++) {
		arguments[i] = guest_read_data(i);
		to = ktape_xtrace_put_value(to, KTAPE_XTRACE_SVCARG, arguments[i]);
	}
	return put_iovecs(to, number, arguments[1], arguments[2]);
}

bool call_is_exit(void)
{
	const uint32_t number = guest_read_data(NUMBER_REGISTER);

	return number == CALL_EXIT || number == CALL_EXIT_GROUP;
}

/* Linux keeps itself in the upper half, and returns there after each interrupt of a call. */
bool call_returns_to(uint32_t tid, uint64_t pc)
{
	uint64_t *const place = return_of(tid);
	const uint64_t expected = *place;

	if ((int64_t)pc < 0 || !expected)
		return false;
	*place = 0;
	return pc == expected || expected == ANYWHERE;
}

void calls_forget(void)
{
	madvise(returns, sizeof(returns), MADV_DONTNEED);
}
