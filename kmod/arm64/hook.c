// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The kernel offers modules no hook for user steps or BRKs. Both end in a
 * function that raises SIGTRAP, so ftrace sends the calls that are ours to
 * step.c instead. Every other call goes on untouched.
 */
#include <linux/compat.h>
#include <linux/ftrace.h>
#include <linux/kallsyms.h>
#include <linux/rcupdate.h>
#include <linux/uaccess.h>
#include <linux/uprobes.h>
#include <asm/debug-monitors.h>

#include "arm64/flag.h"
#include "arm64/hook.h"
#include "arm64/patch.h"
#include "arm64/step.h"
#include "arm64/user.h"
#include "compat.h"

/* A trap can arrive after we have taken our flag back. A debugger's flag stays until it resumes. */
static bool step_is_ours(void)
{
	unsigned long flags;
	bool is_ours;

	local_irq_save(flags);
	is_ours = __this_cpu_read(ktape_step_cpu.task) || !test_thread_flag(TIF_SINGLESTEP);
	local_irq_restore(flags);
	return is_ours;
}

/* The site may have been restored since the trap, or its page may be out of reach just now. */
static bool brk_may_be_ours(void)
{
	u32 opcode;

	return copy_from_user_nofault(&opcode, (const void __user *)ktape_user_regs()->pc,
				      sizeof(opcode)) ||
	       ktape_may_be_site(opcode);
}

static void at_force_sig_fault(struct ftrace_regs *regs)
{
	const int code = ktape_hook_argument(regs, 1);

	if ((int)ktape_hook_argument(regs, 0) != SIGTRAP || is_compat_task())
		return;
	if (code == TRAP_TRACE && step_is_ours())
		ktape_hook_redirect(regs, ktape_step_on_step);
	else if (code == TRAP_BRKPT && brk_may_be_ours())
		ktape_hook_redirect(regs, ktape_step_on_brk);
}

static void at_force_sig_info(struct ftrace_regs *regs)
{
	const struct kernel_siginfo *info = (const void *)ktape_hook_argument(regs, 0);

	if (info->si_signo == SIGTRAP && info->si_code == SI_USER && step_is_ours())
		ktape_hook_redirect(regs, ktape_step_on_return);
}

/* Setting up a signal frame sets the step bit, and the handler would start unseen. */
static void at_signal_setup_done(struct ftrace_regs *regs)
{
	if (this_cpu_read(ktape_step_cpu.task))
		ktape_user_regs()->pstate &= ~DBG_SPSR_SS;
}

/* A uprobe or a hardware breakpoint borrows the flag for one instruction. */
static void lend_flag(void)
{
	unsigned long flags;

	local_irq_save(flags);
	ktape_flag_drop();
	if (!test_and_set_thread_flag(TIF_SINGLESTEP))
		ktape_user_regs()->pstate |= DBG_SPSR_SS;
	local_irq_restore(flags);
}

static void reclaim_flag(void)
{
	unsigned long flags;

	local_irq_save(flags);
	ktape_flag_drop();
	clear_thread_flag(TIF_SINGLESTEP);
	ktape_flag_note_unseen();
	local_irq_restore(flags);
}

static bool is_about_current(struct ftrace_regs *regs)
{
	return (const void *)ktape_hook_argument(regs, 0) == current;
}

static void at_enable_step(struct ftrace_regs *regs)
{
	if (is_about_current(regs))
		ktape_hook_redirect(regs, lend_flag);
}

static void at_disable_step(struct ftrace_regs *regs)
{
	if (is_about_current(regs))
		ktape_hook_redirect(regs, reclaim_flag);
}

/* Restarting a system call sets the step bit, and the SVC would run unseen. */
static void rewind_others_step(void)
{
	unsigned long flags;

	local_irq_save(flags);
	if (!step_is_ours())
		ktape_user_regs()->pstate |= DBG_SPSR_SS;
	local_irq_restore(flags);
}

static void at_rewind_step(struct ftrace_regs *regs)
{
	if (is_about_current(regs))
		ktape_hook_redirect(regs, rewind_others_step);
}

#ifdef CONFIG_UPROBES
static int not_a_uprobe(void)
{
	return DBG_HOOK_ERROR;
}

/* That function warns of every step that is not its own, in a task that ever hit a uprobe. */
static void at_uprobe_step(struct ftrace_regs *regs)
{
	if (unlikely(current->utask) && !current->utask->active_uprobe && step_is_ours())
		ktape_hook_redirect(regs, not_a_uprobe);
}
#endif

/* Those that every step passes come first. */
static struct hook {
	const char *function;
	void (*callback)(struct ftrace_regs *regs);
	unsigned long site; /* where ftrace calls from, once it has */
} hooks[] = {
	{ "arm64_force_sig_fault", at_force_sig_fault },
#ifdef CONFIG_UPROBES
	{ "uprobe_single_step_handler", at_uprobe_step },
#endif
	{ "force_sig_info", at_force_sig_info },
	{ "signal_setup_done", at_signal_setup_done },
	{ "user_enable_single_step", at_enable_step },
	{ "user_disable_single_step", at_disable_step },
	{ "user_rewind_single_step", at_rewind_step },
};

/* One for all: older kernels test every registered ops at every hooked call. */
static struct ftrace_ops ops;

static noinline void learn_site(unsigned long site, struct ftrace_regs *regs)
{
	char name[KSYM_SYMBOL_LEN];
	struct hook *hook;

	sprint_symbol_no_offset(name, site);
	for (hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		if (!strcmp(name, hook->function)) {
			WRITE_ONCE(hook->site, site);
			hook->callback(regs);
		}
	}
}

static void dispatch(unsigned long site, unsigned long caller, struct ftrace_ops *unused,
		     struct ftrace_regs *regs)
{
	const struct hook *hook;

	for (hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		if (READ_ONCE(hook->site) == site) {
			hook->callback(regs);
			return;
		}
	}
	learn_site(site, regs);
}

static int add_filter(const char *function)
{
	char name[32];
	int err;

	strscpy(name, function, sizeof(name));
	err = ftrace_set_filter(&ops, name, strlen(name), false);
	if (err)
		pr_warn("ktape: ftrace cannot hook %s(): error %d\n", function, err);
	return err;
}

int ktape_hooks_install(void)
{
	unsigned int i;
	int err = 0;

	/* Ops whose filter was freed still point at it, so they cannot be used again. */
	memset(&ops, 0, sizeof(ops));
	ops.func = dispatch;
	/* Without the second, kernel.ftrace_enabled=0 would kill every stepped task. */
	ops.flags = KTAPE_HOOK_REDIRECTS | FTRACE_OPS_FL_PERMANENT;

	for (i = 0; i < ARRAY_SIZE(hooks) && !err; i++)
		err = add_filter(hooks[i].function);
	if (!err && !register_ftrace_function(&ops))
		return 0;
	ftrace_free_filter(&ops);
	return -EOPNOTSUPP;
}

/* No task has our flag or our BRKs any more. */
void ktape_hooks_remove(void)
{
	/* A task that has already trapped reaches the hook without sleeping. */
	synchronize_rcu_tasks();
	unregister_ftrace_function(&ops);
	ftrace_free_filter(&ops);

	/* Tasks on their way into a handler, those that sleep in one, and those on their way out. */
	synchronize_rcu_tasks();
	ktape_step_wait_for_handlers();
	synchronize_rcu_tasks();
}
