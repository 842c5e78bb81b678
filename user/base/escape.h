/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names from a trace may hold any byte. */
#ifndef KTAPE_ESCAPE_H
#define KTAPE_ESCAPE_H

/* As inside a JSON string, which is also safe for a terminal. The caller frees it. */
char *escape_text(const char *text);
/* Undoes the kernel's C escapes, in place. */
void unescape_text(char *text);

#endif /* KTAPE_ESCAPE_H */
