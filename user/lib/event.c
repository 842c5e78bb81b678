// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A program's own events and marks. It must run the same with and without ktape, so
 * nothing here prints, changes errno or is a cancellation point.
 *
 * The program does not know of our descriptor, and may close it or reuse its number.
 * So that number is a high one, and only gets ioctls that other files refuse. After a
 * refusal, an event is declared again on a new descriptor. Until then its status byte
 * stays right, because the mapping keeps the old file and its slots.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ktape/event.h>

#include "lib/event.h"

#define HIGH_DESCRIPTOR 512

/* The status byte of an event that has no slot. */
static const char disabled;

/* Guards all of the following. Emitting reads descriptor, and a handle, without it. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int descriptor = -1;
static dev_t device_number;
static char *status_bytes;
static unsigned int nr_events;
static struct ktape_event_handle mark = { .status = &disabled };

/* What lock() changes in the thread that holds the mutex. */
static struct {
	sigset_t signals;
	int cancel_state;
	int error_number;
} saved;

/* With signals blocked, a handler that emits cannot wait for its own thread. */
static void lock(void)
{
	sigset_t all, old;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	pthread_mutex_lock(&mutex);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved.cancel_state);
	saved.signals = old;
	saved.error_number = errno;
}

static void unlock(void)
{
	const sigset_t old = saved.signals;

	errno = saved.error_number;
	pthread_setcancelstate(saved.cancel_state, NULL);
	pthread_mutex_unlock(&mutex);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
}

static bool is_connected(void)
{
	struct stat file;

	return descriptor >= 0 && !fstat(descriptor, &file) && S_ISCHR(file.st_mode) &&
	       file.st_rdev == device_number;
}

