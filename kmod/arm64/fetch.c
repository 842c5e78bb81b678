// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/slab.h>
#include <linux/socket.h>
#include <linux/uaccess.h>
#include <asm/pointer_auth.h>
#include <asm/unistd.h>

#include "arm64/fetch.h"
#include "arm64/user.h"

/* An array that cannot be read is one that the call will refuse too, so it is left out. */
static void append_iovecs(struct ktape_fetched *next, u64 address, u64 count)
{
	if (count > UIO_MAXIOV)
		return;
	if (count > UIO_MAXIOV - next->nr_iovecs) {
		next->is_incomplete = true;
		return;
	}
	if (!ktape_user_peek(address, next->iovecs + next->nr_iovecs, count * sizeof(struct iovec)))
		return;
	next->nr_iovecs += count;
	next->has_iovecs = true;
}

static void append_messages(struct ktape_fetched *next, u64 address, u32 count)
{
	struct user_msghdr message;

	for (count = min_t(u32, count, UIO_MAXIOV); count--; address += sizeof(struct mmsghdr)) {
		if (next->is_incomplete || !ktape_user_peek(address, &message, sizeof(message)))
			break;
		append_iovecs(next, (__force u64)message.msg_iov, message.msg_iovlen);
	}
}

static void fetch_iovecs(struct ktape_fetched *next, const struct a64_regs *regs)
{
	u32 nr_messages = 0;

	switch ((u32)regs->x[8]) {
	case __NR_readv:
	case __NR_writev:
	case __NR_preadv:
	case __NR_pwritev:
	case __NR_preadv2:
	case __NR_pwritev2:
		break;
	case __NR_sendmsg:
	case __NR_recvmsg:
		nr_messages = 1;
		break;
	case __NR_sendmmsg:
	case __NR_recvmmsg:
		nr_messages = regs->x[2];
		if (nr_messages)
			break;
		fallthrough;
	default:
		return;
	}

	next->iovecs = kvmalloc_array(UIO_MAXIOV, sizeof(*next->iovecs), GFP_KERNEL);
	if (!next->iovecs)
		next->is_incomplete = true;
	else if (nr_messages)
		append_messages(next, regs->x[1], nr_messages);
	else
		append_iovecs(next, regs->x[1], (u32)regs->x[2]);
}

/* Decodes @next->opcode and reads what the registers afterwards will not tell. */
void ktape_fetch_operands(struct ktape_fetched *next, const struct a64_regs *regs)
{
	struct a64_insn *insn = &next->insn;

	a64_decode(insn, next->opcode, regs, ptrauth_user_pac_mask());
	if (insn->kind == A64_SVC)
		fetch_iovecs(next, regs);
	else if (a64_discards_a_load(insn) &&
		 !ktape_user_peek(insn->address, next->memory, a64_access_size(insn)))
		insn->kind = A64_UNKNOWN;
	if (insn->kind == A64_UNKNOWN)
		next->is_incomplete = true;
}
