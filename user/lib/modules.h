/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The running kernel's modules. */
#ifndef KTAPE_MODULES_H
#define KTAPE_MODULES_H

#include <stdbool.h>

/* Is a module called @name installed, but not loaded? */
bool ktape_module_is_dormant(const char *name);

#endif /* KTAPE_MODULES_H */
