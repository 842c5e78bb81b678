/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Holds a part of a file. Nothing is mapped, so a file that shrinks does no harm, and no
 * descriptor stays open, so there can be any number of streams.
 */
#ifndef KTAPE_TRACE_WINDOW_H
#define KTAPE_TRACE_WINDOW_H

#include <endian.h>

#include "store/stored.h"
#include "trace/driver.h"

/* This many bytes past what it holds can be loaded. */
#define WINDOW_SLACK 16
/* After so many, the rest of a file is left alone. */
#define MAX_FILE_PROBLEMS 1000

struct file_window {
	struct trace_set *set;
	const char *path;
	uint64_t file_size; /* nothing beyond it is read */
	uint8_t *data;
	uint64_t start; /* the offsets of what it holds */
	uint64_t end;
	size_t capacity;
	uint32_t nr_problems;
	struct damage damage; /* the latest block that was found to be; it has been reported */
};

/* Returns -1 after reporting a problem. */
int64_t file_size(struct trace_set *set, const char *path);

/* Turns to a file. The first time, @window is zeroed. */
void window_turn(struct file_window *window, struct trace_set *set, const char *path,
		 uint64_t size);
/* Gives back its memory, and leaves it fit for use. */
void window_release(struct file_window *window);
/* Holds @size bytes from @offset on, or as many as there are, and returns how many it holds. */
size_t window_load(struct file_window *window, uint64_t offset, size_t size);
/* Reads into the caller's memory instead, and returns how much. */
size_t window_copy(struct file_window *window, uint64_t offset, void *to, size_t size);
/* Is false, for the convenience of whatever has failed. */
__attribute__((format(printf, 3, 4), cold)) bool window_problem(struct file_window *window,
								uint64_t offset, const char *format,
								...);

/* Returns NULL if the file has less. */
static inline const uint8_t *window_get(struct file_window *window, uint64_t offset, size_t size)
{
	if ((offset < window->start || offset + size > window->end) &&
	    window_load(window, offset, size) < size)
		return NULL;
	return window->data + (offset - window->start);
}

/* Moves *@offset past the damaged block that it is in, if it is in one. */
bool window_skip_damage(struct file_window *window, uint64_t *offset);

static inline bool window_is_hopeless(const struct file_window *window)
{
	return window->nr_problems > MAX_FILE_PROBLEMS;
}

/* The integer of @bits, from 1 to 64, that begins @position bits after @data. */
static inline uint64_t load_bits(const uint8_t *data, uint64_t position, unsigned int bits,
				 bool is_big_endian)
{
	const unsigned int shift = position % 8;
	const uint8_t *at = data + position / 8;
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	if (is_big_endian)
		return (be64toh(word) << shift | (uint64_t)at[8] >> (8 - shift)) >> (64 - bits);
	word = le64toh(word) >> shift;
	if (shift + bits > 64)
		word |= (uint64_t)at[8] << (64 - shift);
	return word & (UINT64_MAX >> (64 - bits));
}

static inline uint64_t load_bytes(const uint8_t *at, unsigned int size, bool is_big_endian)
{
	return load_bits(at, 0, 8 * size, is_big_endian);
}

#endif /* KTAPE_TRACE_WINDOW_H */
