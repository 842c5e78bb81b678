// SPDX-License-Identifier: GPL-2.0-or-later
#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "base/units.h"
#include "daemon/delivery.h"

#define MAX_OPTIONS 64
#define MIN_RATE 1024
#define MIN_ROTATE_NS (NSEC_PER_SEC / 10)

static const struct option options[NR_DELIVERY_OPTIONS] = {
	{ "compress", required_argument, NULL, OPTION_COMPRESS },
	{ "checksum", optional_argument, NULL, OPTION_CHECKSUM },
	{ "direct", no_argument, NULL, OPTION_DIRECT },
	{ "rate", required_argument, NULL, OPTION_RATE },
	{ "baud", required_argument, NULL, OPTION_BAUD },
	{ "live", no_argument, NULL, OPTION_LIVE },
	{ "rotate", no_argument, NULL, OPTION_ROTATE },
	{ "rotate-size", required_argument, NULL, OPTION_ROTATE_SIZE },
	{ "rotate-time", required_argument, NULL, OPTION_ROTATE_TIME },
	{ "keep", required_argument, NULL, OPTION_KEEP },
};

const struct option *delivery_add_options(const struct option *own)
{
	static struct option all[MAX_OPTIONS];
	size_t count = 0;

	while (own[count].name)
		count++;
	assert(count + NR_DELIVERY_OPTIONS < MAX_OPTIONS);
	memcpy(all, own, count * sizeof(*own));
	memcpy(all + count, options, sizeof(options));
	all[count + NR_DELIVERY_OPTIONS] = (struct option){};
	return all;
}

const char *delivery_option_name(enum delivery_option option)
{
	return options[option - OPTION_COMPRESS].name;
}

static int set_checksum(struct storage *storage, const char *text)
{
	if (!text || !strcmp(text, "crc32c"))
		storage->checksum = CHECKSUM_CRC32C;
	else if (!strcmp(text, "xxh64"))
		storage->checksum = CHECKSUM_XXH64;
	else
		return fail("--checksum '%s' is not supported; use --checksum=crc32c or xxh64",
			    text);
	return 0;
}

int delivery_set(struct delivery *delivery, int option, const char *text)
{
	if (option == 'o') {
		delivery->output = text;
		return *text ? address_parse(&delivery->address, text) :
			       fail("-o needs the name of a directory");
	}
	delivery->given[option - OPTION_COMPRESS] = text ?: "";
	delivery->rotates |= option >= OPTION_ROTATE && option <= OPTION_ROTATE_TIME;
	switch (option) {
	case OPTION_COMPRESS:
		delivery->storage.compression = COMPRESSION_ZSTD;
		delivery->storage.checksum = delivery->storage.checksum ?: CHECKSUM_CRC32C;
		return text && !strcmp(text, "zstd") ?
			       0 :
			       fail("--compress '%s' is not supported; use --compress zstd", text);
	case OPTION_CHECKSUM:
		return set_checksum(&delivery->storage, text);
	case OPTION_DIRECT:
		delivery->storage.is_direct = true;
		return 0;
	case OPTION_RATE:
		if (!parse_size(text, &delivery->rate) || delivery->rate < MIN_RATE)
			return fail("--rate '%s' is not 1K or more bytes a second; try 10M", text);
		return 0;
	case OPTION_BAUD:
		return address_parse_baud(text, &delivery->baud);
	case OPTION_LIVE:
		delivery->is_live = true;
		return 0;
	case OPTION_ROTATE_SIZE:
		if (!parse_size(text, &delivery->rotate_size))
			return fail("--rotate-size '%s' is not a size; try 100M or 1G", text);
		return 0;
	case OPTION_ROTATE_TIME:
		if (!parse_duration(text, &delivery->rotate_ns) ||
		    delivery->rotate_ns < MIN_ROTATE_NS)
			return fail(
				"--rotate-time '%s' is not a time of 100ms or more; try 10s or 5m",
				text);
		return 0;
	case OPTION_KEEP:
		if (!parse_number(text, &delivery->keep) || !delivery->keep ||
		    delivery->keep > UINT32_MAX)
			return fail("--keep takes a number of chunks, from 1 up, and not '%s'",
				    text);
		return 0;
	default:
		return 0;
	}
}

/* The name of the first that was given, from @first to @last, or NULL. */
static const char *first_given(const struct delivery *delivery, enum delivery_option first,
			       enum delivery_option last)
{
	for (; first <= last; first++) {
		if (delivery->given[first - OPTION_COMPRESS])
			return delivery_option_name(first);
	}
	return NULL;
}

int delivery_check(struct delivery *delivery, bool is_snapshot)
{
	const char *any = first_given(delivery, OPTION_COMPRESS, OPTION_KEEP);
	const char *of_drain = first_given(delivery, OPTION_LIVE, OPTION_KEEP);
	const char *of_files = first_given(delivery, OPTION_COMPRESS, OPTION_DIRECT) ?:
				       first_given(delivery, OPTION_ROTATE, OPTION_KEEP);
	const enum address_kind kind = delivery->address.kind;

	if (any && !delivery->output)
		return fail("--%s says how a trace is written; give -o too", any);
	if (of_drain && is_snapshot)
		return fail(
			"--%s is for a session that is drained as it runs, and not for snapshots or --flight",
			of_drain);
	if (of_files && kind == ADDRESS_RELAYD)
		return fail(
			"lttng-relayd writes plain CTF in its own way; for --%s, use tcp:// and 'ktape receive'",
			of_files);
	if (delivery->keep && !delivery->rotates)
		return fail("--keep counts chunks; add --rotate-size, --rotate-time or --rotate");
	if (delivery->rate && kind == ADDRESS_PATH)
		return fail(
			"--rate limits a pipe, a socket or a serial line, and '%s' is a directory",
			delivery->output);
	if (delivery->baud && kind != ADDRESS_SERIAL)
		return fail("--baud is for a serial device, such as -o /dev/ttyS1");
	if (kind == ADDRESS_STDIO && isatty(STDOUT_FILENO))
		return fail(
			"-o - would send binary frames to the terminal; pipe them into 'ktape receive - -o DIR'");
	if (kind >= ADDRESS_TCP && !delivery->address.host[0])
		return fail("'%s' names no host; try tcp://127.0.0.1", delivery->output);
	delivery->address.fd = STDOUT_FILENO;
	return 0;
}

int delivery_check_format(const struct delivery *delivery, uint32_t format)
{
	static const char *const names[] = { KTAPE_FORMAT_NAMES };

	if (format != KTAPE_FORMAT_CTF && delivery->address.kind == ADDRESS_RELAYD)
		return fail("lttng-relayd takes only CTF; send %s to 'ktape receive', over tcp://",
			    format <= KTAPE_FORMAT_OVNI ? names[format] : "this");
	return 0;
}

int delivery_claim_stdout(struct delivery *delivery)
{
	if (delivery->address.kind != ADDRESS_STDIO)
		return 0;
	delivery->address.fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (delivery->address.fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		return fail("cannot use standard output: %s", strerror(errno));
	return 0;
}
