// SPDX-License-Identifier: GPL-2.0-or-later
/* Asks a live session what an image says of it. */
#include <stdlib.h>

#include "base/message.h"
#include "daemon/image.h"

static int refuse(int err)
{
	return err < 0 ? fail("cannot query the session: %s", strerror(-err)) : 0;
}

int image_query(struct image *image, int session)
{
	struct ktape_session_info info;
	int err = ktape_session_get_info(session, &info);

	for (uint32_t id = 0; !err && id < info.nr_channels; id++)
		err = ktape_channel_get_info(session, id, &image->channels[id]);
	if (!err)
		image->info = info;
	return refuse(err);
}

static int fetch(int session, int (*get)(int session, char **text), const char **text,
		 uint32_t *length)
{
	char *new;
	const int ret = get(session, &new);

	if (ret < 0)
		return refuse(ret);
	free((char *)*text);
	*text = new;
	*length = ret;
	return 0;
}

/* An older module has no such text. */
static bool has_grown(int session, unsigned long command, uint32_t length)
{
	struct ktape_text query = { .size = sizeof(query) };

	return !ktape_call(session, command, &query) && query.length > length;
}

int image_query_texts(struct image *image, int session, uint32_t metadata_length)
{
	if (metadata_length > image->metadata_length &&
	    fetch(session, ktape_session_get_metadata, &image->metadata, &image->metadata_length))
		return -1;
	if (has_grown(session, KTAPE_IOC_MAPS, image->maps_length) &&
	    fetch(session, ktape_session_get_maps, &image->maps, &image->maps_length))
		return -1;
	return has_grown(session, KTAPE_IOC_LEGEND, image->legend_length) ?
		       fetch(session, ktape_session_get_legend, &image->legend,
			     &image->legend_length) :
		       0;
}

void image_free_texts(struct image *image)
{
	free((char *)image->metadata);
	free((char *)image->maps);
	free((char *)image->legend);
}
