// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The probes for system calls: one for each edge in each channel. A table gives,
 * in one word for each number, all that the common cases need.
 */
#include <linux/bitfield.h>
#include <linux/slab.h>
#include <trace/events/syscalls.h>

#include "source/builtin.h"
#include "source/syscall.h"

/* A word is 0 for an event that is off. */
#define WORD_ID GENMASK(11, 0)
#define WORD_SIZE GENMASK(21, 16) /* the bytes of an entry's arguments, which are all integers */
#define WORD_FILTERED BIT(30)
#define WORD_GENERAL BIT(31) /* and nothing else: the general writer takes the event */

struct ktape_syscall_table {
	struct ktape_hook direct; /* stands in for every hook that needs no detour */
	/* At any other offset, GCC takes an instruction more for each look-up. */
	u32 words[KTAPE_SYSCALL_EDGES][KTAPE_SYSCALL_SLOTS] __aligned(16);
	const struct ktape_hook *hooks[KTAPE_SYSCALL_EDGES][KTAPE_SYSCALL_SLOTS];
	unsigned int nr_attached[KTAPE_SYSCALL_EDGES];
};

/* Only for a slot whose word was not 0. Its hook lasts as long as the table. */
static __always_inline const struct ktape_hook *hook_of(const struct ktape_syscall_table *table,
							enum ktape_syscall_edge edge,
							unsigned long slot)
{
	/* Pairs with the release in set_slot(). The word comes before the hook and its filter. */
	smp_rmb();
	return READ_ONCE(table->hooks[edge][slot]);
}

static noinline KTAPE_NO_CANARY void enter_general(const struct ktape_syscall_table *table,
						   struct pt_regs *regs, long nr,
						   unsigned long slot)
{
	struct ktape_syscall_record record KTAPE_UNINITIALIZED;
	const struct ktape_hook *hook;

	preempt_disable_notrace();
	hook = hook_of(table, KTAPE_SYSCALL_ENTER, slot);
	record.id = nr;
	if (hook->class->fields.count)
		ktape_syscall_get_arguments(record.args, regs, slot);
	ktape_write(hook, &record, sizeof(record));
	preempt_enable_notrace();
}

static __always_inline void put_integers(void *to, const struct ktape_fields *fields,
					 struct pt_regs *regs)
{
	unsigned long args[KTAPE_SYSCALL_ARGS] KTAPE_UNINITIALIZED;
	unsigned int n;

	syscall_get_arguments(current, regs, args);
	for (n = 0; n < fields->count; n++) {
		const u8 size = fields->list[n].size;

		if (size == sizeof(u64))
			put_unaligned(args[n], (u64 *)to);
		else if (size == sizeof(u32))
			put_unaligned(args[n], (u32 *)to);
		else
			put_unaligned(args[n], (u16 *)to);
		to += size;
	}
}

static noinline KTAPE_NO_CANARY void enter_with_integers(const struct ktape_syscall_table *table,
							 struct pt_regs *regs, u32 word,
							 unsigned long slot)
{
	const struct ktape_fields *fields =
		&hook_of(table, KTAPE_SYSCALL_ENTER, slot)->class->fields;

	ktape_direct_write(&table->direct, NULL, FIELD_GET(WORD_ID, word),
			   FIELD_GET(WORD_SIZE, word), put_integers, fields, regs);
}

static __always_inline void enter_direct(const struct ktape_syscall_table *table,
					 struct pt_regs *regs, unsigned long slot, u32 word)
{
	if (likely(word <= WORD_ID))
		ktape_direct_write_small(&table->direct, word, "", 0);
	else
		enter_with_integers(table, regs, word, slot);
}

static __always_inline bool filter_accepts(const struct ktape_hook *hook, const void *record,
					   u32 size)
{
	preempt_disable_notrace();
	if (ktape_hook_accepts(hook, (struct ktape_source_record){ record, size })) {
		preempt_enable_notrace();
		return true;
	}
	preempt_enable_notrace();
	return false;
}

