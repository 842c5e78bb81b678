// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Only the sizes of events matter here. So the first event of each class turns its
 * fields into a plan: a step for each stretch whose size is known beforehand.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <ktape/ctf.h>

#include "base/message.h"
#include "read/metadata.h"
#include "recover/check_formats.h"

/* Readers count nanoseconds since 1970 in 63 bits, and round on the way. */
#define MAX_SECONDS (INT64_MAX / 1000000000 - 4)

#define COMPACT_REACH (1ULL << KTAPE_CTF_TIME_BITS)

/* When all plans together have this many, they are dropped and made anew as needed. */
#define MAX_STEPS (1U << 19)

enum step_end {
	END_OF_PLAN,
	END_OF_STRETCH,
	STRING,
	LENGTH_32,
	LENGTH_64
};

struct step {
	uint32_t size;
	uint8_t alignment;
	uint8_t then; /* enum step_end: what comes after @size bytes */
	uint8_t element_size; /* of the sequence after a length */
};

/* One more than the index of a plan's first step, or 0 until it is made. */
typedef uint32_t plan_t;

struct plans {
	plan_t context;
	plan_t events[UINT16_MAX + 1];
};

struct ctf_checker {
	struct ctf_metadata *metadata;
	uint64_t max_time;
	uint32_t nr_steps;
	struct step steps[MAX_STEPS];
	struct plans plans[KTAPE_MAX_CHANNELS];
};

struct ctf_checker *ctf_checker_create(const struct image *image)
{
	struct ctf_metadata *metadata = ctf_metadata_parse(image->metadata, image->metadata_length);
	struct ctf_checker *checker;
	int64_t seconds;

	if (!metadata)
		return NULL;
	checker = calloc(1, sizeof(*checker));
	if (!checker) {
		say("out of memory");
		ctf_metadata_free(metadata);
		return NULL;
	}
	seconds = MAX_SECONDS - MIN(MAX(metadata->origin_s, 0), MAX_SECONDS);
	checker->max_time = MIN((__uint128_t)seconds * metadata->clock_hz, INT64_MAX);
	checker->metadata = metadata;
	return checker;
}

void ctf_checker_free(struct ctf_checker *checker)
{
	if (checker)
		ctf_metadata_free(checker->metadata);
	free(checker);
}

/* Ends a step that has @bits in it, and returns the next. */
static struct step *end_step(struct step *step, uint64_t *bits, enum step_end then)
{
	step->size = MIN(*bits / CHAR_BIT, UINT32_MAX);
	step->then = then;
	*bits = 0;
	step[1] = (struct step){ .alignment = 1 };
	return step + 1;
}

/* Writes at most two steps for each field, and returns the end of them. */
static struct step *make_plan(struct step *step, const struct ctf_fields *fields)
{
	uint64_t bits = 0;

	*step = (struct step){ .alignment = 1 };
	for (const struct ctf_field *field = fields->list; field < fields->list + fields->count;
	     field++) {
		if (field->alignment > step->alignment) {
			if (bits)
				step = end_step(step, &bits, END_OF_STRETCH);
			step->alignment = field->alignment;
		} else if (field->alignment) {
			bits = roundup(bits, (uint64_t)field->alignment * CHAR_BIT);
		}

		if (field->kind == CTF_NUMBERS) {
			bits += (uint64_t)field->count * field->bits;
		} else if (field->kind == CTF_STRING) {
			step = end_step(step, &bits, STRING);
		} else if (field->kind == CTF_SEQUENCE) {
			bits -= field[-1].bits;
			step->element_size = field->bits / CHAR_BIT;
			step = end_step(step, &bits, field[-1].bits == 32 ? LENGTH_32 : LENGTH_64);
		}
	}
	return end_step(step, &bits, END_OF_PLAN);
}

static void add_plan(struct ctf_checker *checker, plan_t *plan, ctf_struct_t which)
{
	const struct ctf_fields *fields = ctf_metadata_fields(checker->metadata, which);

	if (checker->nr_steps + 2 * fields->count > MAX_STEPS) {
		memset(checker->plans, 0, sizeof(checker->plans));
		checker->nr_steps = 0;
	}
	*plan = checker->nr_steps + 1;
	checker->nr_steps = make_plan(checker->steps + checker->nr_steps, fields) - checker->steps;
}

static void align(struct window *window, uint32_t alignment)
{
	window->at += -(window->piece->place + window->at) & (alignment - 1);
}

