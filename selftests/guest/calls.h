/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A right call of each ioctl, in an order in which all can succeed, for tests that spoil them. */
#ifndef KTAPE_CALLS_H
#define KTAPE_CALLS_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum file_kind {
	FILE_NONE,
	FILE_DEVICE,
	FILE_USER,
	FILE_SESSION,
	FILE_STREAM,
	FILE_SNAPSHOT,
	FILE_SPARE, /* no call is made on it */
	NR_FILE_KINDS,
};

struct call {
	const char *name;
	unsigned long command;
	enum file_kind on;
	enum file_kind gives;
	const void *arg;
	size_t size;
};

/* The arguments point only into this, which is far from all other memory of the process. */
#define ARENA 0x200000000000UL
#define ARENA_SIZE (1U << 20)

extern const struct call calls[];
extern const size_t nr_calls;
extern int files[NR_FILE_KINDS];

void calls_begin(void);
/* With @arg in place of its own. A file that it gives replaces the one before. Returns -errno. */
int call_make(const struct call *call, void *arg);
/* Copies its argument to @arg, which has a page. */
void *call_prepare(const struct call *call, void *arg);
/* Destroys the session, and closes all but the devices. */
void calls_end_session(void);

#endif /* KTAPE_CALLS_H */
