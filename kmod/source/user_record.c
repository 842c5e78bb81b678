// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A program's record is copied whole, with what it points to, before the event is
 * written. Page faults are then over, and no other thread can change a length.
 */
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "source/lane_user.h"
#include "source/user_record.h"

#define STACK_BUFFER_SIZE 256
#define GROWTH 16

/* The part of a buffer that is still free. */
struct room {
	void *at;
	size_t size;
};

static void *take(struct room *room, size_t size)
{
	void *taken = room->at;

	room->at += size;
	room->size -= size;
	return taken;
}

/* The fetch functions replace an address in the program by that of a copy. */
static int fetch_string(const char **string, struct room *room)
{
	long length;

	if (!*string)
		return 0;
	if (!room->size)
		return -EMSGSIZE;
	length = strncpy_from_user(room->at, (const char __user __force *)*string, room->size);
	if (length == room->size)
		return -EMSGSIZE;
	*string = length < 0 ? "(fault)" : take(room, length + 1);
	return 0;
}

static int fetch_span(struct ktape_span *span, size_t item_size, struct room *room)
{
	const size_t size = size_mul(span->count, item_size);

	if (size > room->size)
		return -EMSGSIZE;
	if (copy_from_user(room->at, (const void __user __force *)span->data, size))
		return -EFAULT;
	span->data = take(room, size);
	return 0;
}

/* Lanes take only user:mark, whose record is the address of its text. */
static void emit(const struct ktape_declared *event, const void *record)
{
	ktape_class_emit(&event->class, record, event->record_size);
	if (event->class.lane_ops)
		ktape_lanes_mark(&event->class, *(const char *const *)record ?: "");
}

/* Returns -EMSGSIZE if the event does not fit in the @size bytes of @buffer. */
static int emit_through(const struct ktape_declared *event, const void __user *record, void *buffer,
			size_t size)
{
	const struct ktape_fields *fields = &event->class.fields;
	struct room room = { buffer, size };
	int err = 0;
	u32 i;

	if (event->record_size > size)
		return -EMSGSIZE;
	if (copy_from_user(take(&room, event->record_size), record, event->record_size))
		return -EFAULT;
	for (i = 0; i < fields->count && !err; i++) {
		const struct ktape_field *field = &fields->list[i];

		if (field->place == KTAPE_PLACE_POINTER)
			err = fetch_string(buffer + field->offset, &room);
		else if (field->place == KTAPE_PLACE_SPAN)
			err = fetch_span(buffer + field->offset, field->size, &room);
	}
	if (!err)
		emit(event, buffer);
	return err;
}

static int count_loss(const struct ktape_declared *event, int err)
{
	if (err)
		ktape_class_lose(&event->class);
	return err == -EMSGSIZE ? 0 : err;
}

int ktape_user_emit(const struct ktape_declared *event, const void __user *record)
{
	u64 small[STACK_BUFFER_SIZE / sizeof(u64)];
	size_t extra;
	int err;

	if (!READ_ONCE(*event->status))
		return 0;
	err = emit_through(event, record, small, sizeof(small));
	for (extra = SZ_4K; err == -EMSGSIZE && extra <= KTAPE_MAX_EVENT_SIZE; extra *= GROWTH) {
		const size_t size = event->record_size + extra;
		void *buffer = kvmalloc(size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);

		err = buffer ? emit_through(event, record, buffer, size) : -ENOMEM;
		kvfree(buffer);
	}
	return count_loss(event, err);
}

/* @length is not 0. */
int ktape_user_mark(const struct ktape_declared *mark, const char __user *text, size_t length)
{
	char *copy;
	int err = 0;

	if (!READ_ONCE(*mark->status))
		return 0;
	if (length > KTAPE_MAX_EVENT_SIZE)
		return count_loss(mark, -EMSGSIZE);
	copy = kvmalloc(length + 1, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!copy)
		return count_loss(mark, -ENOMEM);

	if (copy_from_user(copy, text, length)) {
		err = -EFAULT;
	} else {
		copy[length - (copy[length - 1] == '\n')] = '\0';
		emit(mark, &copy);
	}
	kvfree(copy);
	return count_loss(mark, err);
}