static void pass_string(struct window *window)
{
	size_t length;

	do {
		length = strnlen((const char *)window_peek(window), WINDOW_MAX_PEEK);
		window->at += length;
	} while (length == WINDOW_MAX_PEEK);
	window->at++;
}

static void pass_sequence(struct window *window, const struct step *step)
{
	const size_t length_size = step->then == LENGTH_32 ? sizeof(uint32_t) : sizeof(uint64_t);
	uint64_t length = 0;

	memcpy(&length, window_peek(window), length_size);
	window->at += length_size + MIN(length, UINT32_MAX) * step->element_size;
}

static void pass_struct(struct ctf_checker *checker, struct window *window, plan_t *plan,
			ctf_struct_t which)
{
	if (!*plan)
		add_plan(checker, plan, which);
	for (const struct step *step = &checker->steps[*plan - 1];; step++) {
		align(window, step->alignment);
		window->at += step->size;
		if (step->then == END_OF_PLAN)
			return;
		if (step->then == STRING)
			pass_string(window);
		else if (step->then != END_OF_STRETCH)
			pass_sequence(window, step);
	}
}

/* These two return the event's id. @time is that of the event before, and then of this one. */
static uint32_t pass_packed_header(struct window *window, uint64_t *time)
{
	const uint8_t *bytes = window_peek(window);
	struct ktape_ctf_extended extended;
	uint32_t compact;

	memcpy(&compact, bytes, sizeof(compact));
	if ((compact & KTAPE_CTF_ID_EXTENDED) != KTAPE_CTF_ID_EXTENDED) {
		*time += ((compact >> KTAPE_CTF_ID_BITS) - *time) % COMPACT_REACH;
		window->at += sizeof(compact);
		return compact & KTAPE_CTF_ID_EXTENDED;
	}
	memcpy(&extended, bytes, sizeof(extended));
	*time = extended.timestamp;
	window->at += sizeof(extended);
	return extended.id;
}

static uint32_t pass_aligned_header(struct window *window, uint64_t *time)
{
	struct ktape_ctf_aligned header;

	align(window, KTAPE_CTF_ALIGNMENT);
	memcpy(&header, window_peek(window), sizeof(header));
	*time = header.timestamp;
	window->at += sizeof(header);
	return header.id;
}

static bool pass_events(struct ctf_checker *checker, struct window *window, uint32_t channel)
{
	const struct ctf_stream *stream = &checker->metadata->streams[channel];
	struct plans *plans = &checker->plans[channel];
	const struct piece *piece = window->piece;
	uint64_t time = piece->time_begin;

	for (uint32_t i = 0; i < piece->nr_events; i++) {
		const uint64_t before = time;
		const uint32_t id = stream->layout == KTAPE_LAYOUT_ALIGNED ?
					    pass_aligned_header(window, &time) :
					    pass_packed_header(window, &time);

		if (id >= stream->id_limit || !stream->events[id] || time < before ||
		    time > piece->time_end)
			return false;
		if (stream->context)
			pass_struct(checker, window, &plans->context, stream->context);
		pass_struct(checker, window, &plans->events[id], stream->events[id]);
		if (window->at > piece->size || window->status)
			return false;
	}
	return true;
}

/* Readers take a count with all bits set for a missing one. */
static bool has_readable_header(const struct ctf_checker *checker, const struct piece *piece)
{
	return piece->time_end <= checker->max_time && piece->seq <= INT64_MAX &&
	       piece->total_lost <= INT64_MAX;
}

int check_ctf(struct ctf_checker *checker, struct window *window, struct piece *piece)
{
	const struct ktape_channel_info *channel = window->stream->channel;
	const struct ctf_stream *stream = &checker->metadata->streams[channel->channel];
	const uint32_t max_padding =
		stream->layout == KTAPE_LAYOUT_ALIGNED ? KTAPE_CTF_ALIGNMENT - 1 : 0;
	const uint32_t front = piece->nr_events ? -piece->place & max_padding : 0;
	int ret;

	if (!stream->is_declared || stream->layout != channel->layout ||
	    !has_readable_header(checker, piece))
		return PIECE_IS_GONE;
	ret = window_close(window, pass_events(checker, window, channel->channel) &&
					   piece->size - window->at <= max_padding);
	if (ret)
		return ret;
	piece->place += front;
	piece->size = window->at - front;
	return 0;
}