static int open_device(void)
{
	const int low = open(KTAPE_USER_DEVICE, O_RDWR | O_CLOEXEC);
	int fd;

	if (low < 0)
		return -errno;
	fd = fcntl(low, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
	if (fd < 0)
		fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (fd < 0)
		fd = -errno;
	close(low);
	return fd;
}

static int connect_device(void)
{
	struct stat file;
	char *bytes;
	int fd;

	if (is_connected())
		return 0;
	__atomic_store_n(&descriptor, -1, __ATOMIC_RELAXED);
	fd = open_device();
	if (fd < 0)
		return fd;
	bytes = fstat(fd, &file) ? MAP_FAILED :
				   mmap(NULL, KTAPE_USER_SLOTS, PROT_READ, MAP_SHARED, fd, 0);
	if (bytes == MAP_FAILED) {
		const int err = -errno;

		close(fd);
		return err;
	}
	device_number = file.st_rdev;
	status_bytes = bytes;
	__atomic_store_n(&descriptor, fd, __ATOMIC_RELAXED);
	return 0;
}

/* At exit, other threads may be about to read a status byte, so zeros take their place. */
static void disconnect_device(void)
{
	if (is_connected())
		close(descriptor);
	__atomic_store_n(&descriptor, -1, __ATOMIC_RELAXED);
	if (status_bytes)
		(void)mmap(status_bytes, KTAPE_USER_SLOTS, PROT_READ,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	status_bytes = NULL;
}

static void set_status(struct ktape_event_handle *event, const char *status)
{
	/* status:A pairs with status:B. Whoever sees the byte sees the slot and the descriptor. */
	__atomic_store_n(&event->status, status, __ATOMIC_RELEASE);
}

static int get_slot(const struct ktape_event_handle *event)
{
	const int err = connect_device();
	int slot;

	if (err)
		return err;
	if (event == &mark)
		return KTAPE_USER_MARK_SLOT;
	slot = ioctl(descriptor, KTAPE_IOC_USER_DECLARE, event->attr);
	return slot < 0 ? -errno : slot;
}

/* An event that cannot be declared is disabled. */
static int declare(struct ktape_event_handle *event)
{
	const int slot = get_slot(event);

	if (slot < 0) {
		set_status(event, &disabled);
		return slot;
	}
	__atomic_store_n(&event->slot, slot, __ATOMIC_RELAXED);
	set_status(event, status_bytes + slot);
	return 0;
}

static void add_user(struct ktape_event_handle *event)
{
	if (!event->users++)
		nr_events++;
}

int ktape_event_register(struct ktape_event_handle *event)
{
	int err;

	lock();
	add_user(event);
	/* Each file that includes the declaration comes here, and only the first need make it. */
	err = event->users > 1 && event->status != &disabled ? 0 : declare(event);
	unlock();
	return err;
}

void ktape_event_unregister(struct ktape_event_handle *event)
{
	lock();
	if (event->users && !--event->users) {
		set_status(event, &disabled);
		if (!--nr_events)
			disconnect_device();
	}
	unlock();
}

static int send_record(const struct ktape_event_handle *event, const void *record)
{
	struct ktape_user_event request = { .size = sizeof(request), .record = (uintptr_t)record };
	const int error_number = errno;
	int fd, err;

	/* status:B pairs with status:A. */
	if (!__atomic_load_n(__atomic_load_n(&event->status, __ATOMIC_ACQUIRE), __ATOMIC_RELAXED))
		return 0;
	request.slot = __atomic_load_n(&event->slot, __ATOMIC_RELAXED);
	fd = __atomic_load_n(&descriptor, __ATOMIC_RELAXED);
	err = ioctl(fd, KTAPE_IOC_USER_EMIT, &request) ? -errno : 0;
	errno = error_number;
	return err;
}

static int emit(struct ktape_event_handle *event, const void *record)
{
	int err = send_record(event, record);

	/* The device gives these two for an event that it has counted as lost. */
	if (!err || err == -EFAULT || err == -ENOMEM)
		return err;
	lock();
	if (event->users)
		err = declare(event);
	unlock();
	return err ?: send_record(event, record);
}

void ktape_event_emit(struct ktape_event_handle *event, const void *record)
{
	emit(event, record);
}

/* A program that never marks does not open the device for it. */
static int prepare_mark(void)
{
	int err;

	if (__atomic_load_n(&mark.status, __ATOMIC_RELAXED) != &disabled)
		return 0;
	lock();
	err = declare(&mark);
	if (!err && !mark.users)
		add_user(&mark);
	unlock();
	return err;
}

int ktape_mark(const char *text)
{
	return prepare_mark() ?: emit(&mark, &text);
}

int ktape_markf(const char *format, ...)
{
	const int error_number = errno;
	int err = prepare_mark();
	va_list args;
	char *text;

	if (err || !KTAPE__STATUS(&mark))
		return err;
	va_start(args, format);
	err = vasprintf(&text, format, args) < 0 ? -errno : 0;
	va_end(args);
	if (!err) {
		err = emit(&mark, &text);
		free(text);
	}
	errno = error_number;
	return err;
}

static int call_once(unsigned long command, const void *arg)
{
	const int error_number = errno;
	int err;

	/* status:B, as in send_record(). */
	if (!__atomic_load_n(__atomic_load_n(&mark.status, __ATOMIC_ACQUIRE), __ATOMIC_RELAXED))
		return 0;
	err = ioctl(__atomic_load_n(&descriptor, __ATOMIC_RELAXED), command, arg) ? -errno : 0;
	errno = error_number;
	return err;
}

/* Unlike a text mark, this can be in a hot loop, so a device that is missing is not tried again. */
int ktape_user_call(unsigned long command, const void *arg)
{
	static bool is_missing;
	bool is_lost;
	int err;

	if (__atomic_load_n(&is_missing, __ATOMIC_RELAXED))
		return 0;
	err = prepare_mark();
	if (err) {
		__atomic_store_n(&is_missing, err == -ENOENT || err == -EACCES, __ATOMIC_RELAXED);
		return err == -ENOENT ? 0 : err;
	}
	err = call_once(command, arg);
	if (err != -EBADF && err != -ENOTTY && err != -EINVAL)
		return err;
	lock();
	is_lost = !is_connected();
	if (is_lost)
		err = declare(&mark);
	unlock();
	return err || !is_lost ? err : call_once(command, arg);
}

/* A child shares the file and the mapping, and needs only a mutex that no lost thread holds. */
__attribute__((constructor(101))) static void load(void)
{
	pthread_atfork(lock, unlock, unlock);
}

__attribute__((destructor(101))) static void unload(void)
{
	ktape_event_unregister(&mark);
}
