/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Messages for a person, from the CLI and the daemon alike. */
#ifndef KTAPE_MESSAGE_H
#define KTAPE_MESSAGE_H

#define PRINTF_LIKE __attribute__((format(printf, 1, 2)))

#define EXIT_USAGE 2

PRINTF_LIKE void say(const char *format, ...);
PRINTF_LIKE void say_progress(const char *format, ...);
void erase_progress(void);
/* For code that runs inside another program. */
void say_as(const char *name);
void say_to_syslog(void);

/* Says it, and is -1. */
#define fail(...) (say(__VA_ARGS__), -1)

#endif /* KTAPE_MESSAGE_H */
