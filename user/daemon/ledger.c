// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A commit appends its records and then a seal, so a file that ends in anything else ends in a
 * commit that never happened. When the file has grown enough, its live records go to a new one.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "daemon/ledger.h"

#define SEAL 0 /* as a kind */
#define SLACK (256U << 10)

struct record {
	uint32_t kind;
	uint32_t size; /* of the data that follows, before its padding */
	uint64_t id;
};

/* A file's live records, in the order of their kinds and ids. */
struct contents {
	uint8_t *bytes;
	const struct record **records;
	size_t count;
};

struct ledger {
	int dir;
	const char *name;
	char draft[NAME_MAX]; /* the file's name until it is installed */
	int fd; /* -1 after a failure */
	bool is_installed;
	uint64_t size;
	uint64_t limit;
	uint8_t *pending;
	size_t pending_size;
	size_t capacity;
	int error; /* of a put */
	struct contents inherited;
};

static size_t record_size(const struct record *record)
{
	return sizeof(*record) + roundup((size_t)record->size, sizeof(record->id));
}

static int compare_keys(const struct record *a, const struct record *b)
{
	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	return (a->id > b->id) - (a->id < b->id);
}

static int compare_records(const void *first, const void *second)
{
	const struct record *const *a = first, *const *b = second;

	return compare_keys(*a, *b) ?: (*a > *b) - (*a < *b);
}

static void index_records(struct contents *contents, size_t size)
{
	const struct record **records = contents->records;
	size_t nr_read = 0, nr_sealed = 0;

	for (size_t at = 0; at + sizeof(struct record) <= size;) {
		const struct record *record = (const void *)(contents->bytes + at);

		if (record->kind == SEAL)
			nr_sealed = nr_read;
		else
			records[nr_read++] = record;
		at += record_size(record);
	}
	qsort(records, nr_sealed, sizeof(struct record *), compare_records);
	for (size_t i = 0; i < nr_sealed; i++) {
		if (records[i]->size &&
		    (i + 1 == nr_sealed || compare_keys(records[i], records[i + 1])))
			records[contents->count++] = records[i];
	}
}

/* The caller frees @contents, even after a failure. */
static int load(struct contents *contents, int fd)
{
	struct stat status;
	ssize_t size;

	if (fstat(fd, &status))
		return -1;
	contents->bytes = malloc(status.st_size + 1);
	contents->records =
		calloc(status.st_size / sizeof(struct record) + 1, sizeof(struct record *));
	if (!contents->bytes || !contents->records)
		return -1;
	size = pread(fd, contents->bytes, status.st_size, 0);
	if (size >= 0)
		index_records(contents, size);
	return size < 0 ? -1 : 0;
}

static void free_contents(const struct contents *contents)
{
	free(contents->bytes);
	free(contents->records);
}

void ledger_put(struct ledger *self, enum ledger_kind kind, uint64_t id, const void *data,
		size_t size)
{
	const struct record record = { kind, size, id };
	uint8_t *to;

	if (!self || self->fd < 0)
		return;
	if (self->pending_size + record_size(&record) > self->capacity) {
		const size_t capacity = 2 * (self->pending_size + record_size(&record));

		to = realloc(self->pending, capacity);
		if (!to) {
			self->error = ENOMEM;
			return;
		}
		self->pending = to;
		self->capacity = capacity;
	}
	to = memset(self->pending + self->pending_size, 0, record_size(&record));
	memcpy(to, &record, sizeof(record));
	if (size)
		memcpy(to + sizeof(record), data, size);
	self->pending_size += record_size(&record);
}

static int seal(struct ledger *self)
{
	ledger_put(self, SEAL, 0, NULL, 0);
	errno = self->error;
	if (self->error)
		return -1;
	for (size_t done = 0; done < self->pending_size;) {
		const ssize_t written =
			write(self->fd, self->pending + done, self->pending_size - done);

		if (written < 0)
			return -1;
		done += written;
	}
	self->size += self->pending_size;
	self->pending_size = 0;
	return 0;
}

