// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/message.h"
#include "daemon/handover.h"
#include "daemon/streams.h"

#define PLAN "plan"
#define LOOP "loop"
#define OUTLET "outlet"
#define DRAFT ".new"

#define RETRY_MS 10
#define LOCK_PATIENCE_MS 200
#define READER_PATIENCE_MS 5000

void handover_name_folder(char path[PATH_MAX], const char *root, int session)
{
	int length = snprintf(path, PATH_MAX, "%s/", root);
	struct ktape_session_info info;

	ktape_session_get_info(session, &info);
	for (size_t i = 0; i < sizeof(info.uuid); i++)
		length += snprintf(path + length, PATH_MAX - length, "%02x", info.uuid[i]);
}

static int open_folder(const char *path)
{
	return open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void remove_folder(const char *path, int dir)
{
	static const char *const names[] = { PLAN,	 LOOP,	     OUTLET,
					     PLAN DRAFT, LOOP DRAFT, OUTLET DRAFT };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		unlinkat(dir, names[i], 0);
	rmdir(path);
}

/* A command that looks for a daemon has the lock for a moment. */
static bool lock_folder(int dir)
{
	for (int waited_ms = 0; flock(dir, LOCK_EX | LOCK_NB); waited_ms += RETRY_MS) {
		if (waited_ms >= LOCK_PATIENCE_MS)
			return false;
		usleep(RETRY_MS * 1000);
	}
	return true;
}

/* The kernel closes the streams of a killed daemon some time after its other files. */
static bool await_no_reader(int session)
{
	struct ktape_session_info info;

	for (int waited_ms = 0; !ktape_session_get_info(session, &info) && info.reader;
	     waited_ms += RETRY_MS) {
		if (waited_ms >= READER_PATIENCE_MS)
			return false;
		usleep(RETRY_MS * 1000);
	}
	return true;
}

static void close_ledgers(struct handover *self)
{
	ledger_close(self->loop);
	ledger_close(self->outlet);
	self->loop = NULL;
	self->outlet = NULL;
}

static void warn(const struct handover *self)
{
	say("cannot write in %s: %s; if this daemon is killed, none can take over", self->path,
	    strerror(errno));
}

/* A pipe dies with its writer, so "-o -" gets no ledgers. */
int handover_begin(struct handover *self, const char *root, int session,
		   const struct delivery *delivery)
{
	*self = (struct handover){};
	handover_name_folder(self->path, root, session);
	mkdir(root, OUTPUT_DIR_MODE);
	self->dir = mkdir(self->path, OUTPUT_DIR_MODE) && errno != EEXIST ? -1 :
									    open_folder(self->path);
	if (self->dir >= 0) {
		if (!lock_folder(self->dir) ||
		    (!faccessat(self->dir, PLAN, F_OK, 0) && !await_no_reader(session)))
			return fail(HAS_A_READER);
		if (delivery->address.kind == ADDRESS_STDIO)
			return 0;
		self->loop = ledger_create(self->dir, LOOP);
		self->outlet = self->loop ? ledger_create(self->dir, OUTLET) : NULL;
	}
	if (!self->outlet) {
		warn(self);
		close_ledgers(self);
	}
	return 0;
}

static void make_plan(struct handover_plan *plan, const char *name, const struct delivery *delivery)
{
	const bool is_file =
		delivery->address.kind == ADDRESS_PATH || delivery->address.kind == ADDRESS_SERIAL;

	*plan = (struct handover_plan){ .version_major = KTAPE_VERSION_MAJOR,
					.version_minor = KTAPE_VERSION_MINOR };
	plan->is_local = delivery->output && !delivery_is_remote(delivery);
	snprintf(plan->name, sizeof(plan->name), "%s", name);
	if (delivery->output && (!is_file || !realpath(delivery->output, plan->output)))
		snprintf(plan->output, sizeof(plan->output), "%s", delivery->output);
	for (int i = 0; i < NR_DELIVERY_OPTIONS; i++) {
		plan->options[i].is_given = delivery->given[i];
		snprintf(plan->options[i].value, sizeof(plan->options[i].value), "%s",
			 delivery->given[i] ?: "");
	}
}

static int write_plan(int dir, const struct handover_plan *plan)
{
	const int fd =
		openat(dir, PLAN DRAFT, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, OUTPUT_FILE_MODE);
	bool is_written;

	if (fd < 0)
		return -1;
	is_written = write(fd, plan, sizeof(*plan)) == sizeof(*plan);
	close(fd);
	return is_written ? renameat(dir, PLAN DRAFT, dir, PLAN) : -1;
}

void handover_publish(struct handover *self, const char *name, const struct delivery *delivery,
		      bool is_flight)
{
	if (!self->loop) {
		handover_close(self, true);
		return;
	}
	unlinkat(self->dir, PLAN, 0);
	make_plan(&self->plan, name, delivery);
	self->plan.is_flight = is_flight;
	if (ledger_install(self->loop) || ledger_install(self->outlet) ||
	    write_plan(self->dir, &self->plan))
		warn(self);
}

static int follow_plan(const struct handover_plan *plan, struct delivery *delivery)
{
	if (plan->version_major != KTAPE_VERSION_MAJOR ||
	    plan->version_minor != KTAPE_VERSION_MINOR)
		return fail(
			"the killed daemon was of ktape %u.%u, whose notes this one cannot read",
			plan->version_major, plan->version_minor);
	if (plan->output[0] && delivery_set(delivery, 'o', plan->output))
		return -1;
	for (int i = 0; i < NR_DELIVERY_OPTIONS; i++) {
		const char *value = plan->options[i].value;

		if (plan->options[i].is_given &&
		    delivery_set(delivery, OPTION_COMPRESS + i, *value ? value : NULL))
			return -1;
	}
	return delivery_check(delivery, plan->is_flight);
}

int handover_resume(struct handover *self, const char *root, int session, struct delivery *delivery)
{
	int plan;

	*self = (struct handover){};
	handover_name_folder(self->path, root, session);
	self->dir = open_folder(self->path);
	plan = self->dir >= 0 && lock_folder(self->dir) ?
		       handover_read_plan(self->path, &self->plan) :
		       -1;
	if (plan < 0)
		return HANDOVER_NOT_NEEDED;
	close(plan);
	if (follow_plan(&self->plan, delivery))
		return -1;
	if (!await_no_reader(session))
		return fail(HAS_A_READER);
	self->loop = ledger_resume(self->dir, LOOP);
	self->outlet = self->loop ? ledger_resume(self->dir, OUTLET) : NULL;
	return self->outlet ? 0 :
			      fail("cannot read the killed daemon's notes in %s: %s", self->path,
				   strerror(errno));
}

void handover_close(struct handover *self, bool is_finished)
{
	close_ledgers(self);
	if (self->dir < 0)
		return;
	if (is_finished || faccessat(self->dir, PLAN, F_OK, 0))
		remove_folder(self->path, self->dir);
	close(self->dir);
	self->dir = -1;
}

int handover_read_plan(const char *path, struct handover_plan *plan)
{
	char name[PATH_MAX + sizeof("/" PLAN)];
	int fd;

	snprintf(name, sizeof(name), "%s/" PLAN, path);
	fd = open(name, O_RDONLY | O_CLOEXEC);
	*plan = (struct handover_plan){};
	if (fd < 0 || (!flock(fd, LOCK_SH) && read(fd, plan, sizeof(*plan)) > 0))
		return fd;
	close(fd);
	return -1;
}

bool handover_has_daemon(const char *path)
{
	const int dir = open_folder(path);
	const bool is_locked = dir >= 0 && flock(dir, LOCK_SH | LOCK_NB);

	if (dir >= 0)
		close(dir);
	return is_locked;
}

void handover_sweep(const char *path)
{
	const int dir = open_folder(path);
	int plan;

	if (dir < 0)
		return;
	plan = openat(dir, PLAN, O_RDONLY | O_CLOEXEC);
	if (!flock(dir, LOCK_EX | LOCK_NB) && (plan < 0 || !flock(plan, LOCK_EX | LOCK_NB)))
		remove_folder(path, dir);
	if (plan >= 0)
		close(plan);
	close(dir);
}