static noinline KTAPE_NO_CANARY void enter_filtered(const struct ktape_syscall_table *table,
						    struct pt_regs *regs, unsigned long slot,
						    u32 word)
{
	unsigned long args[KTAPE_SYSCALL_ARGS] KTAPE_UNINITIALIZED;

	if (word & WORD_SIZE)
		syscall_get_arguments(current, regs, args);
	if (filter_accepts(hook_of(table, KTAPE_SYSCALL_ENTER, slot), args, sizeof(args)))
		enter_direct(table, regs, slot, word & ~WORD_FILTERED);
}

static __always_inline void enter_slot(const struct ktape_syscall_table *table,
				       struct pt_regs *regs, long nr, unsigned long slot)
{
	const u32 word = READ_ONCE(table->words[KTAPE_SYSCALL_ENTER][slot]);

	if (word & WORD_FILTERED)
		enter_filtered(table, regs, slot, word);
	else if (word & WORD_GENERAL)
		enter_general(table, regs, nr, slot);
	else if (word)
		enter_direct(table, regs, slot, word);
}

static noinline void enter_unusual(const struct ktape_syscall_table *table, struct pt_regs *regs,
				   long nr)
{
	enter_slot(table, regs, nr, ktape_syscall_slot(ktape_syscall_is_compat(), nr));
}

static void probe_enter(void *table, struct pt_regs *regs, long nr)
{
	if (likely(ktape_syscall_is_own_slot(nr)))
		enter_slot(table, regs, nr, nr);
	else
		enter_unusual(table, regs, nr);
}

static noinline KTAPE_NO_CANARY void exit_general(const struct ktape_syscall_table *table, s32 nr,
						  long ret, unsigned long slot)
{
	struct ktape_syscall_record record KTAPE_UNINITIALIZED;

	record.ret = ret;
	record.id = nr;
	preempt_disable_notrace();
	ktape_write(hook_of(table, KTAPE_SYSCALL_EXIT, slot), &record, sizeof(record));
	preempt_enable_notrace();
}

/* The word has the id of the short form. */
static noinline void exit_wide(const struct ktape_syscall_table *table, u32 word, s64 ret)
{
	ktape_direct_write_small(&table->direct, word - 1, &ret, sizeof(ret));
}

/*
 * On arm64 an exec can change the task's mode, but the number stays that of the
 * old mode. A new program has a zero where a caller has the number.
 */
static __always_inline bool may_follow_exec(const struct pt_regs *regs, bool compat)
{
#ifdef CONFIG_ARM64
	return !regs->regs[compat ? 7 : 8];
#else
	return false;
#endif
}

/* Was the call that is returning made by 32-bit code? */
static bool exit_is_compat(const struct pt_regs *regs, s32 nr)
{
	const bool compat = ktape_syscall_is_compat();

	if (may_follow_exec(regs, compat) && nr && nr != -1)
		return nr != __NR_execve && nr != __NR_execveat;
	return compat;
}

static __always_inline void exit_direct(const struct ktape_syscall_table *table, unsigned long slot,
					long ret, u32 word)
{
	const s32 narrow = ret;

	if (unlikely(ret != narrow) && slot < KTAPE_SYSCALL_ROW)
		exit_wide(table, word, ret);
	else
		ktape_direct_write_small(&table->direct, word, &narrow, sizeof(narrow));
}

static noinline KTAPE_NO_CANARY void exit_filtered(const struct ktape_syscall_table *table,
						   unsigned long slot, long ret, u32 word)
{
	const s64 record = ret;

	if (filter_accepts(hook_of(table, KTAPE_SYSCALL_EXIT, slot), &record, sizeof(record)))
		exit_direct(table, slot, ret, word & ~WORD_FILTERED);
}

static __always_inline void exit_slot(const struct ktape_syscall_table *table, u32 nr, long ret,
				      unsigned long slot)
{
	const u32 word = READ_ONCE(table->words[KTAPE_SYSCALL_EXIT][slot]);

	if (word & WORD_FILTERED)
		exit_filtered(table, slot, ret, word);
	else if (word & WORD_GENERAL)
		exit_general(table, nr, ret, slot);
	else if (word)
		exit_direct(table, slot, ret, word);
}

