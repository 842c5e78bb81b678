/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options that choose from a trace. These return -1 after saying what is wrong. */
#ifndef KTAPE_QUERY_OPTIONS_H
#define KTAPE_QUERY_OPTIONS_H

#include "timeline/query.h"

/* @option is OPTION_PID, or one that follows it. */
int query_set(struct query *query, int option, const char *text);
int query_set_moment(const char *option, const char *text, struct moment *moment);

#endif /* KTAPE_QUERY_OPTIONS_H */
