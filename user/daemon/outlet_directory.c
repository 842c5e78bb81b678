// SPDX-License-Identifier: GPL-2.0-or-later
/* A trace in a directory, or a row of them as its chunks, with any snapshots beside them. */
#include <errno.h>
#include <ftw.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/message.h"
#include "daemon/outlet.h"
#include "daemon/resume.h"

#define OPEN_FOLDERS 8

struct track {
	struct output_file file;
	bool awaits_capture;
};

struct directory_note {
	uint32_t chunk; /* by the parcels' count */
	uint32_t nr_chunks;
	uint32_t nr_removed;
	uint32_t nr_snapshots;
	bool has_begun_last; /* of the snapshots */
};

struct directory {
	struct outlet outlet;
	const char *given;
	char *path; /* absolute, once it exists */
	int hold; /* on that, between chunks too; or -1 */
	char trace_path[PATH_MAX];
	struct output output;
	bool is_open;
	bool has_failed; /* to open a trace, so that nothing more is put */
	struct track *tracks;
	uint32_t nr_tracks;
	uint32_t nr_open; /* of them */
	bool is_resuming; /* the first trace that it opens is a killed daemon's */
	struct directory_note noted;
};

static struct directory *directory_of(struct outlet *outlet)
{
	return (struct directory *)outlet;
}

static bool has_format(const struct image *image, uint32_t format)
{
	for (uint32_t id = 0; id < image->info.nr_channels; id++) {
		if (image->channels[id].format == format)
			return true;
	}
	return false;
}

static void commit_note(const struct directory *self)
{
	struct ledger *ledger = self->outlet.manifest->ledger;

	ledger_put(ledger, LEDGER_DIRECTORY, 0, &self->noted, sizeof(self->noted));
	ledger_commit(ledger);
}

static int prepare(struct directory *self)
{
	if ((!self->is_resuming && output_check(self->given, false)) ||
	    output_make_directories(self->given))
		return -1;
	if (self->outlet.manifest->rotates)
		self->hold = output_hold(self->given);
	self->path = realpath(self->given, NULL);
	return self->path ? 0 : fail("cannot find '%s': %s", self->given, strerror(errno));
}

static int open_trace(struct directory *self)
{
	const struct manifest *manifest = self->outlet.manifest;

	self->noted.nr_chunks += manifest->rotates && !self->is_resuming;
	if (manifest->rotates)
		snprintf(self->trace_path, PATH_MAX, "%s/" CHUNK_NAME, self->path,
			 self->noted.nr_chunks);
	else
		snprintf(self->trace_path, PATH_MAX, "%s", self->path);
	self->is_open = true;
	if (output_open_image(&self->output, self->trace_path, &manifest->image, &manifest->storage,
			      manifest->ledger))
		return -1;
	self->output.carries_over = manifest->rotates;
	return self->is_resuming ? resume_output(&self->output) : 0;
}

static int open_files(struct directory *self)
{
	self->has_failed = !self->is_open && self->nr_tracks && open_trace(self);
	while (!self->has_failed && self->nr_open < self->nr_tracks) {
		struct output_file *file = &self->tracks[self->nr_open++].file;

		self->has_failed = self->is_resuming ? resume_file(file, &self->output) :
						       output_file_open(file, &self->output);
		resume_note_file(file);
	}
	self->is_resuming = false;
	if (!self->has_failed)
		commit_note(self);
	return -self->has_failed;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

/* A chunk that somebody has taken away is no failure. */
static void remove_old_chunks(struct directory *self)
{
	const uint32_t keep = self->outlet.manifest->keep;
	char path[PATH_MAX];

	while (keep && self->noted.nr_chunks - self->noted.nr_removed > keep) {
		snprintf(path, sizeof(path), "%s/" CHUNK_NAME, self->path,
			 ++self->noted.nr_removed);
		if (nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) && errno != ENOENT)
			say("cannot remove %s: %s", path, strerror(errno));
	}
}

static int close_trace(struct directory *self, bool goes_on)
{
	int err = 0;

	if (!self->is_open)
		return 0;
	for (struct track *track = self->tracks; track < self->tracks + self->nr_open; track++) {
		struct output_file *file = &track->file;

		track->awaits_capture |= !!file->capture;
		if (goes_on && file->ops && file->ops->pause)
			err |= file->ops->pause(file);
		else if (file->ops && file->ops->skip)
			err |= file->ops->skip(file);
		err |= output_file_close(file);
		file->index_size = 0;
	}
	err |= output_close(&self->output);
	self->is_open = false;
	self->nr_open = 0;
	remove_old_chunks(self);
	return err;
}

