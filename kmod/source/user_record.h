/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Emits events whose values are in the current task's memory. These may sleep. */
#ifndef KTAPE_USER_RECORD_H
#define KTAPE_USER_RECORD_H

#include "source/declared.h"

/* An enabled event that cannot be copied is counted as lost. Too large a one is no error. */
int ktape_user_emit(const struct ktape_declared *event, const void __user *record);
int ktape_user_mark(const struct ktape_declared *mark, const char __user *text, size_t length);

#endif /* KTAPE_USER_RECORD_H */
