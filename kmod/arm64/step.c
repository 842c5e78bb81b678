// SPDX-License-Identifier: GPL-2.0-or-later
/**
 * DOC: A step
 *
 * The handler alternates between two states. With interrupts on it may sleep,
 * for a page, for room or for the session; the task may then move to another
 * CPU, or the capture may end. With interrupts off it asks again whether the
 * task is recorded here, and begins the instruction. When that needs something
 * more, it goes back, gets it, and starts over. Before each try it runs ahead, in
 * the same way, through whatever the interpreter can do.
 *
 * The kernel sets pstate.SS after the handler returns, if the task has the flag.
 * The handler returns with interrupts off, so that this happens exactly when an
 * instruction has begun.
 */
#include <linux/delay.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/srcu.h>
#include <asm/daifflags.h>

#include "arm64/flag.h"
#include "arm64/mops.h"
#include "arm64/patch.h"
#include "arm64/step.h"
#include "arm64/user.h"
#include "arm64/vector.h"

/* Runs in one visit. A task that never returns to user mode looks stuck to the rest of the kernel. */
#define MAX_RUNS 64

/* After this many faults in a row, the memory is not of the kind that we touch. */
#define MAX_COPY_FAULTS 4

/* Every handler is a reader, so this guards the client and our code. A page fault can stall it. */
DEFINE_STATIC_SRCU(handlers);
/* This guards the streams that tasks wait on, and never stalls for long. */
DEFINE_STATIC_SRCU(waiters);
static struct ktape_step_client __rcu *the_client;

/* One visit to the handler. */
struct visit {
	struct ktape_step_client *client; /* NULL while the hooks come and go */
	struct a64_regs *regs;
	bool is_hint_counted; /* the client knows of the hint at the PC */
	bool has_raised; /* the instruction at the PC has faulted for good when we ran it */
	u8 nr_faults; /* that it has taken since it made any progress */
	u32 nr_runs;
	u32 snapshot_length; /* the vector length, if the next try needs a snapshot */
};

void ktape_step_set_client(struct ktape_step_client *client)
{
	rcu_assign_pointer(the_client, client);
}

void ktape_step_wait_for_handlers(void)
{
	synchronize_srcu(&handlers);
}

void ktape_step_wait_for_waiters(void)
{
	synchronize_srcu(&waiters);
}

/* Called with interrupts off, which keeps the stream alive, and turns them on. */
static void wait_for(struct ktape_step_client *client, const struct ktape_shortage *shortage)
{
	const int index = srcu_read_lock(&waiters);

	local_irq_enable();
	client->wait(client, shortage);
	srcu_read_unlock(&waiters, index);
}

/* Sees to what the task lacks before it can be recorded. Then it returns with interrupts on. */
static bool prepare(struct ktape_step_client *client)
{
	if (unlikely(__this_cpu_read(ktape_step_cpu.lacks_recorder))) {
		wait_for(client, &(struct ktape_shortage){ KTAPE_LACKS_RECORDER });
		return true;
	}
	if (likely(!ktape_flag_take_listing()))
		return false;
	local_irq_enable();
	client->list(client);
	return true;
}

static void run_ahead(struct visit *visit)
{
	bool goes_on = visit->client;

	for (; goes_on && visit->nr_runs < MAX_RUNS; visit->nr_runs++) {
		struct ktape_shortage shortage = {};
		struct ktape_recorder *recorder;

		local_irq_disable();
		recorder = ktape_flag_renew();
		if (prepare(visit->client))
			continue;
		goes_on = recorder && ktape_recorder_run(recorder, visit->regs, &shortage);
		if (likely(!shortage.lack)) {
			local_irq_enable();
		} else {
			wait_for(visit->client, &shortage);
			goes_on = true;
		}
	}
}

/* Returns 0 if we have run the instruction that has begun, 1 if the CPU is to, or -EFAULT. */
static int run_here(struct visit *visit, struct ktape_recorder *recorder, struct ktape_fault *fault)
{
	if (unlikely(visit->is_hint_counted)) {
		recorder->is_stepped = false;
		ktape_user_skip(visit->regs);
		return 0;
	}
	if (unlikely(recorder->insn.kind == A64_MOPS))
		return ktape_recorder_copy(recorder, visit->regs, fault);
	if (likely(recorder->insn.kind != A64_STORE_EXCLUSIVE) || visit->has_raised)
		return 1;
	*fault = (struct ktape_fault){ recorder->insn.address, true };
	return ktape_recorder_store_exclusive(recorder, visit->regs);
}

/* Begins @next or runs it here. Returns true, with interrupts off, if the task may go on. */
static bool try_begin(struct visit *visit, const struct ktape_fetched *next)
{
	const bool is_dying = __fatal_signal_pending(current);
	struct ktape_shortage shortage = {};
	struct a64_regs *regs = visit->regs;
	struct ktape_recorder *recorder;
	struct ktape_fault fault;
	int ret;

	local_irq_disable();
	recorder = ktape_flag_renew();
	if (likely(visit->client && !is_dying) && prepare(visit->client))
		return false;
	if (unlikely(!recorder || !visit->client || is_dying)) {
		ktape_flag_drop();
		if (visit->is_hint_counted)
			ktape_user_skip(regs);
		return true;
	}

	if (unlikely(!ktape_recorder_begin(recorder, next, regs, &shortage))) {
		visit->snapshot_length =
			recorder->needs_snapshot ? recorder->accord->vector_length : 0;
		wait_for(visit->client, &shortage);
		return false;
	}
	ret = run_here(visit, recorder, &fault);
	if (ret)
		regs->pstate |= DBG_SPSR_SS;
	if (likely(ret > 0))
		return true;

	/* It is recorded if we have run it, and dropped if we could not. */
	ktape_recorder_settle(recorder, regs);
	regs->pstate &= ~DBG_SPSR_SS;
	local_irq_enable();
	visit->is_hint_counted = false;
	visit->snapshot_length = 0;
	visit->nr_faults = ret ? visit->nr_faults + 1 : 0;
	if (ret)
		visit->has_raised = !ktape_user_fault_in(fault);
	else
		cond_resched();
	return false;
}

