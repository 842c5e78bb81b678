/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A CTF stream, which can be split over several files. */
#ifndef KTAPE_TRACE_CTF_STREAM_H
#define KTAPE_TRACE_CTF_STREAM_H

#include "trace/ctf_decode.h"
#include "trace/ctf_packet.h"

struct ctf_file {
	const char *path;
	uint64_t size;
	uint64_t first_tick;
};

struct ctf_stream {
	struct stream stream;
	const struct ctf_schema *metadata;
	const struct ctf_stream_class *class;
	uint64_t instance;
	struct ctf_file *files; /* in the order of their times */
	size_t nr_files;

	size_t file;
	struct file_window window;
	uint64_t next_offset; /* of the next packet */
	uint64_t sure_offset; /* where to look for it if it is not there: after the last content */
	struct decoder decoder; /* its position and limit last from one event to the next */
	uint64_t content_end; /* bits; the file may end before the content does */
	uint64_t last_tick; /* that the packet allows */
	uint64_t event_start;
	const struct event_class *event_class;
	bool has_header_values; /* which the event's fields may refer to */

	bool has_sought; /* so what the packets before have lost is unknown */
	bool has_previous;
	uint64_t previous[NR_PACKET_FIELDS];
	uint64_t missing_packets; /* losses that are still to be given */
	uint64_t missing_events;
	bool may_miss_events;
	uint64_t loss_begin;
	struct ctf_packet packet;
};

extern const struct stream_ops ctf_stream_ops;

#endif /* KTAPE_TRACE_CTF_STREAM_H */
