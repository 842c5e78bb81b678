/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where a trace goes, and how: the options that ktape and ktaped share. */
#ifndef KTAPE_DELIVERY_H
#define KTAPE_DELIVERY_H

#include <getopt.h>

#include "store/store.h"
#include "wire/address.h"

#define PLACE_HELP                                                                                 \
	"  -o, --output DIR     where the trace goes; made if it is missing\n"                     \
	"                       or to 'ktape receive': -, tcp://HOST[:PORT], udp://HOST[:PORT],\n" \
	"                       or a serial device; or to lttng-relayd: net://HOST[:PORT:PORT]\n"

#define STORAGE_HELP                                                                  \
	"      --compress zstd  compress each packet; it gets a checksum too\n"       \
	"      --checksum[=crc32c|xxh64]  keep a checksum of each packet\n"           \
	"      --direct         write CTF with O_DIRECT, past the page cache\n"       \
	"      --rate N         send at most this many bytes a second, such as 10M\n" \
	"      --baud N         set the serial line's speed\n"

#define DRAIN_HELP                                                                                  \
	"      --live           deliver CTF events five times a second, not only in full packets\n" \
	"      --rotate         write chunks; 'ktape rotate' ends one and begins the next\n"        \
	"      --rotate-size N  likewise, and a chunk ends at this size\n"                          \
	"      --rotate-time TIME  likewise, and a chunk ends after this long\n"                    \
	"      --keep N         remove all but the latest N finished chunks\n"

enum delivery_option {
	OPTION_COMPRESS = 1024, /* clear of the commands' own */
	OPTION_CHECKSUM,
	OPTION_DIRECT,
	OPTION_RATE,
	OPTION_BAUD,
	OPTION_LIVE, /* a snapshot takes only those before this */
	OPTION_ROTATE,
	OPTION_ROTATE_SIZE,
	OPTION_ROTATE_TIME,
	OPTION_KEEP,
	END_OF_DELIVERY_OPTIONS,
};

#define NR_DELIVERY_OPTIONS (END_OF_DELIVERY_OPTIONS - OPTION_COMPRESS)

/* Starts out zeroed, which is a plain trace in a directory. */
struct delivery {
	const char *output; /* as it was typed, or NULL */
	struct address address;
	struct storage storage;
	uint64_t rate; /* 0 for none, as are all of these */
	uint64_t baud;
	uint64_t rotate_size;
	uint64_t rotate_ns;
	uint64_t keep;
	bool rotates;
	bool is_live;
	const char *given[NR_DELIVERY_OPTIONS]; /* each option's value, "" or NULL */
};

/* Returns @own with the options above after them. It lasts until the next call. */
const struct option *delivery_add_options(const struct option *own);

/* These return -1 after saying what is wrong. The first takes 'o' too. */
int delivery_set(struct delivery *delivery, int option, const char *text);
int delivery_check(struct delivery *delivery, bool is_snapshot);
int delivery_check_format(const struct delivery *delivery, uint32_t format);
/* With "-o -", takes standard output for the trace, and gives standard error its place. */
int delivery_claim_stdout(struct delivery *delivery);

/* The option's name, without the dashes. */
const char *delivery_option_name(enum delivery_option option);

static inline bool delivery_is_remote(const struct delivery *delivery)
{
	return delivery->address.kind != ADDRESS_PATH;
}

/* Can the packets be spliced as they are? */
static inline bool delivery_is_plain(const struct delivery *delivery)
{
	return !delivery_is_remote(delivery) && !delivery->storage.checksum &&
	       !delivery->storage.is_direct && !delivery->rotates && !delivery->is_live;
}

#endif /* KTAPE_DELIVERY_H */
