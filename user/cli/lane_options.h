/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options that go with --format xray and --format ovni. */
#ifndef KTAPE_LANE_OPTIONS_H
#define KTAPE_LANE_OPTIONS_H

#include <ktape/ktape.h>

#define LANE_OPTIONS_HELP                                                                                     \
	"\nWith --format xray or ovni, which follow COMMAND and record system calls by default:\n"            \
	"      --threads N      the most that are recorded at once (default 256, with 512K of buffer each)\n" \
	"      --no-arguments   leave out the arguments of XRay's calls\n"                                    \
	"      --loom NAME      ovni's name for this machine (default: the host's name)\n"

struct channel_options;
struct options;

/* These return -1 after saying what is wrong. */
int lane_options_set_loom(struct ktape_channel_attr *attr, const char *name);
int lane_options_finish(struct options *options);

#endif /* KTAPE_LANE_OPTIONS_H */
