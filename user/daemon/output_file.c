// SPDX-License-Identifier: GPL-2.0-or-later
/* The file of one stream in a trace directory, plain or in blocks. */
#include <errno.h>
#include <unistd.h>

#include "base/array.h"
#include "base/message.h"
#include "daemon/mend.h"
#include "daemon/resume.h"

static const struct output_ops *const ops_by_format[] = {
	[KTAPE_FORMAT_CTF] = &ctf_output_ops,
	[KTAPE_FORMAT_XTRACE] = &xtrace_output_ops,
	[KTAPE_FORMAT_XTRACE_SNAPSHOT] = &xtrace_output_ops,
	[KTAPE_FORMAT_XTRACE_TASKS] = &xtrace_output_ops,
	[KTAPE_FORMAT_XRAY] = &lanes_output_ops,
	[KTAPE_FORMAT_OVNI] = &lanes_output_ops,
};

int output_file_bind(struct output_file *file, struct output *output)
{
	const struct ktape_channel_info *channel = file->channel;

	file->output = output;
	if (channel->format >= ARRAY_SIZE(ops_by_format))
		return fail("channel '%s' has a format that is newer than this program; upgrade it",
			    channel->name);
	file->ops = ops_by_format[channel->format];
	return 0;
}

/* @file has its channel and CPU, and descriptors of -1. */
int output_file_open(struct output_file *file, struct output *output)
{
	return output_file_bind(file, output) ?: file->ops->open(file);
}

static int check(const struct output_file *file, int error)
{
	return error ? output_fail(file->output, file->name, error) : 0;
}

/* Side data is small, and is changed in place. */
static int open_store(struct output_file *file)
{
	const struct output *output = file->output;
	const uint32_t format = file->channel->format;
	struct storage storage = output->storage;
	int error;

	storage.is_direct &= format == KTAPE_FORMAT_CTF;
	if ((!storage.checksum && !storage.is_direct) || format_is_side_data(format))
		return 0;
	error = store_open(&file->store, &storage, output->dir, file->name, file->fd);
	if (error == EINVAL && storage.is_direct)
		return fail("the file system of '%s' has no O_DIRECT; leave out --direct",
			    output->path);
	return check(file, error);
}

/* Opens a new, empty @file->name. */
int output_file_create(struct output_file *file)
{
	if (ledger_is_resumed(file->output->ledger))
		store_remove_table(file->output->dir, file->name);
	file->size = 0;
	file->fd = output_create(file->output, file->name);
	return file->fd < 0 ? -1 : open_store(file);
}

int output_file_reopen(struct output_file *file)
{
	file->fd = output_reopen(file->output, file->name);
	if (file->fd < 0 || open_store(file))
		return -1;
	file->size = file->output->storage.checksum && file->store ?
			     store_size(file->store) :
			     (uint64_t)lseek(file->fd, 0, SEEK_END);
	return 0;
}

static int drop_tail(const struct output_file *file)
{
	if (file->store)
		return check(file, store_cut(file->store, file->size));
	return file->fd >= 0 && ftruncate(file->fd, (off_t)file->size) ? check(file, errno) : 0;
}

int output_file_rewind(struct output_file *file)
{
	const uint64_t size = file->size;

	if (output_file_reopen(file))
		return -1;
	if (file->size < size)
		return fail("%s/%s is shorter than the killed daemon left it", file->output->path,
			    file->name);
	file->size = size;
	return drop_tail(file);
}

int output_file_write(struct output_file *file, const void *data, size_t size)
{
	struct output *output = file->output;
	uint64_t before;
	int error;

	if (!file->store) {
		output->stored_bytes += size;
		return output_write(output, file->name, file->fd, data, size, file->size);
	}
	before = store_size_in_file(file->store);
	error = store_append(file->store, data, size);
	output->stored_bytes += store_size_in_file(file->store) - before;
	if (error)
		store_cut(file->store, file->size);
	return check(file, error);
}

int output_file_remove(const struct output_file *file)
{
	store_remove_table(file->output->dir, file->name);
	return output_remove(file->output, file->name);
}

static int stop_after_failure(struct output_file *file)
{
	if (!file->is_cut)
		output_file_cut(file);
	file->is_cut = true;
	return -1;
}

int output_file_put(struct output_file *file, const struct ktape_packet *packet, const void *data)
{
	struct ktape_packet written = *packet;
	int err = file->ops->before_packet(file, packet);

	resume_commit_file(file);
	if (!err && !file->is_cut && packet->used)
		err = file->mender ? mender_put_packet(file, &written, data) :
				     output_file_write(file, data, packet->used);
	if (err)
		stop_after_failure(file);
	if (file->ops->after_packet(file, &written))
		err = stop_after_failure(file);
	if (!file->is_cut)
		file->size += written.used;
	return err;
}

/* After a failure: leaves only the whole packets. Returns -1. */
int output_file_cut(struct output_file *file)
{
	file->has_failed = true;
	drop_tail(file);
	return -1;
}

/* Network file systems report some write errors only now. */
int output_file_close(struct output_file *file)
{
	int err = file->store ? check(file, store_close(file->store)) : 0;

	file->store = NULL;
	if (file->fd >= 0 && close(file->fd))
		err = output_fail(file->output, file->name, errno);
	if (file->index_fd >= 0 && close(file->index_fd))
		err = output_fail(file->output, file->name, errno);
	file->fd = -1;
	file->index_fd = -1;
	return err;
}
