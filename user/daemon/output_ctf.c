// SPDX-License-Identifier: GPL-2.0-or-later
/* Around CTF packets: the metadata file, and an index that is made from the descriptors. */
#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <ktape/ctf.h>

#include "base/message.h"
#include "daemon/image.h"
#include "daemon/output.h"

static int replace_metadata(struct output *output, const char *text, uint32_t length)
{
	if (output_replace(output, output->ctf_prefix, "metadata", text, length))
		return -1;
	output->metadata_length = length;
	return 0;
}

static int write_metadata(struct output *output)
{
	char *text;
	int ret;

	if (output->image)
		return replace_metadata(output, output->image->metadata,
					output->image->metadata_length);
	ret = ktape_session_get_metadata(output->session, &text);
	if (ret < 0)
		return fail("cannot get the metadata: %s", strerror(-ret));
	ret = replace_metadata(output, text, ret);
	free(text);
	return ret;
}

static int prepare_directory(struct output *output)
{
	char index[PATH_MAX];

	if (output->ctf_prefix[0] && output_mkdir(output, output->ctf_prefix))
		return -1;
	snprintf(index, sizeof(index), "%sindex", output->ctf_prefix);
	return output_mkdir(output, index) ?: write_metadata(output);
}

static void get_index_name(const struct output_file *file, char *name)
{
	snprintf(name, PATH_MAX, "%sindex/%s_%u.idx", file->output->ctf_prefix, file->channel->name,
		 file->cpu);
}

static int append_to_index(struct output_file *file, const void *data, size_t size)
{
	char name[PATH_MAX];

	get_index_name(file, name);
	if (file->index_fd < 0)
		file->index_fd = output_create(file->output, name);
	if (file->index_fd < 0 ||
	    output_write(file->output, name, file->index_fd, data, size, file->index_size))
		return -1;
	file->index_size += size;
	return 0;
}

static int ctf_open(struct output_file *file)
{
	const struct ktape_ctf_index_header header = {
		.magic = htobe32(KTAPE_CTF_INDEX_MAGIC),
		.major = htobe32(1),
		.minor = htobe32(1),
		.entry_size = htobe32(sizeof(struct ktape_ctf_index_entry)),
	};
	struct output *output = file->output;

	if (!output->metadata_length && prepare_directory(output))
		return -1;
	snprintf(file->name, sizeof(file->name), "%s%s_%u", output->ctf_prefix, file->channel->name,
		 file->cpu);
	return output_file_create(file) ?: append_to_index(file, &header, sizeof(header));
}

static int ctf_resume(struct output_file *file, bool was_open)
{
	struct output *output = file->output;
	char name[PATH_MAX];

	if ((!output->metadata_length && prepare_directory(output)) || output_file_rewind(file))
		return -1;
	get_index_name(file, name);
	file->index_fd = output_reopen(output, name);
	if (file->index_fd < 0)
		return -1;
	return ftruncate(file->index_fd, (off_t)file->index_size) ?
		       output_fail(output, name, errno) :
		       0;
}

/* An event that was switched on since the start is declared before its first packet. */
static int ctf_before_packet(struct output_file *file, const struct ktape_packet *packet)
{
	if (file->is_cut || packet->metadata_length <= file->output->metadata_length)
		return 0;
	return write_metadata(file->output);
}

static int ctf_after_packet(struct output_file *file, const struct ktape_packet *packet)
{
	const struct ktape_ctf_index_entry entry = {
		.offset = htobe64(file->size),
		.packet_size = htobe64(packet->used * 8ULL),
		.content_size = htobe64((packet->used - KTAPE_CTF_TAG_PADDING(packet->tag)) * 8ULL),
		.timestamp_begin = htobe64(packet->time_begin),
		.timestamp_end = htobe64(packet->time_end),
		.events_discarded = htobe64(packet->total_lost),
		.stream_id = htobe64(file->channel->channel),
		.stream_instance_id = htobe64(file->cpu),
		.packet_seq_num = htobe64(packet->seq),
	};

	return file->is_cut ? 0 : append_to_index(file, &entry, sizeof(entry));
}

const struct output_ops ctf_output_ops = {
	.open = ctf_open,
	.resume = ctf_resume,
	.before_packet = ctf_before_packet,
	.after_packet = ctf_after_packet,
};
