/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fills in a struct ktape_message, which may be NULL. What does not fit is left out. */
#ifndef KTAPE_WORDS_H
#define KTAPE_WORDS_H

#include <ktape/ktape.h>

#define WORDS_FORMAT __attribute__((format(printf, 2, 3)))

void ktape_words_clear(struct ktape_message *message);
void ktape_words_point(struct ktape_message *message, enum ktape_input input, size_t offset);
WORDS_FORMAT void ktape_words_add(struct ktape_message *message, const char *format, ...);
WORDS_FORMAT void ktape_words_add_line(struct ktape_message *message, const char *format, ...);

/* Replaces any remarks with the cause of a failure, and is @err. */
#define ktape_refuse(message, err, ...) \
	(ktape_words_clear(message), ktape_words_add(message, __VA_ARGS__), (err))

/* The same, for a fault at @offset in one of the caller's texts. */
#define ktape_refuse_at(message, input, offset, err, ...)                   \
	(ktape_words_clear(message), ktape_words_add(message, __VA_ARGS__), \
	 ktape_words_point(message, input, offset), (err))

#endif /* KTAPE_WORDS_H */