static int directory_describe(struct outlet *outlet)
{
	const struct manifest *manifest = outlet->manifest;
	struct directory *self = directory_of(outlet);
	struct track *tracks;

	if (self->has_failed || (!self->path && prepare(self)))
		return -1;
	if (self->nr_tracks == manifest->nr_streams)
		return 0;
	tracks = reallocarray(self->tracks, manifest->nr_streams, sizeof(*tracks));
	self->has_failed = !tracks;
	if (!tracks)
		return fail("out of memory");
	for (self->tracks = tracks; self->nr_tracks < manifest->nr_streams; self->nr_tracks++) {
		const struct manifest_stream *stream = &manifest->streams[self->nr_tracks];

		tracks[self->nr_tracks] = (struct track){
			.file = OUTPUT_FILE(&manifest->image.channels[stream->channel],
					    stream->number),
		};
		tracks[self->nr_tracks].file.place = self->nr_tracks;
	}
	return open_files(self);
}

static int put_packet(struct directory *self, struct track *track, const struct parcel *parcel)
{
	struct output_file *file = &track->file;
	const uint32_t format = file->channel->format;
	const uint64_t stored = self->output.stored_bytes, captures = self->output.nr_captures;
	int err = 0;

	/* The daemon before may have put it, without hearing so. */
	if (parcel->number < file->next)
		return file->has_failed ? -1 : 0;
	if (parcel->number > file->next) {
		err = file->ops->skip ? file->ops->skip(file) : 0;
		track->awaits_capture = format_is_xtrace(format);
	}
	track->awaits_capture &= !parcel->begins_capture;
	if (track->awaits_capture) {
		self->outlet.nr_left_out +=
			format == KTAPE_FORMAT_XTRACE ? parcel->packet.nr_events : 0;
		file->next = parcel->number + 1;
		return err;
	}
	file->is_cut |= parcel->is_cut;
	err |= output_file_put(file, &parcel->packet, parcel->data);
	file->next = parcel->number + 1;
	resume_commit_file(file);
	self->outlet.bytes += self->output.stored_bytes - stored;
	self->outlet.nr_captures += self->output.nr_captures - captures;
	return file->has_failed ? -1 : err;
}

static int directory_put(struct outlet *outlet, const struct parcel *parcel)
{
	struct directory *self = directory_of(outlet);
	int err = 0;

	if (!self->has_failed && parcel->chunk > self->noted.chunk && outlet->manifest->rotates) {
		self->noted.chunk = parcel->chunk;
		err = close_trace(self, true);
		open_files(self);
	}
	if (self->has_failed)
		return -1;
	return parcel->kind == PARCEL_PACKET ?
		       put_packet(self, &self->tracks[parcel->stream], parcel) | err :
		       err;
}

static int directory_commit(struct outlet *outlet)
{
	return 0;
}

/* ovni's tools read all that is below a directory, so that cannot hold snapshots and a trace. */
static int directory_save(struct outlet *outlet, struct image *image, enum snapshot_kind kind,
			  struct image_totals *totals)
{
	const struct storage *storage = &outlet->manifest->storage;
	struct directory *self = directory_of(outlet);
	const char *top = self->path ?: self->given;
	uint32_t number = self->noted.nr_snapshots;
	char path[PATH_MAX];

	if (kind != SNAPSHOT_TRIGGERED && !self->noted.has_begun_last &&
	    !(number && has_format(image, KTAPE_FORMAT_OVNI))) {
		self->noted.has_begun_last = kind == SNAPSHOT_LAST;
		commit_note(self);
		return image_save(image, top, storage, totals);
	}
	do {
		snprintf(path, sizeof(path), "%s/snapshot-%u", top, ++number);
	} while (!access(path, F_OK));
	if (image_save(image, path, storage, totals))
		return -1;
	self->noted.nr_snapshots = number;
	commit_note(self);
	if (kind == SNAPSHOT_TRIGGERED)
		say("a trigger took a snapshot, in %s", path);
	else
		say("what the buffers held at the end is in %s", path);
	return 0;
}

static int directory_close(struct outlet *outlet)
{
	struct directory *self = directory_of(outlet);
	const int err = close_trace(self, false);

	for (uint32_t i = 0; i < self->nr_tracks; i++)
		free(self->tracks[i].file.mender);
	free(self->tracks);
	if (self->hold >= 0)
		close(self->hold);
	free(self->path);
	free(self);
	return err;
}

struct outlet *outlet_create_directory(const char *path, const struct manifest *manifest)
{
	static const struct outlet_ops ops = {
		.describe = directory_describe,
		.put = directory_put,
		.commit = directory_commit,
		.save = directory_save,
		.close = directory_close,
	};
	struct directory *self = malloc(sizeof(*self));

	if (!self) {
		say("out of memory");
		return NULL;
	}
	*self = (struct directory){ .outlet = { &ops, manifest }, .given = path, .hold = -1 };
	self->is_resuming = ledger_is_resumed(manifest->ledger);
	ledger_get(manifest->ledger, LEDGER_DIRECTORY, 0, &self->noted, sizeof(self->noted));
	return &self->outlet;
}
