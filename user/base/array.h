/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_ARRAY_H
#define KTAPE_ARRAY_H

/* kselftest's harness has it too. */
#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif

#endif /* KTAPE_ARRAY_H */
