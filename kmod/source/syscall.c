// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * System call events. The names come from the headers of the kernel that the
 * module is built for.
 *
 * A slot has three CTF ids: the entry, an exit whose result fits in 32 bits,
 * and an exit of the same name whose result does not.
 */
#include <linux/compat.h>
#include <asm/syscall.h>
#include <trace/events/syscalls.h>

#include "format/tsdl.h"
#include "source/syscall.h"

#define IDS_PER_SLOT 3
#define COMPAT KTAPE_SYSCALL_ROW

/* In an entry of ktape_syscall_sink.ids: write the number too, since the slot has no name. */
#define ID_UNKNOWN BIT(15)

static_assert(KTAPE_NR_EVENTS + IDS_PER_SLOT * KTAPE_SYSCALL_SLOTS <= KTAPE_CTF_ID_EXTENDED);

static const char *const names[KTAPE_SYSCALL_SLOTS] = {
#include "generated/syscalls.h"
	[KTAPE_SYSCALL_UNKNOWN] = "unknown",
	[COMPAT + KTAPE_SYSCALL_UNKNOWN] = "unknown",
};

static u16 slot_id(unsigned int slot, enum ktape_syscall_edge edge)
{
	return KTAPE_NR_EVENTS + IDS_PER_SLOT * slot + edge;
}

static bool slot_is_unknown(unsigned int slot)
{
	return slot % KTAPE_SYSCALL_ROW == KTAPE_SYSCALL_UNKNOWN;
}

/* Returns NULL for a number that names no system call. */
const char *ktape_syscall_name(unsigned int slot)
{
	return names[slot];
}

int ktape_syscall_declare(struct ktape_textbuf *metadata, u32 channel, unsigned int slot,
			  enum ktape_syscall_edge edge)
{
	const char *name = names[slot];
	const u16 id = slot_id(slot, edge);
	const u32 length = metadata->length;
	int err;

	if (edge == KTAPE_SYSCALL_ENTER)
		return ktape_tsdl_add_event(metadata, channel, id,
					    slot < COMPAT ? "sys_" : "compat_sys_", name,
					    slot_is_unknown(slot) ? "s32 _id;" : "");

	if (slot_is_unknown(slot))
		return ktape_tsdl_add_event(metadata, channel, id, "exit_syscall_", name,
					    "s32 _id; s64 _ret;");
	err = ktape_tsdl_add_event(metadata, channel, id, "exit_syscall_", name, "s32 _ret;");
	if (!err && slot < COMPAT)
		err = ktape_tsdl_add_event(metadata, channel, id + 1, "exit_syscall_", name,
					   "s64 _ret;");
	if (err)
		WRITE_ONCE(metadata->length, length);
	return err;
}

void ktape_syscall_switch(struct ktape_syscall_sink *sink, unsigned int slot,
			  enum ktape_syscall_edge edge, bool enable)
{
	const u16 id = enable ? slot_id(slot, edge) : 0;
	unsigned int i;

	if (!slot_is_unknown(slot)) {
		WRITE_ONCE(sink->ids[edge][slot], id);
		return;
	}
	for (i = slot - KTAPE_SYSCALL_UNKNOWN; i <= slot; i++) {
		if (i == slot || !names[i])
			WRITE_ONCE(sink->ids[edge][i], enable ? id | ID_UNKNOWN : 0);
	}
}

static __always_inline bool caller_is_compat(void)
{
#ifdef CONFIG_X86
	return in_ia32_syscall() && IS_ENABLED(CONFIG_X86_64);
#else
	return in_compat_syscall();
#endif
}

static __always_inline u32 lookup(const struct ktape_syscall_sink *sink,
				  enum ktape_syscall_edge edge, bool compat, u32 nr)
{
	const u16 *row = sink->ids[edge] + (compat ? COMPAT : 0);

	return READ_ONCE(row[min_t(u32, nr, KTAPE_SYSCALL_UNKNOWN)]);
}

static noinline void enter_unknown(const struct ktape_sink *sink, u32 id, s32 nr)
{
	ktape_event_emit(sink, id & ~ID_UNKNOWN, nr);
}

static void probe_enter(void *data, struct pt_regs *regs, long nr)
{
	const struct ktape_syscall_sink *sink = data;
	const u32 id = lookup(sink, KTAPE_SYSCALL_ENTER, caller_is_compat(), nr);
	struct ktape_write write;

	if (!id)
		return;
	if (unlikely(id & ID_UNKNOWN))
		enter_unknown(&sink->sink, id, nr);
	else if (ktape_event_begin(&write, &sink->sink, NULL, id, 0))
		ktape_event_end(&write);
}

static noinline void exit_unknown(const struct ktape_sink *sink, u32 id, s32 nr, long ret)
{
	const struct {
		s32 id;
		s64 ret;
	} __packed event = { nr, ret };

	ktape_event_emit(sink, id & ~ID_UNKNOWN, event);
}

static noinline void exit_wide(const struct ktape_sink *sink, u32 id, s64 ret)
{
	ktape_event_emit(sink, id + 1, ret);
}

/* Was the call that is returning made by 32-bit code? */
static __always_inline bool exit_is_compat(const struct pt_regs *regs, u32 nr)
{
	const bool compat = caller_is_compat();

#ifdef CONFIG_ARM64
	/*
	 * An exec can change the task's mode, but the number stays that of the
	 * old mode. A new program has a zero where a caller has the number.
	 */
	if (unlikely(!regs->regs[compat ? 7 : 8]) && nr && nr != NO_SYSCALL)
		return nr != __NR_execve && nr != __NR_execveat;
#endif
	return compat;
}

static void probe_exit(void *data, struct pt_regs *regs, long ret)
{
	const struct ktape_syscall_sink *sink = data;
	const u32 nr = syscall_get_nr(current, regs);
	const bool compat = exit_is_compat(regs, nr);
	const u32 id = lookup(sink, KTAPE_SYSCALL_EXIT, compat, nr);

	if (!id)
		return;
	if (unlikely(id & ID_UNKNOWN))
		exit_unknown(&sink->sink, id, nr, ret);
	else if (unlikely(ret != (s32)ret) && !compat)
		exit_wide(&sink->sink, id, ret);
	else
		ktape_event_emit(&sink->sink, id, (s32)ret);
}

const struct ktape_probe ktape_syscall_probes[KTAPE_SYSCALL_EDGES] = {
	[KTAPE_SYSCALL_ENTER] = KTAPE_PROBE(sys_enter, probe_enter),
	[KTAPE_SYSCALL_EXIT] = KTAPE_PROBE(sys_exit, probe_exit),
};
