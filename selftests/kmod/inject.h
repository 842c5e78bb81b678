/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_INJECT_H
#define KTAPE_INJECT_H

enum inject_context {
	CONTEXT_TASK,
	CONTEXT_IRQ,
	CONTEXT_NMI,
	NR_CONTEXTS,
};

/* The system call number of a context's event @count. */
#define INJECT_SHIFT 28
#define INJECT_NUMBER(context, count) (((context) + 1) << INJECT_SHIFT | (count))

#endif /* KTAPE_INJECT_H */
