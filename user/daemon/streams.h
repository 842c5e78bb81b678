/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The streams of a session that this process has open. */
#ifndef KTAPE_STREAMS_H
#define KTAPE_STREAMS_H

#include "daemon/output.h"

#define HAS_A_READER "the session already has a reader; 'ktape status' names it"

struct stream {
	struct output_file file;
	int fd;
	int pipe[2];
	uint32_t pipe_size;

	struct ktape_packet packet;
	uint32_t piped; /* bytes of the packet that have gone into the pipe */
	uint32_t written; /* and out of it */
	unsigned int nr_splices; /* in flight */
	int error;
};

/* Starts out zeroed. */
struct streams {
	struct stream *list; /* moves as it grows, but keeps its order */
	uint32_t count;
	struct ktape_channel_info channels[KTAPE_MAX_CHANNELS];
	bool *is_open[KTAPE_MAX_CHANNELS]; /* by the stream's number */
	uint32_t nr_channels;
};

int streams_open_new(struct streams *streams, int session);
void streams_close(struct streams *streams);

#endif /* KTAPE_STREAMS_H */
