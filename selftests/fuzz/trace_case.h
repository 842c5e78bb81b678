/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A case is a trace in one piece. Each file begins with SEPARATOR and a letter, which stands for
 * one of a few names. The case's first byte chooses what is done with the trace.
 */
#ifndef KTAPE_TRACE_CASE_H
#define KTAPE_TRACE_CASE_H

#include <stddef.h>
#include <stdint.h>

#define SEPARATOR "\n==file=="

/* By the name that libFuzzer calls. It works in the current directory, and aborts at a fault. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* How many commands have exited with 0, 1 and 2. */
extern uint64_t nr_by_status[3];

#endif /* KTAPE_TRACE_CASE_H */
