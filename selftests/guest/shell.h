/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs commands as a user would, and looks at what they printed. */
#ifndef KTAPE_SHELL_H
#define KTAPE_SHELL_H

#include <stdint.h>
#include <sys/types.h>

/* What the latest command printed. */
extern char *out, *err;

__attribute__((format(printf, 1, 2))) int sh(const char *format, ...);
__attribute__((format(printf, 1, 2))) int64_t sh_number(const char *format, ...);
__attribute__((format(printf, 1, 2))) pid_t sh_start(const char *format, ...);
int sh_wait(pid_t pid);

/* A helper has several programs, and its first argument names one. The table ends with {}. */
struct program {
	const char *name;
	int (*run)(char **args);
};

int run_program(const struct program *programs, char **argv);

char *read_file(const char *path, size_t *size);
int64_t count_matches(const char *text, const char *pattern);
int64_t number_after(const char *text, const char *prefix);
void pin_to_cpu(int cpu);
void enter_scratch(void);
void leave_scratch(void);

#endif /* KTAPE_SHELL_H */
