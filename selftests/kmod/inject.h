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

/* For the tests, in a shell command. */
#define INJECT "/sys/module/inject/parameters"
#define LOAD_INJECT "rmmod inject; insmod /ktape/module-$(cat /job/series)/selftests/kmod/inject.ko"

#endif /* KTAPE_INJECT_H */
