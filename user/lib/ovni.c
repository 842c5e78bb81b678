// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A program's own marks and events in ovni traces. A session may start at any time, so the
 * declarations are kept, and repeated when the module says that it lacks one.
 */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <ktape/ovni.h>
#include <ktape/ovni_uapi.h>

#include "lib/event.h"

/* The list only grows, at its end, so that no thread or signal handler needs a lock for it. */
struct declaration {
	struct declaration *next;
	struct ktape_ovni_request request;
	char text[];
};

static struct declaration *declarations;

static struct declaration *follow(struct declaration *const *link)
{
	/* Pairs with the swap in keep(). */
	return __atomic_load_n(link, __ATOMIC_ACQUIRE);
}

static int send_request(const struct ktape_ovni_request *request)
{
	int err = ktape_user_call(KTAPE_IOC_USER_OVNI, request);

	if (err != -ESTALE)
		return err;
	for (const struct declaration *one = follow(&declarations); one; one = follow(&one->next))
		ktape_user_call(KTAPE_IOC_USER_OVNI, &one->request);
	err = ktape_user_call(KTAPE_IOC_USER_OVNI, request);
	return err == -ESTALE ? -ENOENT : err;
}

static bool is_same_subject(const struct ktape_ovni_request *a, const struct ktape_ovni_request *b)
{
	return a->type == b->type && a->value == b->value && a->mcv[0] == b->mcv[0];
}

/* Returns what is in the list now: @new, or an earlier declaration of the same thing. */
static const struct declaration *keep(struct declaration *new)
{
	for (struct declaration **link = &declarations;;) {
		struct declaration *found = follow(link);

		if (!found && __atomic_compare_exchange_n(link, &found, new, false,
							  __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
			return new;
		if (is_same_subject(&found->request, &new->request))
			return found;
		link = &found->next;
	}
}

static int declare(struct ktape_ovni_request request, const char *text)
{
	const size_t length = text ? strlen(text) : 0;
	const int error_number = errno;
	const struct declaration *kept;
	struct declaration *new;
	int err = 0;

	if (!length || length > KTAPE_OVNI_MAX_TEXT)
		return -EINVAL;
	new = calloc(1, sizeof(*new) + length + 1);
	errno = error_number;
	if (!new)
		return -ENOMEM;
	new->request = request;
	new->request.size = sizeof(request);
	new->request.data = (uintptr_t)memcpy(new->text, text, length + 1);
	new->request.length = length;
	kept = keep(new);
	if (kept != new) {
		if (kept->request.op != request.op || strcmp(kept->text, text))
			err = -EEXIST;
		free(new);
	}
	return err ?: send_request(&kept->request);
}

static bool is_own_type(int type)
{
	return type >= KTAPE_OVNI_FIRST_OWN_TYPE && type <= KTAPE_OVNI_LAST_OWN_TYPE;
}

static int declare_type(enum ktape_ovni_op op, int type, const char *title)
{
	return is_own_type(type) ?
		       declare((struct ktape_ovni_request){ .op = op, .type = type }, title) :
		       -EINVAL;
}

int ktape_ovni_declare_stack(int type, const char *title)
{
	return declare_type(KTAPE_OVNI_DECLARE_STACK, type, title);
}

int ktape_ovni_declare_single(int type, const char *title)
{
	return declare_type(KTAPE_OVNI_DECLARE_SINGLE, type, title);
}

int ktape_ovni_declare_label(int type, int32_t value, const char *label)
{
	const struct ktape_ovni_request request = { .op = KTAPE_OVNI_DECLARE_LABEL,
						    .type = type,
						    .value = value };

	return is_own_type(type) && value ? declare(request, label) : -EINVAL;
}

int ktape_ovni_require(char letter, const char *model, const char *version)
{
	const struct ktape_ovni_request request = { .op = KTAPE_OVNI_DECLARE_MODEL,
						    .mcv = { letter } };
	char text[KTAPE_OVNI_MAX_TEXT + 2];

	if (!letter || !model || !version)
		return -EINVAL;
	snprintf(text, sizeof(text), "%s %s", model, version);
	return declare(request, text);
}

static int mark(enum ktape_ovni_op op, int type, int64_t value)
{
	const struct ktape_ovni_request request = {
		.size = sizeof(request), .op = op, .type = type, .value = value
	};

	return is_own_type(type) && value ? send_request(&request) : -EINVAL;
}

int ktape_ovni_push(int type, int64_t value)
{
	return mark(KTAPE_OVNI_PUSH, type, value);
}

int ktape_ovni_pop(int type, int64_t value)
{
	return mark(KTAPE_OVNI_POP, type, value);
}

int ktape_ovni_set(int type, int64_t value)
{
	return mark(KTAPE_OVNI_SET, type, value);
}

static int emit(enum ktape_ovni_op op, const char *mcv, const void *payload, size_t size)
{
	struct ktape_ovni_request request = {
		.size = sizeof(request), .op = op, .data = (uintptr_t)payload, .length = size
	};

	if (!mcv || strnlen(mcv, sizeof(request.mcv)) != sizeof(request.mcv) - 1 ||
	    size != request.length)
		return -EINVAL;
	memcpy(request.mcv, mcv, sizeof(request.mcv));
	return send_request(&request);
}

int ktape_ovni_emit(const char *mcv, const void *payload, size_t size)
{
	return size == 1 || size > KTAPE_OVNI_MAX_PAYLOAD ?
		       -EINVAL :
		       emit(KTAPE_OVNI_EMIT, mcv, payload, size);
}

int ktape_ovni_emit_jumbo(const char *mcv, const void *payload, size_t size)
{
	return emit(KTAPE_OVNI_EMIT_JUMBO, mcv, payload, size);
}
