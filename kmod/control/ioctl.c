// SPDX-License-Identifier: GPL-2.0-or-later
/* Moves size-versioned arguments across the boundary. Each starts with a u32 size. */
#include <linux/uaccess.h>

#include "control/ioctl.h"

/* Copies an argument in, and leaves in its first field the size that both sides know. */
int ktape_arg_get(void *to, size_t size, size_t min_size, const void __user *from)
{
	u32 user_size;
	int err;

	if (get_user(user_size, (const u32 __user *)from))
		return -EFAULT;
	if (user_size < min_size)
		return -EINVAL;
	if (user_size > PAGE_SIZE)
		return -E2BIG;
	err = copy_struct_from_user(to, size, from, user_size);
	*(u32 *)to = min_t(size_t, user_size, size);
	return err;
}

/* Copies back an argument that came from ktape_arg_get(). */
int ktape_arg_put(void __user *to, const void *from)
{
	return copy_to_user(to, from, *(const u32 *)from) ? -EFAULT : 0;
}

/* Copies as much as *@length allows, and sets that to the whole length. */
static int copy_text(u64 buffer, u32 *length, const struct ktape_textbuf *text)
{
	if (copy_to_user(u64_to_user_ptr(buffer), text->data, min(*length, text->length)))
		return -EFAULT;
	*length = text->length;
	return 0;
}

/* Answers a struct ktape_text. */
int ktape_text_put(void __user *arg, const struct ktape_textbuf *text)
{
	struct ktape_text request;
	int err;

	err = ktape_arg_get(&request, sizeof(request), KTAPE_SIZE_V1(ktape_text, buffer), arg);
	return err							?:
		       copy_text(request.buffer, &request.length, text) ?:
		       ktape_arg_put(arg, &request);
}

int ktape_query_get(struct ktape_event_query *query, const void __user *arg)
{
	const int err = ktape_arg_get(query, sizeof(*query),
				      KTAPE_SIZE_V1(ktape_event_query, pattern), arg);

	if (err)
		return err;
	return query->reserved || !memchr(query->pattern, '\0', sizeof(query->pattern)) ? -EINVAL :
											  0;
}

int ktape_query_put(void __user *arg, struct ktape_event_query *query,
		    const struct ktape_textbuf *text)
{
	return copy_text(query->buffer, &query->length, text) ?: ktape_arg_put(arg, query);
}
