// SPDX-License-Identifier: GPL-2.0-or-later
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/capture.h"
#include "daemon/image.h"
#include "daemon/message.h"
#include "daemon/output.h"

/* A trace shows what every user did. */
#define DIR_MODE 0700
#define FILE_MODE 0600

static const struct output_ops *const ops_by_format[] = {
	[KTAPE_FORMAT_CTF] = &ctf_output_ops,
	[KTAPE_FORMAT_XTRACE] = &xtrace_output_ops,
	[KTAPE_FORMAT_XTRACE_SNAPSHOT] = &xtrace_side_output_ops,
	[KTAPE_FORMAT_XTRACE_TASKS] = &xtrace_side_output_ops,
};

int output_fail(const struct output *output, const char *name, int error)
{
	const bool is_full = error == ENOSPC || error == EDQUOT || error == EFBIG;

	return fail("cannot write %s/%s: %s%s", output->path, name, strerror(error),
		    is_full ? "; make room, or set --max-size" : "");
}

/* Returns a new, empty file. */
int output_create(const struct output *output, const char *name)
{
	const int fd =
		openat(output->dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);

	return fd < 0 ? output_fail(output, name, errno) : fd;
}

int output_mkdir(const struct output *output, const char *name)
{
	if (mkdirat(output->dir, name, DIR_MODE) && errno != EEXIST)
		return output_fail(output, name, errno);
	return 0;
}

/* Appends all of it at @offset, or cuts the file back to there. */
int output_write(const struct output *output, const char *name, int fd, const void *data,
		 size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		const ssize_t written =
			pwrite(fd, data + done, size - done, (off_t)(offset + done));

		if (written < 0) {
			output_fail(output, name, errno);
			return ftruncate(fd, (off_t)offset) ? output_fail(output, name, errno) : -1;
		}
		done += written;
	}
	return 0;
}

/* Readers see the old file or the new one, never a part. @folder is empty or ends in '/'. */
int output_replace(const struct output *output, const char *folder, const char *name,
		   const void *data, size_t size)
{
	char hidden[PATH_MAX], final[PATH_MAX];
	int fd, err;

	snprintf(hidden, sizeof(hidden), "%s.%s.new", folder, name);
	snprintf(final, sizeof(final), "%s%s", folder, name);
	unlinkat(output->dir, hidden, 0);
	fd = output_create(output, hidden);
	if (fd < 0)
		return -1;
	err = output_write(output, final, fd, data, size, 0);
	if (close(fd) && !err)
		err = output_fail(output, final, errno);
	if (!err && renameat(output->dir, hidden, output->dir, final))
		err = output_fail(output, final, errno);
	if (err)
		unlinkat(output->dir, hidden, 0);
	return err;
}

static bool is_file(DIR *dir, const char *name)
{
	struct stat st;

	return !fstatat(dirfd(dir), name, &st, 0) && S_ISREG(st.st_mode);
}

/* Refuses a directory where a new trace would spoil something, or be spoilt. Changes nothing. */
int output_check(const char *path, bool is_ctf_only)
{
	char stranger[NAME_MAX + 1] = "";
	const struct dirent *entry;
	DIR *dir = opendir(path);
	bool has_trace;

	if (!dir && errno == ENOENT)
		return 0;
	if (!dir)
		return fail("cannot record into '%s': %s; give -o a new directory", path,
			    strerror(errno));

	has_trace = is_file(dir, "metadata") || is_file(dir, "ctf/metadata");
	while (!has_trace && (entry = readdir(dir))) {
		has_trace = !strncmp(entry->d_name, "xtrace.", strlen("xtrace.")) &&
			    strstr(entry->d_name, ".bin");
		if (entry->d_name[0] != '.' && is_file(dir, entry->d_name))
			snprintf(stranger, sizeof(stranger), "%s", entry->d_name);
	}
	closedir(dir);

	if (has_trace)
		return fail("'%s' already holds a trace; remove it, or give -o another directory",
			    path);
	if (is_ctf_only && stranger[0])
		return fail(
			"'%s' holds '%s', which CTF readers would take for a stream; give -o a new or empty directory",
			path, stranger);
	return 0;
}

int output_make_directories(const char *path)
{
	char parent[PATH_MAX];

	for (const char *end = path + strspn(path, "/"); (end = strchr(end, '/'));) {
		snprintf(parent, sizeof(parent), "%.*s", (int)(end - path), path);
		end += strspn(end, "/");
		if (*end)
			mkdir(parent, ACCESSPERMS);
	}
	if (mkdir(path, DIR_MODE) && errno != EEXIST)
		return fail("cannot create '%s': %s; give -o another directory", path,
			    strerror(errno));
	return 0;
}

/* A stream takes up to five descriptors, and a file size limit should be an error like any other. */
void output_prepare_process(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
}

static int open_directory(struct output *output, bool is_ctf_only)
{
	const char *path = output->path;

	output->ctf_prefix = is_ctf_only ? "" : "ctf/";
	if (output_check(path, is_ctf_only) || output_make_directories(path))
		return -1;
	output->dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return output->dir < 0 ? fail("cannot open '%s': %s", path, strerror(errno)) : 0;
}

int output_open(struct output *output, const char *path, int session)
{
	struct ktape_channel_info channel;
	bool is_ctf_only = true;
	int err;

	*output = (struct output){ .path = path, .dir = -1, .session = session };
	err = ktape_session_get_info(session, &output->info);
	if (err)
		return fail("cannot query the session: %s", strerror(-err));
	for (uint32_t id = 0; !ktape_channel_get_info(session, id, &channel); id++)
		is_ctf_only &= channel.format == KTAPE_FORMAT_CTF;
	return open_directory(output, is_ctf_only);
}

int output_open_image(struct output *output, const char *path, const struct image *image)
{
	bool is_ctf_only = true;

	*output = (struct output){
		.path = path, .dir = -1, .session = -1, .image = image, .info = image->info
	};
	for (uint32_t id = 0; id < image->info.nr_channels; id++)
		is_ctf_only &= image->channels[id].format == KTAPE_FORMAT_CTF;
	return open_directory(output, is_ctf_only);
}

int output_close(struct output *output)
{
	const int err = capture_finish_all(output);

	if (output->dir >= 0)
		close(output->dir);
	return err;
}

/* @file has its channel and CPU, and descriptors of -1. */
int output_file_open(struct output_file *file, struct output *output)
{
	const struct ktape_channel_info *channel = file->channel;

	file->output = output;
	if (channel->format >= sizeof(ops_by_format) / sizeof(ops_by_format[0]))
		return fail("channel '%s' has a format that is newer than this program; upgrade it",
			    channel->name);
	file->ops = ops_by_format[channel->format];
	return file->ops->open(file);
}

/* After a failure: leaves only the whole packets. Returns -1. */
int output_file_cut(const struct output_file *file)
{
	if (file->fd >= 0 && ftruncate(file->fd, (off_t)file->size))
		output_fail(file->output, file->name, errno);
	return -1;
}

/* Network file systems report some write errors only now. */
int output_file_close(struct output_file *file)
{
	int err = 0;

	if (file->fd >= 0 && close(file->fd))
		err = output_fail(file->output, file->name, errno);
	if (file->index_fd >= 0 && close(file->index_fd))
		err = output_fail(file->output, file->name, errno);
	file->fd = -1;
	file->index_fd = -1;
	return err;
}
