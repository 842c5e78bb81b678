/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Cuts a trace of its own out of a capture. */
#ifndef KTAPE_ANALYSIS_SLICE_H
#define KTAPE_ANALYSIS_SLICE_H

#include "read/xtrace_files.h"

struct slice_options {
	const char *directory;
	uint64_t snapshot; /* its index in each stream */
	uint64_t count; /* of each stream's instructions, at most */
};

/* Says what it has written, or returns -1 after saying why not. */
int xtrace_slice(const struct xtrace_capture *capture, const struct slice_options *options);

#endif /* KTAPE_ANALYSIS_SLICE_H */
