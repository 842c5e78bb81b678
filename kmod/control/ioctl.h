/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_IOCTL_H
#define KTAPE_IOCTL_H

#include <linux/fs.h>

#include <ktape/uapi.h>

#include "format/text.h"

/* The size of the first release's @type, whose last member was @last. */
#define KTAPE_SIZE_V1(type, last) offsetofend(struct type, last)

int ktape_arg_get(void *to, size_t size, size_t min_size, const void __user *from);
int ktape_arg_put(void __user *to, const void *from);
int ktape_text_put(void __user *arg, const struct ktape_textbuf *text);
int ktape_query_get(struct ktape_event_query *query, const void __user *arg);
int ktape_query_put(void __user *arg, struct ktape_event_query *query,
		    const struct ktape_textbuf *text);

#endif /* KTAPE_IOCTL_H */