static noinline void exit_unusual(const struct ktape_syscall_table *table, struct pt_regs *regs,
				  long ret)
{
	const u32 nr = syscall_get_nr(current, regs);

	exit_slot(table, nr, ret, ktape_syscall_slot(exit_is_compat(regs, nr), nr));
}

static void probe_exit(void *table, struct pt_regs *regs, long ret)
{
	const u32 nr = syscall_get_nr(current, regs);

	if (likely(ktape_syscall_is_own_slot(nr) && !may_follow_exec(regs, false)))
		exit_slot(table, nr, ret, nr);
	else
		exit_unusual(table, regs, ret);
}

static const struct ktape_probe probes[KTAPE_SYSCALL_EDGES] = {
	[KTAPE_SYSCALL_ENTER] = KTAPE_PROBE(sys_enter, probe_enter),
	[KTAPE_SYSCALL_EXIT] = KTAPE_PROBE(sys_exit, probe_exit),
};

static const struct ktape_syscall_class *call_of(const struct ktape_hook *hook)
{
	return container_of(hook->class, struct ktape_syscall_class, class);
}

static u32 word_for(const struct ktape_hook *hook)
{
	const struct ktape_fields *fields = &hook->class->fields;
	const struct ktape_syscall_class *call = call_of(hook);
	const u32 word = hook->id | (rcu_access_pointer(hook->filter) ? WORD_FILTERED : 0);
	u32 n, size = 0;

	if (!hook->is_attached)
		return 0;
	if (!ktape_hook_is_plain(hook) || call->slot % KTAPE_SYSCALL_ROW == KTAPE_SYSCALL_UNKNOWN)
		return WORD_GENERAL;
	if (call->edge == KTAPE_SYSCALL_EXIT)
		return word + !!hook->class->short_form;
	for (n = 0; n < fields->count; n++) {
		if (!ktape_field_is_scalar(&fields->list[n]) || fields->list[n].size < sizeof(u16))
			return WORD_GENERAL;
		size += fields->list[n].size;
	}
	return word | FIELD_PREP(WORD_SIZE, size);
}

static void set_slot(const struct ktape_hook *hook, unsigned int slot, u32 word)
{
	struct ktape_syscall_table *table = hook->sink->syscalls;
	const enum ktape_syscall_edge edge = call_of(hook)->edge;

	WRITE_ONCE(table->hooks[edge][slot], hook);
	/* Pairs with the barrier in hook_of(). */
	smp_store_release(&table->words[edge][slot], word);
}

static void update(struct ktape_hook *hook)
{
	const unsigned int own = call_of(hook)->slot;
	const u32 word = word_for(hook);
	int slot;

	ktape_syscall_for_each_slot(slot, own)
		set_slot(hook, slot, word);
}

static int attach(struct ktape_hook *hook)
{
	const enum ktape_syscall_edge edge = call_of(hook)->edge;
	struct ktape_sink *sink = hook->sink;
	int err = 0;

	if (!sink->syscalls) {
		sink->syscalls = kvzalloc(sizeof(*sink->syscalls), GFP_KERNEL);
		if (!sink->syscalls)
			return -ENOMEM;
		sink->syscalls->direct =
			(struct ktape_hook){ .direct = sink->streams, .sink = sink };
	}
	if (!sink->syscalls->nr_attached[edge])
		err = ktape_probe_attach(&probes[edge], sink->syscalls, ktape_sink_priority(sink));
	if (err)
		return err;
	sink->syscalls->nr_attached[edge]++;
	update(hook);
	return 0;
}

static void detach(struct ktape_hook *hook)
{
	const enum ktape_syscall_edge edge = call_of(hook)->edge;
	struct ktape_syscall_table *table = hook->sink->syscalls;

	update(hook);
	if (!--table->nr_attached[edge])
		ktape_probe_detach(&probes[edge], table);
}

const struct ktape_class_ops ktape_syscall_ops = { .attach = attach,
						   .detach = detach,
						   .update = update };
