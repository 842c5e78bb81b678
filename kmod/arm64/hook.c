// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The kernel offers modules no hook for user steps or BRKs. Both end in a
 * function that raises SIGTRAP, so ftrace sends the calls that are ours to
 * step.c instead. Every other call goes on untouched.
 */
#include <linux/compat.h>
#include <linux/ftrace.h>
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
	       ktape_site_hint(opcode);
}

static void at_force_sig_fault(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
			       struct ftrace_regs *regs)
{
	const int code = ktape_hook_argument(regs, 1);

	if ((int)ktape_hook_argument(regs, 0) != SIGTRAP || is_compat_task())
		return;
	if (code == TRAP_TRACE && step_is_ours())
		ktape_hook_redirect(regs, ktape_step_on_step);
	else if (code == TRAP_BRKPT && brk_may_be_ours())
		ktape_hook_redirect(regs, ktape_step_on_brk);
}

static void at_force_sig_info(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
			      struct ftrace_regs *regs)
{
	const struct kernel_siginfo *info = (const void *)ktape_hook_argument(regs, 0);

	if (info->si_signo == SIGTRAP && info->si_code == SI_USER && step_is_ours())
		ktape_hook_redirect(regs, ktape_step_on_return);
}

/* Setting up a signal frame sets the step bit, and the handler would start unseen. */
static void at_signal_setup_done(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
				 struct ftrace_regs *regs)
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

static void at_enable_step(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
			   struct ftrace_regs *regs)
{
	if (is_about_current(regs))
		ktape_hook_redirect(regs, lend_flag);
}

static void at_disable_step(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
			    struct ftrace_regs *regs)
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

static void at_rewind_step(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
			   struct ftrace_regs *regs)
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
static void at_uprobe_step(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
			   struct ftrace_regs *regs)
{
	if (unlikely(current->utask) && !current->utask->active_uprobe && step_is_ours())
		ktape_hook_redirect(regs, not_a_uprobe);
}
#endif

static struct hook {
	const char *function;
	ftrace_func_t callback;
	unsigned long flags;
	struct ftrace_ops ops;
} hooks[] = {
	{ "arm64_force_sig_fault", at_force_sig_fault, KTAPE_HOOK_REDIRECTS },
	{ "force_sig_info", at_force_sig_info, KTAPE_HOOK_REDIRECTS },
	{ "signal_setup_done", at_signal_setup_done, 0 },
	{ "user_enable_single_step", at_enable_step, KTAPE_HOOK_REDIRECTS },
	{ "user_disable_single_step", at_disable_step, KTAPE_HOOK_REDIRECTS },
	{ "user_rewind_single_step", at_rewind_step, KTAPE_HOOK_REDIRECTS },
#ifdef CONFIG_UPROBES
	{ "uprobe_single_step_handler", at_uprobe_step, KTAPE_HOOK_REDIRECTS },
#endif
};

static int install(struct hook *hook)
{
	char name[32];
	int err;

	/* Ops whose filter was freed still point at it, so they cannot be used again. */
	memset(&hook->ops, 0, sizeof(hook->ops));
	hook->ops.func = hook->callback;
	/* Or else kernel.ftrace_enabled=0 would kill every stepped task. */
	hook->ops.flags = hook->flags | FTRACE_OPS_FL_PERMANENT;

	strscpy(name, hook->function, sizeof(name));
	err = ftrace_set_filter(&hook->ops, name, strlen(name), true) ?:
		      register_ftrace_function(&hook->ops);
	if (err) {
		pr_warn("ktape: cannot hook %s() with ftrace: error %d\n", hook->function, err);
		ftrace_free_filter(&hook->ops);
	}
	return err;
}

static void remove_first(unsigned int count)
{
	while (count--) {
		unregister_ftrace_function(&hooks[count].ops);
		ftrace_free_filter(&hooks[count].ops);
	}
	/* Tasks on their way into a handler, those that sleep in one, and those on their way out. */
	synchronize_rcu_tasks();
	ktape_step_wait_for_handlers();
	synchronize_rcu_tasks();
}

int ktape_hooks_install(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(hooks); i++) {
		if (install(&hooks[i])) {
			remove_first(i);
			return -EOPNOTSUPP;
		}
	}
	return 0;
}

/* No task has our flag or our BRKs any more. */
void ktape_hooks_remove(void)
{
	/* A task that has already trapped reaches the hook without sleeping. */
	synchronize_rcu_tasks();
	remove_first(ARRAY_SIZE(hooks));
}
