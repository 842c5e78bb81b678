/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the commands' parsers share. These return -1 after saying what is wrong. */
#ifndef KTAPE_ARGUMENTS_H
#define KTAPE_ARGUMENTS_H

#include <getopt.h>

/* As getopt_long(), but 0 at the end. @letters has a ':' first, or after its '+' or '-'. */
int next_option(int argc, char **argv, const char *letters, const struct option *options);

const char *option_name(const struct option *options, int option);

/* Returns the index of @text in @names, which ends with NULL. An empty name is not on offer. */
int find_choice(const char *option, const char *text, const char *const *names);

#endif /* KTAPE_ARGUMENTS_H */
