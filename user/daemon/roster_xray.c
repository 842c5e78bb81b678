// SPDX-License-Identifier: GPL-2.0-or-later
/* A file for each life, with one buffer in it. */
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include <ktape/xray.h>

#include "daemon/mend.h"
#include "daemon/xray_map.h"

static void name_summary(const struct roster *roster, char *name)
{
	snprintf(name, NAME_MAX + 1, XRAY_SUMMARY);
}

static void name_file(const struct roster *roster, const struct life *life, char *name)
{
	snprintf(name, NAME_MAX + 1, "thread.%u%s%.0u.xray", life->tid, life->alias ? "." : "",
		 life->alias);
}

static struct ktape_xray_header make_header(const struct output *output, uint64_t buffer_size)
{
	return (struct ktape_xray_header){
		.version = htole16(KTAPE_XRAY_VERSION),
		.type = htole16(KTAPE_XRAY_TYPE_FDR),
		.flags = htole32(output->roster->legend.clock_flags),
		.frequency = htole64(output->info.clock_hz),
		.buffer_size = htole64(buffer_size),
	};
}

static int xray_open(struct output_file *file, struct life *life, bool is_brief)
{
	const struct roster *roster = file->output->roster;
	const struct life *earlier = roster_find_earlier(roster, life);
	const struct ktape_xray_header header = make_header(file->output, 0);

	if (earlier)
		life->alias = (earlier->alias ?: 1) + 1;
	name_file(roster, life, file->name);
	return output_file_create(file) ?: roster_append(file, &header, sizeof(header));
}

static int xray_cut(struct output_file *file, const struct life *life)
{
	uint8_t record[KTAPE_XRAY_METADATA_SIZE];

	ktape_xray_put_value(record, KTAPE_XRAY_END_OF_BUFFER, 0);
	return roster_append(file, record, sizeof(record));
}

static int xray_close(struct output_file *file, const struct life *life)
{
	const struct output *output = file->output;
	const struct ktape_xray_header header = make_header(output, file->size - sizeof(header));
	int error;

	if (file->size == life->offset) {
		file->output->own_bytes -= file->size;
		return output_file_remove(file);
	}
	if (file->store)
		error = store_replace_head(file->store, &header, sizeof(header));
	else
		error = pwrite(file->fd, &header, sizeof(header), 0) < 0 ? errno : 0;
	return error ? output_fail(output, file->name, error) : 0;
}

static int xray_describe(struct roster *roster)
{
	if (roster->described_length == roster->legend.length)
		return 0;
	roster->described_length = roster->legend.length;
	return xray_map_write(roster->output, roster->legend.functions,
			      roster->legend.nr_functions);
}

const struct roster_ops xray_roster_ops = {
	.name_summary = name_summary,
	.name_file = name_file,
	.open = xray_open,
	.cut = xray_cut,
	.close = xray_close,
	.describe = xray_describe,
	.mend = &xray_mend_ops,
};
