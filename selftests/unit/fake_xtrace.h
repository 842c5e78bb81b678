/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes xtrace files item by item into a temporary directory, and runs ktape's commands there. */
#ifndef KTAPE_FAKE_XTRACE_H
#define KTAPE_FAKE_XTRACE_H

#include <stdint.h>

#include <ktape/xtrace.h>

#define FAKE_PC 0x1000

enum {
	FAKE_THREAD,
	FAKE_TIMED,
	FAKE_HEADERLESS
};

/* The trace is the folder "t" of the new working directory. */
void fake_enter(void);
void fake_leave(void);

/* Ends the last stream. The new one is of thread @tid of process @pid, or has no task list. */
void fake_stream(uint32_t tid, uint32_t pid, int style);
/* The next is a PCINST. */
void fake_jump(uint64_t pc);
/* Likewise, with a snapshot there. Without one, the registers are unknown. */
void fake_snapshot(const uint64_t x[32]);
void fake_inst(uint32_t opcode);
void fake_el1_inst(uint32_t opcode);
void fake_value(uint8_t token, uint64_t value);
void fake_access(uint8_t token, uint64_t address, uint64_t value);
void fake_allgpr(const uint64_t x[32]);
void fake_bytes(const void *bytes, uint32_t size);
/* An SVC with X0 to X2, and its return. */
void fake_syscall(uint64_t number, uint64_t x0, uint64_t x1, uint64_t x2);
void fake_file(const char *name, const char *text);

/* Ends the stream, and returns the exit status. Both outputs are then in fake_output. */
int fake_run(const char *command_line);
extern char fake_output[1 << 16];
/* In this process, for many runs at little cost. */
int fake_call(const char *command_line);

#endif /* KTAPE_FAKE_XTRACE_H */
