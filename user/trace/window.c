// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "trace/window.h"

#define USUAL_MEMORY (32 << 20) /* for all windows together */
#define MAX_MEMORY (160 << 20)
#define MIN_CAPACITY 256
#define MAX_CAPACITY (256 << 10)

int64_t file_size(struct trace_set *set, const char *path)
{
	struct stored stored;
	const char *fault;

	if (stored_open(&stored, AT_FDCWD, path)) {
		set_problem(set, path, NULL, 0, "%s",
			    errno == EISDIR || errno == EMEDIUMTYPE ? "not a regular file" :
								      strerror(errno));
		return -1;
	}
	fault = set->follows ? NULL : stored_fault(&stored);
	if (fault)
		set_problem(set, path, "offset", stored.size, "%s", fault);
	stored_close(&stored);
	return stored.size;
}

void window_turn(struct file_window *window, struct trace_set *set, const char *path, uint64_t size)
{
	if (window->path != path) {
		window->start = 0;
		window->end = 0;
		window->nr_problems = 0;
		window->damage = (struct damage){};
	}
	window->set = set;
	window->path = path;
	window->file_size = size;
}

void window_release(struct file_window *window)
{
	if (window->data)
		window->set->window_memory -= window->capacity;
	free(window->data);
	window->data = NULL;
	window->capacity = 0;
	window->start = 0;
	window->end = 0;
}

bool window_problem(struct file_window *window, uint64_t offset, const char *format, ...)
{
	char text[256];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (!window_is_hopeless(window) && !damage_covers(&window->damage, offset))
		set_problem(window->set, window->path, "offset", offset, "%s%s", text,
			    ++window->nr_problems > MAX_FILE_PROBLEMS ? "; giving up on this file" :
									"");
	return false;
}

static void note_damage(struct file_window *window, const struct damage *damage)
{
	if (!damage->end)
		return;
	window_problem(window, damage->start, "a packet of %" PRIu64 " bytes is left out: %s",
		       damage->end - damage->start, damage->why);
	window->damage = *damage;
}

/* Reads @least bytes, and on to the end of their block if @most allows. */
static size_t read_some(struct file_window *window, uint64_t offset, void *to, size_t least,
			size_t most)
{
	struct stored stored;
	size_t done = 0;
	ssize_t got;

	most = offset < window->file_size ? MIN(most, window->file_size - offset) : 0;
	least = MIN(least, most);
	if (!least)
		return 0;
	got = stored_open(&stored, AT_FDCWD, window->path) ?: 1;
	while (done < least && got > 0) {
		got = stored_read(&stored, (char *)to + done, most - done, offset + done);
		done += MAX(got, 0);
		note_damage(window, &stored.damage);
	}
	if (done < least) {
		window_problem(window, offset + done, "%s",
			       got ? strerror(errno) : "the file has become shorter");
		window->file_size = offset + done;
	}
	stored_close(&stored);
	return done;
}

size_t window_copy(struct file_window *window, uint64_t offset, void *to, size_t size)
{
	return read_some(window, offset, to, size, size);
}

bool window_skip_damage(struct file_window *window, uint64_t *offset)
{
	if (!damage_covers(&window->damage, *offset))
		return false;
	*offset = MIN(window->damage.end, window->file_size);
	return true;
}

/* It grows for a large event, and shrinks again at the next load. */
static bool resize(struct file_window *window, uint64_t offset, size_t size)
{
	struct trace_set *set = window->set;
	const size_t share = USUAL_MEMORY / (set->nr_streams + 1);
	const size_t usual = MAX(MIN(share, MAX_CAPACITY), MIN_CAPACITY);
	const size_t capacity = MAX(size, MIN(usual, window->file_size));

	if (window->data && capacity == window->capacity)
		return true;
	window_release(window);
	if (capacity > usual && set->window_memory + capacity > MAX_MEMORY)
		return window_problem(window, offset, "too many huge events at once");
	window->data = or_exit(malloc(capacity + WINDOW_SLACK));
	window->capacity = capacity;
	set->window_memory += capacity;
	return true;
}

size_t window_load(struct file_window *window, uint64_t offset, size_t size)
{
	size_t length;

	if (offset >= window->file_size)
		return 0;
	size = MIN(size, window->file_size - offset);
	if (offset >= window->start && offset + size <= window->end)
		return window->end - offset;
	if (!resize(window, offset, size))
		return 0;
	length = read_some(window, offset, window->data, size, window->capacity);
	memset(window->data + length, 0, WINDOW_SLACK);
	window->set->bytes_read += length;
	window->start = offset;
	window->end = offset + length;
	return length;
}

char *read_whole_file(struct trace_set *set, const char *path, size_t limit, size_t *size)
{
	const int64_t expected = file_size(set, path);
	struct file_window window = { .set = set, .path = path, .file_size = expected };
	char *text;

	if (expected < 0)
		return NULL;
	if ((uint64_t)expected > limit) {
		set_problem(set, path, "offset", limit, "a file of this kind must end before here");
		return NULL;
	}
	text = or_exit(malloc(expected + WINDOW_SLACK));
	*size = window_copy(&window, 0, text, expected);
	memset(text + *size, 0, WINDOW_SLACK);
	if (*size == (uint64_t)expected)
		return text;
	free(text);
	return NULL;
}