/* Returns true if the hint is done with, having started or stopped the task's recording. */
static bool take_hint(struct visit *visit, u32 hint)
{
	if (visit->is_hint_counted)
		return false;
	/* The instruction before it goes into the capture that it may end. */
	local_irq_disable();
	ktape_flag_renew();
	local_irq_enable();

	if (visit->client && visit->client->hint(visit->client, hint)) {
		ktape_user_skip(visit->regs);
		return true;
	}
	visit->is_hint_counted = true;
	return false;
}

/* Returns true if the BRK at the PC was the start's, and is worth another look. */
static bool take_start(struct visit *visit)
{
	return visit->client && !__fatal_signal_pending(current) &&
	       visit->client->start(visit->client, visit->regs->pc);
}

/* If not, and no signal comes between, the CPU does the rest of the copy unseen. */
static bool may_copy(const struct visit *visit, u32 opcode)
{
	return !visit->has_raised && visit->nr_faults < MAX_COPY_FAULTS &&
	       !task_sigpending(current) && ktape_mops_can_run(opcode, visit->regs);
}

static bool try_step(struct visit *visit)
{
	struct ktape_fetched next = {};
	u32 hint;
	bool is_done;

	/* If the CPU can run what we cannot read, an opcode of 0 stands in for it. */
	next.is_incomplete = !ktape_user_fetch(visit->regs->pc, &next.opcode);
	if (unlikely(next.opcode == KTAPE_BRK_START) && take_start(visit))
		return false;
	hint = ktape_site_hint(next.opcode);
	if (unlikely(hint)) {
		if (take_hint(visit, hint))
			return false;
		next.opcode = hint;
	} else {
		visit->is_hint_counted = false;
	}

	ktape_fetch_operands(&next, visit->regs);
	if (unlikely(next.insn.kind == A64_MOPS) && !may_copy(visit, next.opcode)) {
		next.insn.kind = A64_UNKNOWN;
		next.is_incomplete = true;
	}
	if (unlikely(visit->snapshot_length)) {
		next.snapshot = ktape_snapshot_take(visit->regs, visit->snapshot_length);
		if (!next.snapshot)
			msleep(20);
	}
	is_done = try_begin(visit, &next);
	if (likely(!next.iovecs && !next.snapshot))
		return is_done;

	/* Freeing may sleep. If that costs the task its CPU, the step bit shows it. */
	local_irq_enable();
	kvfree(next.iovecs);
	kvfree(next.snapshot);
	local_irq_disable();
	if (is_done && (!this_cpu_read(ktape_step_cpu.task) || visit->regs->pstate & DBG_SPSR_SS))
		return true;
	local_irq_enable();
	return false;
}

static struct ktape_step_client *get_client(void)
{
	return srcu_dereference(the_client, &handlers);
}

/* Older kernels call with exceptions masked and preemption off. Do what newer ones do. */
static bool allow_sleep(void)
{
	if (read_sysreg(daif) & (PSR_D_BIT | PSR_A_BIT)) {
		local_daif_mask();
		local_daif_restore(DAIF_PROCCTX);
	}
	if (!(preempt_count() & PREEMPT_MASK))
		return false;
	preempt_enable();
	return true;
}

static void handle(bool is_brk)
{
	const bool was_atomic = allow_sleep();
	const int index = srcu_read_lock(&handlers);
	struct visit visit = { .client = get_client(), .regs = ktape_user_regs() };
	u32 opcode;

	/* The hook sends here the BRKs that it could not read. */
	if (unlikely(is_brk) && ktape_user_fetch(visit.regs->pc, &opcode) &&
	    (opcode == KTAPE_BRK_START ? !take_start(&visit) : !ktape_may_be_site(opcode)))
		ktape_user_raise(SIGTRAP, TRAP_BRKPT, visit.regs->pc);
	if (visit.client && ktape_flag_take_scan())
		visit.client->scan(visit.client);
	do
		run_ahead(&visit);
	while (!try_step(&visit));

	srcu_read_unlock(&handlers, index);
	if (was_atomic)
		preempt_disable();
}

/* In place of arm64_force_sig_fault(), after an instruction or before the first. */
void ktape_step_on_step(void)
{
	handle(false);
}

/* In place of arm64_force_sig_fault(), at a hint site. */
void ktape_step_on_brk(void)
{
	handle(true);
}

/* In place of force_sig_info(), as a stepped system call returns. A step trap follows. */
int ktape_step_on_return(void)
{
	const int index = srcu_read_lock(&handlers);
	struct ktape_step_client *client = get_client();
	struct pt_regs *regs = current_pt_regs();
	struct ktape_shortage shortage;
	bool is_done;

	do {
		struct ktape_recorder *recorder;

		local_irq_disable();
		recorder = ktape_flag_renew();
		is_done = !recorder || !client || ktape_recorder_return(recorder, regs, &shortage);
		regs->pstate &= ~DBG_SPSR_SS;
		if (is_done)
			local_irq_enable();
		else
			wait_for(client, &shortage);
	} while (!is_done && !fatal_signal_pending(current));

	srcu_read_unlock(&handlers, index);
	return 0;
}
