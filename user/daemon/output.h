/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A trace directory, and what each format needs around its packets. Functions
 * that return an int return -1 after saying what went wrong.
 */
#ifndef KTAPE_OUTPUT_H
#define KTAPE_OUTPUT_H

#include <limits.h>
#include <stddef.h>

#include <ktape/ktape.h>

struct capture;
struct image;

struct output {
	const char *path;
	int dir;
	int session; /* or -1, and then the packets are those of @image */
	const struct image *image;
	struct ktape_session_info info;

	const char
		*ctf_prefix; /* CTF readers take every file for a stream, so it may need a folder */
	uint32_t metadata_length;

	struct capture *captures; /* the unfinished ones, and all in thread mode */
	uint32_t xtrace_flags; /* the channels' */
	uint32_t nr_xtrace_streams;
	uint32_t maps_length;
	uint64_t nr_captures;
	int64_t last_capture_name;
};

/* Where one stream's packets go. */
struct output_file {
	struct output *output;
	const struct output_ops *ops;
	const struct ktape_channel_info *channel;
	uint32_t cpu; /* or the stream's place in its pool */
	struct capture *capture; /* the one that it is in the middle of, or NULL */
	uint32_t member; /* of that */
	uint32_t part;
	char name[NAME_MAX + 1]; /* within the directory */
	int fd;
	uint64_t size; /* of the whole packets in it */
	bool is_cut; /* a packet was left out, and so are all after it */
	int index_fd;
	uint64_t index_size;
};

struct output_ops {
	bool is_side_data; /* small, and needed to use the rest: no size limit cuts it */
	int (*open)(struct output_file *file);
	/* Gets @file->fd ready for the packet. */
	int (*before_packet)(struct output_file *file, const struct ktape_packet *packet);
	/* Unless @file->is_cut, the packet now follows the first @file->size bytes. */
	int (*after_packet)(struct output_file *file, const struct ktape_packet *packet);
};

extern const struct output_ops ctf_output_ops, xtrace_output_ops, xtrace_side_output_ops;

void output_prepare_process(void);
int output_check(const char *path, bool is_ctf_only);
int output_make_directories(const char *path);
int output_open(struct output *output, const char *path, int session);
int output_open_image(struct output *output, const char *path, const struct image *image);
int output_close(struct output *output);

int output_file_open(struct output_file *file, struct output *output);
int output_file_cut(const struct output_file *file);
int output_file_close(struct output_file *file);

/* For the formats. */
int output_fail(const struct output *output, const char *name, int error);
int output_create(const struct output *output, const char *name);
int output_mkdir(const struct output *output, const char *name);
int output_write(const struct output *output, const char *name, int fd, const void *data,
		 size_t size, uint64_t offset);
int output_replace(const struct output *output, const char *folder, const char *name,
		   const void *data, size_t size);

#endif /* KTAPE_OUTPUT_H */
