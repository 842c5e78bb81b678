/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the tests know about the program "subject". */
#ifndef KTAPE_SUBJECT_H
#define KTAPE_SUBJECT_H

/* An instruction that does nothing and that no compiler emits: movz xzr, #n. */
#define MARK_OPCODE(n) (0xd280001fU | (n) << 5)

#ifndef __ASSEMBLER__
#define MARK(n) ({ asm volatile("movz xzr, #" #n ::: "memory"); })
#define HINT(n) ({ asm volatile("hint #" #n ::: "memory"); })

/* From the linker. */
extern const char __ehdr_start[];

/* In subject_code.S. */
void region(long iterations); /* 2 * @iterations + 2 instructions between two hints */
void toggle(void); /* a hint #9, then a return */
void many_sites(void); /* 1,000 regions with a getppid() in each and one after each */
void marked_handler(int signal); /* mark 7, then a return */
long probed(long value); /* adds 1 */
void increment(long *counter); /* an exclusive loop */
void until_aborted(void *rseq); /* an endless restartable sequence, then mark 8 */
unsigned int sum_of_lookalikes(void); /* five words that equal hint #9 */
#endif

#endif /* KTAPE_SUBJECT_H */
