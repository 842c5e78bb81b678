/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes what can be read of traces, within a walk's times, as traces of their own. */
#ifndef KTAPE_COPY_COPY_H
#define KTAPE_COPY_COPY_H

#include "timeline/walk.h"

/* One trace, or one host's part of it, on its way to a directory. */
struct copy {
	struct walk *walk;
	struct trace *trace;
	const struct host *host; /* or NULL for all */
	const char *dir;
	uint64_t nr_events;
	bool has_failed; /* and has said why */
};

/* A file that is written in pieces, without staying open. */
struct spool {
	struct copy *copy;
	char *path;
	uint8_t *data;
	size_t length;
	size_t capacity;
	uint64_t size; /* with what is in @data */
};

/*
 * In their own formats unless @to_ctf, and each in a folder of @dir if there are several. Says
 * what it has written, or returns -1 after saying why not.
 */
int copy_traces(struct walk *walk, const char *dir, bool to_ctf);

void copy_as_ctf(struct copy *copy);
void copy_xray(struct copy *copy);
void copy_ovni(struct copy *copy);

bool copy_takes(const struct copy *copy, const struct stream *stream);
/* The stream's next item, and ITEM_END also once it is past the walk's end. */
enum item copy_read(struct copy *copy, struct stream *stream, struct event *event);

/* Makes the file, and any folders that @name has. */
void spool_open(struct spool *spool, struct copy *copy, const char *name, size_t capacity);
void spool_put(struct spool *spool, const void *data, size_t size);
/* Replaces bytes that have been put. */
void spool_patch(struct spool *spool, uint64_t offset, const void *data, size_t size);
void spool_close(struct spool *spool);

#endif /* KTAPE_COPY_COPY_H */
