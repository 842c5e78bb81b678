/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_SYSCALL_H
#define KTAPE_SYSCALL_H

#include "format/text.h"
#include "source/event.h"

/*
 * Each calling convention has a row of slots, indexed by system call number.
 * The last slot stands for every number that has no name.
 */
#define KTAPE_SYSCALL_ROW 640
#define KTAPE_SYSCALL_UNKNOWN (KTAPE_SYSCALL_ROW - 1)
#define KTAPE_SYSCALL_SLOTS (2 * KTAPE_SYSCALL_ROW)

enum ktape_syscall_edge {
	KTAPE_SYSCALL_ENTER,
	KTAPE_SYSCALL_EXIT,
	KTAPE_SYSCALL_EDGES,
};

struct ktape_syscall_sink {
	struct ktape_sink sink;
	u16 ids[KTAPE_SYSCALL_EDGES][KTAPE_SYSCALL_SLOTS]; /* 0 where switched off */
};

/* Their data is a struct ktape_syscall_sink. */
extern const struct ktape_probe ktape_syscall_probes[KTAPE_SYSCALL_EDGES];

const char *ktape_syscall_name(unsigned int slot);
int ktape_syscall_declare(struct ktape_textbuf *metadata, u32 channel, unsigned int slot,
			  enum ktape_syscall_edge edge);
void ktape_syscall_switch(struct ktape_syscall_sink *sink, unsigned int slot,
			  enum ktape_syscall_edge edge, bool enable);

#endif /* KTAPE_SYSCALL_H */
