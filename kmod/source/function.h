/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_FUNCTION_H
#define KTAPE_FUNCTION_H

#include "source/selection.h"

int ktape_function_add(struct ktape_selection *selection, const struct ktape_function_attr *attr);
void ktape_functions_remove(struct ktape_selection *selection);

#endif /* KTAPE_FUNCTION_H */
