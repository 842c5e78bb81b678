// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdlib.h>

#include "base/message.h"
#include "daemon/legend.h"
#include "recover/check.h"
#include "recover/check_formats.h"

struct checker {
	struct ctf_checker *ctf;
	struct legend legend;
	struct window window;
};

static bool has_ctf(const struct image *image)
{
	for (uint32_t id = 0; id < image->info.nr_channels; id++) {
		if (image->channels[id].format == KTAPE_FORMAT_CTF)
			return true;
	}
	return false;
}

struct checker *checker_create(const struct image *image)
{
	struct checker *checker = calloc(1, sizeof(*checker));

	if (!checker) {
		say("out of memory");
		return NULL;
	}
	if (!legend_parse(&checker->legend, image->legend, image->legend_length)) {
		checker->ctf = has_ctf(image) ? ctf_checker_create(image) : NULL;
		if (checker->ctf || !has_ctf(image))
			return checker;
	}
	checker_free(checker);
	return NULL;
}

void checker_free(struct checker *checker)
{
	if (!checker)
		return;
	ctf_checker_free(checker->ctf);
	legend_free(&checker->legend);
	free(checker);
}

int checker_check(struct checker *checker, struct image_stream *stream, struct piece *piece)
{
	struct window *window = &checker->window;

	if (piece->time_begin > piece->time_end)
		return PIECE_IS_GONE;
	window_open(window, stream, piece);
	switch (stream->channel->format) {
	case KTAPE_FORMAT_CTF:
		return check_ctf(checker->ctf, window, piece);
	case KTAPE_FORMAT_XTRACE:
		return check_instructions(window);
	case KTAPE_FORMAT_XTRACE_SNAPSHOT:
		return check_snapshots(window);
	case KTAPE_FORMAT_XTRACE_TASKS:
		return check_tasks(window);
	case KTAPE_FORMAT_XRAY:
		return check_xray(window);
	case KTAPE_FORMAT_OVNI:
		return check_ovni(window, &checker->legend);
	default:
		return PIECE_IS_GONE;
	}
}