static int begin_draft(struct ledger *self)
{
	if (self->fd >= 0)
		close(self->fd);
	self->is_installed = false;
	self->size = 0;
	self->fd = openat(self->dir, self->draft, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	return MIN(self->fd, 0);
}

int ledger_install(struct ledger *self)
{
	if (renameat(self->dir, self->draft, self->dir, self->name))
		return -1;
	self->is_installed = true;
	self->limit = 2 * self->size + SLACK;
	return 0;
}

static int rewrite(struct ledger *self, const struct contents *contents)
{
	if (begin_draft(self))
		return -1;
	for (size_t i = 0; i < contents->count; i++) {
		const struct record *record = contents->records[i];

		ledger_put(self, record->kind, record->id, record + 1, record->size);
	}
	return seal(self) ?: ledger_install(self);
}

static int compact(struct ledger *self)
{
	struct contents contents = {};
	const int err = load(&contents, self->fd) ?: rewrite(self, &contents);

	free_contents(&contents);
	return err;
}

/* A ledger that is out of date would have the next daemon cut packets off, so it must go. */
void ledger_commit(struct ledger *self)
{
	if (!self || self->fd < 0)
		return;
	if (!seal(self) && (!self->is_installed || self->size < self->limit || !compact(self)))
		return;
	say("cannot keep notes for another daemon: %s; if this one is killed, none can take over",
	    strerror(errno));
	unlinkat(self->dir, self->name, 0);
	unlinkat(self->dir, self->draft, 0);
	if (self->fd >= 0)
		close(self->fd);
	self->fd = -1;
}

static struct ledger *allocate(int dir, const char *name)
{
	struct ledger *self = malloc(sizeof(*self));

	if (!self)
		return NULL;
	*self = (struct ledger){ .dir = dir, .name = name, .fd = -1 };
	snprintf(self->draft, sizeof(self->draft), "%s.new", name);
	return self;
}

static struct ledger *abandon(struct ledger *self)
{
	const int error = errno;

	ledger_close(self);
	errno = error;
	return NULL;
}

struct ledger *ledger_create(int dir, const char *name)
{
	struct ledger *self = allocate(dir, name);

	return self && begin_draft(self) ? abandon(self) : self;
}

struct ledger *ledger_resume(int dir, const char *name)
{
	struct ledger *self = allocate(dir, name);

	if (!self)
		return NULL;
	self->fd = openat(dir, name, O_RDONLY | O_CLOEXEC);
	if (self->fd < 0 || load(&self->inherited, self->fd) || rewrite(self, &self->inherited))
		return abandon(self);
	return self;
}

void ledger_close(struct ledger *self)
{
	if (!self)
		return;
	unlinkat(self->dir, self->draft, 0);
	if (self->fd >= 0)
		close(self->fd);
	free_contents(&self->inherited);
	free(self->pending);
	free(self);
}

bool ledger_is_resumed(const struct ledger *self)
{
	return self && self->inherited.records;
}

/* The first of @kind whose id is at least @id, or NULL. */
static const struct record *search(const struct ledger *self, enum ledger_kind kind, uint64_t id)
{
	const struct record key = { .kind = kind, .id = id };
	const size_t count = self ? self->inherited.count : 0;
	size_t low = 0, high = count;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (compare_keys(self->inherited.records[middle], &key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == count || self->inherited.records[low]->kind != kind)
		return NULL;
	return self->inherited.records[low];
}

bool ledger_get(const struct ledger *self, enum ledger_kind kind, uint64_t id, void *data,
		size_t size)
{
	const struct record *record = search(self, kind, id);

	if (!record || record->id != id)
		return false;
	memcpy(data, record + 1, MIN(size, record->size));
	return true;
}

bool ledger_find(const struct ledger *self, enum ledger_kind kind, uint64_t *id)
{
	const struct record *record = search(self, kind, *id);

	if (record)
		*id = record->id;
	return record;
}
