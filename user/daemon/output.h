/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A trace directory, and what each format needs around its packets. Functions
 * that return an int return -1 after saying what went wrong.
 */
#ifndef KTAPE_OUTPUT_H
#define KTAPE_OUTPUT_H

#include <limits.h>
#include <stddef.h>
#include <stdio.h>

#include <ktape/ktape.h>

#include "daemon/ledger.h"
#include "store/store.h"

/* A trace shows what every user did. */
#define OUTPUT_DIR_MODE 0700
#define OUTPUT_FILE_MODE 0600

#define CHUNK_PREFIX "chunk-"
#define CHUNK_NAME CHUNK_PREFIX "%06u"

struct capture;
struct image;
struct mender;
struct roster;

struct output {
	const char *path;
	int dir;
	int session; /* or -1, and then the packets are those of @image */
	const struct image *image;
	struct ktape_session_info info;
	struct storage storage;
	struct ledger *ledger; /* or NULL */
	uint64_t stored_bytes; /* that output_file_write() has put into files */
	bool carries_over; /* XRay's and ovni's threads may go on in another trace */

	const char
		*ctf_prefix; /* CTF readers take every file for a stream, so it may need a folder */
	uint32_t metadata_length;

	struct capture *captures; /* the unfinished ones, and all in thread mode */
	uint32_t xtrace_flags; /* the channels' */
	uint32_t nr_xtrace_streams;
	uint32_t maps_length;
	uint64_t nr_captures;
	int64_t last_capture_name;

	struct roster *roster; /* if the session has an XRay or ovni channel */
	uint64_t own_bytes; /* in its threads' files, beyond those of spliced packets */
};

/* Where one stream's packets go. */
struct output_file {
	struct output *output;
	const struct output_ops *ops;
	const struct ktape_channel_info *channel;
	uint32_t cpu; /* or the stream's place in its pool */
	uint32_t place; /* among the trace's streams */
	uint64_t next; /* the number of the first packet that it has not had */
	struct capture *capture; /* the one that it is in the middle of, or NULL */
	uint32_t member; /* of that, or its life in the roster */
	uint32_t part;
	char name[NAME_MAX + 1]; /* within the directory */
	int fd;
	struct store *store; /* NULL for a plain file */
	struct mender *mender; /* if its thread's records cannot be written as they are */
	uint64_t size; /* of the whole packets in it, before any compression */
	bool is_cut; /* a packet was left out, and so are all after it */
	bool has_failed; /* because a write did */
	uint64_t total_lost; /* up to the latest packet, for XRay and ovni */
	int index_fd;
	uint64_t index_size;
};

/* Small, and needed to use the rest: no size limit cuts it. */
static inline bool format_is_side_data(uint32_t format)
{
	return format == KTAPE_FORMAT_XTRACE_SNAPSHOT || format == KTAPE_FORMAT_XTRACE_TASKS;
}

static inline bool format_is_xtrace(uint32_t format)
{
	return format == KTAPE_FORMAT_XTRACE || format_is_side_data(format);
}

struct output_ops {
	int (*open)(struct output_file *file);
	/* In its place, for a file whose fields are as a killed daemon last noted them. */
	int (*resume)(struct output_file *file, bool was_open);
	/* Gets @file->fd ready for the packet. */
	int (*before_packet)(struct output_file *file, const struct ktape_packet *packet);
	/* Unless @file->is_cut, the packet now follows the first @file->size bytes. */
	int (*after_packet)(struct output_file *file, const struct ktape_packet *packet);
	/* Optional: the next packet is not the one after the last. */
	int (*skip)(struct output_file *file);
	/* Optional: the trace ends, and the stream goes on in another. */
	int (*pause)(struct output_file *file);
};

/* A file that is put together in memory. */
struct output_text {
	FILE *stream;
	char *data;
	size_t size;
};

#define OUTPUT_FILE(of_channel, number) \
	((struct output_file){ .channel = (of_channel), .cpu = (number), .fd = -1, .index_fd = -1 })

extern const struct output_ops ctf_output_ops, lanes_output_ops, xtrace_output_ops;

void output_prepare_process(void);
int output_check(const char *path, bool is_ctf_only);
int output_make_directories(const char *path);
int output_hold(const char *path);
int output_open(struct output *output, const char *path, int session, struct ledger *ledger);
int output_open_image(struct output *output, const char *path, const struct image *image,
		      const struct storage *storage, struct ledger *ledger);
int output_close(struct output *output);

int output_file_bind(struct output_file *file, struct output *output);
int output_file_open(struct output_file *file, struct output *output);
/* Does all that a packet needs, where it is not spliced. */
int output_file_put(struct output_file *file, const struct ktape_packet *packet, const void *data);
int output_file_cut(struct output_file *file);
int output_file_close(struct output_file *file);

/* For the formats. */
int output_file_create(struct output_file *file);
int output_file_reopen(struct output_file *file);
/* Likewise, but keeps only the first @file->size bytes. */
int output_file_rewind(struct output_file *file);
/* Puts it after the first @file->size bytes, and leaves that number as it is. */
int output_file_write(struct output_file *file, const void *data, size_t size);
int output_file_remove(const struct output_file *file);
int output_fail(const struct output *output, const char *name, int error);
int output_create(const struct output *output, const char *name);
int output_reopen(const struct output *output, const char *name);
int output_mkdir(const struct output *output, const char *name);
int output_write(const struct output *output, const char *name, int fd, const void *data,
		 size_t size, uint64_t offset);
int output_replace(const struct output *output, const char *folder, const char *name,
		   const void *data, size_t size);
int output_remove(const struct output *output, const char *name);
/* Returns NULL after saying why. Otherwise the second function must follow. */
FILE *output_text_begin(struct output_text *text);
int output_text_save(struct output_text *text, const struct output *output, const char *folder,
		     const char *name);
int64_t output_wall_ns(const struct output *output, uint64_t time);

#endif /* KTAPE_OUTPUT_H */
