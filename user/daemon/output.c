// SPDX-License-Identifier: GPL-2.0-or-later
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "base/units.h"
#include "daemon/capture.h"
#include "daemon/image.h"
#include "daemon/roster.h"

/* The largest pool's. */
#define ENOUGH_DESCRIPTORS (16 * KTAPE_MAX_THREADS)

int output_fail(const struct output *output, const char *name, int error)
{
	const bool is_full = error == ENOSPC || error == EDQUOT || error == EFBIG;

	return fail("cannot write %s/%s: %s%s", output->path, name, strerror(error),
		    !is_full	  ? "" :
		    output->image ? "; make room" :
				    "; make room, or set --max-size");
}

/* Returns a new, empty file. A daemon that was killed may have begun it. */
int output_create(const struct output *output, const char *name)
{
	int fd;

	if (ledger_is_resumed(output->ledger))
		unlinkat(output->dir, name, 0);
	fd = openat(output->dir, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, OUTPUT_FILE_MODE);
	return fd < 0 ? output_fail(output, name, errno) : fd;
}

int output_reopen(const struct output *output, const char *name)
{
	const int fd = openat(output->dir, name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);

	return fd < 0 ? output_fail(output, name, errno) : fd;
}

int output_mkdir(const struct output *output, const char *name)
{
	if (mkdirat(output->dir, name, OUTPUT_DIR_MODE) && errno != EEXIST)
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

int output_remove(const struct output *output, const char *name)
{
	return unlinkat(output->dir, name, 0) && errno != ENOENT ?
		       output_fail(output, name, errno) :
		       0;
}

FILE *output_text_begin(struct output_text *text)
{
	*text = (struct output_text){};
	text->stream = open_memstream(&text->data, &text->size);
	if (!text->stream)
		say("out of memory");
	return text->stream;
}

/* As output_replace(). */
int output_text_save(struct output_text *text, const struct output *output, const char *folder,
		     const char *name)
{
	const int err = fclose(text->stream) ?
				fail("out of memory") :
				output_replace(output, folder, name, text->data, text->size);

	free(text->data);
	return err;
}

/* The wall clock at the session's @time. A dump's clock may say anything. */
int64_t output_wall_ns(const struct output *output, uint64_t time)
{
	const __int128_t ns = (__int128_t)time * NSEC_PER_SEC / MAX(output->info.clock_hz, 1);

	return MIN(ns + output->info.realtime_offset_ns, INT64_MAX);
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

	has_trace = is_file(dir, "metadata") || is_file(dir, "ctf/metadata") ||
		    is_file(dir, XRAY_SUMMARY);
	while (!has_trace && (entry = readdir(dir))) {
		has_trace = !fnmatch("xtrace.*.bin*", entry->d_name, 0) ||
			    !fnmatch(CHUNK_PREFIX "[0-9][0-9][0-9][0-9][0-9]*", entry->d_name, 0);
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
	if (mkdir(path, OUTPUT_DIR_MODE) && errno != EEXIST)
		return fail("cannot create '%s': %s; give -o another directory", path,
			    strerror(errno));
	return 0;
}

/* A stream takes up to seven descriptors, and a file size limit should be an error like any other. */
void output_prepare_process(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		const rlim_t wish = MAX(limit.rlim_max, ENOUGH_DESCRIPTORS);

		limit.rlim_cur = limit.rlim_max;
		if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){ wish, wish }))
			setrlimit(RLIMIT_NOFILE, &limit);
	}
	signal(SIGXFSZ, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
}

/* Opens the directory. ktape dump --follow goes on until that is closed. */
int output_hold(const char *path)
{
	const int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (dir < 0)
		return fail("cannot open '%s': %s", path, strerror(errno));
	fcntl(dir, F_OFD_SETLK, &(struct flock){ .l_type = F_RDLCK });
	return dir;
}

static int open_directory(struct output *output, const struct ktape_channel_info *channels)
{
	const struct ktape_channel_info *lanes = NULL;
	const char *path = output->path;
	bool is_ctf_only = true;

	for (uint32_t id = 0; id < output->info.nr_channels; id++) {
		is_ctf_only &= channels[id].format == KTAPE_FORMAT_CTF;
		lanes = ktape_format_has_lanes(channels[id].format) ? &channels[id] : lanes;
	}
	output->ctf_prefix = is_ctf_only ? "" : "ctf/";
	if ((!ledger_is_resumed(output->ledger) && output_check(path, is_ctf_only)) ||
	    output_make_directories(path))
		return -1;
	output->dir = output_hold(path);
	if (output->dir < 0)
		return -1;
	return lanes ? roster_create(output, lanes) : 0;
}

int output_open(struct output *output, const char *path, int session, struct ledger *ledger)
{
	struct ktape_channel_info channels[KTAPE_MAX_CHANNELS];
	int err;

	*output = (struct output){ .path = path, .dir = -1, .session = session, .ledger = ledger };
	err = ktape_session_get_info(session, &output->info);
	for (uint32_t id = 0; !err && id < output->info.nr_channels; id++)
		err = ktape_channel_get_info(session, id, &channels[id]);
	if (err)
		return fail("cannot query the session: %s", strerror(-err));
	return open_directory(output, channels);
}

int output_open_image(struct output *output, const char *path, const struct image *image,
		      const struct storage *storage, struct ledger *ledger)
{
	*output = (struct output){
		.path = path,
		.dir = -1,
		.session = -1,
		.image = image,
		.info = image->info,
		.storage = *storage,
		.ledger = ledger,
	};
	return open_directory(output, image->channels);
}

int output_close(struct output *output)
{
	const int err =
		capture_finish_all(output) | (output->roster ? roster_close(output->roster) : 0);

	if (output->dir >= 0)
		close(output->dir);
	return err;
}
