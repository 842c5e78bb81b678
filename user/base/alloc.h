/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Allocation for the readers, which have nothing to save if it fails, and so exit. */
#ifndef KTAPE_ALLOC_H
#define KTAPE_ALLOC_H

#include <stdarg.h>
#include <stddef.h>

#include "base/message.h"

__attribute__((returns_nonnull)) void *or_exit(void *allocated);
/* Makes sure of room for element @count in an array that only this function has sized. */
__attribute__((returns_nonnull)) void *grow(void *array, size_t count, size_t element_size);
__attribute__((format(printf, 1, 0))) char *format_list(const char *format, va_list args);
PRINTF_LIKE char *format_text(const char *format, ...);

#endif /* KTAPE_ALLOC_H */
