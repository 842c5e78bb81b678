// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/message.h"
#include "daemon/courier.h"
#include "daemon/snapshot.h"

#define for_each_errand(errand, list) \
	for (struct errand *errand = (list); errand; errand = errand->next)

struct queue {
	struct errand *first;
	struct errand **end;
};

struct courier {
	int session;
	struct manifest *manifest;
	struct outlet *outlet;
	bool has_failed; /* to describe a stream, so that parcels would have no place */
	bool has_thread;
	pthread_t thread;
	int bell;

	pthread_mutex_t lock; /* for the rest */
	pthread_cond_t has_work;
	struct queue waiting;
	struct queue done;
	bool should_end;
};

static void queue_add(struct queue *queue, struct errand *list)
{
	for (*queue->end = list; *queue->end;)
		queue->end = &(*queue->end)->next;
}

static struct errand *queue_take(struct queue *queue)
{
	struct errand *list = queue->first;

	*queue = (struct queue){ NULL, &queue->first };
	return list;
}

static int describe(struct courier *self)
{
	struct image *image = &self->manifest->image;

	if (image_query(image, self->session) ||
	    image_query_texts(image, self->session, UINT32_MAX))
		return -1;
	return self->outlet->ops->describe(self->outlet);
}

/* Returns true if there were any. */
static bool add_streams(struct courier *self, struct errand *list)
{
	bool has_any = false;

	for_each_errand(errand, list) {
		struct manifest_stream *stream;

		if (errand->kind != ERRAND_STREAM)
			continue;
		stream = manifest_add_stream(self->manifest, errand->stream.channel,
					     errand->stream.number);
		if (stream)
			*stream = errand->stream;
		self->has_failed |= !stream;
		has_any = true;
	}
	return has_any;
}

/* Returns true if there are any. */
static bool count_parcels(struct courier *self, struct errand *list)
{
	uint32_t metadata_length = 0;
	bool has_any = false;

	for_each_errand(errand, list) {
		const struct parcel *parcel = &errand->parcel;

		if (errand->kind != ERRAND_PARCEL)
			continue;
		has_any = true;
		metadata_length = MAX(metadata_length, parcel->packet.metadata_length);
		if (parcel->kind == PARCEL_TURN)
			self->has_failed |= image_query(&self->manifest->image, self->session);
		if (parcel->kind != PARCEL_PACKET)
			continue;
		self->manifest->streams[parcel->stream].nr_packets++;
		self->manifest->streams[parcel->stream].nr_events +=
			parcel->is_cut ? 0 : parcel->packet.nr_events;
	}
	if (has_any && image_query_texts(&self->manifest->image, self->session, metadata_length))
		self->has_failed = true;
	return has_any;
}

static int put_parcels(struct outlet *outlet, struct errand *list)
{
	int ret;

	do {
		for_each_errand(errand, list) {
			if (errand->kind == ERRAND_PARCEL)
				errand->result = outlet->ops->put(outlet, &errand->parcel);
		}
		ret = outlet->ops->commit(outlet);
	} while (ret == OUTLET_AGAIN);
	return ret;
}

/* The parcels of all the streams that are ready share one round trip. */
static void run_errands(struct courier *self, struct errand *list)
{
	struct outlet *outlet = self->outlet;
	int err = 0;

	if (add_streams(self, list) && !self->has_failed)
		self->has_failed = describe(self);
	if (!self->has_failed && count_parcels(self, list) && !self->has_failed)
		err = put_parcels(outlet, list);
	for_each_errand(errand, list) {
		if (errand->kind == ERRAND_SNAPSHOT) {
			errand->result = snapshot_save_kind(self->session, outlet, errand->snapshot,
							    &errand->totals);
			continue;
		}
		errand->result |= err | -self->has_failed;
		errand->totals.bytes = outlet->bytes;
		errand->totals.nr_captures = outlet->nr_captures;
	}
}

static void hand_back(struct courier *self, struct errand *list)
{
	pthread_mutex_lock(&self->lock);
	queue_add(&self->done, list);
	pthread_mutex_unlock(&self->lock);
	eventfd_write(self->bell, 1);
}

static void *work(void *arg)
{
	struct courier *self = arg;

	for (;;) {
		struct errand *list;

		pthread_mutex_lock(&self->lock);
		while (!self->waiting.first && !self->should_end)
			pthread_cond_wait(&self->has_work, &self->lock);
		list = queue_take(&self->waiting);
		pthread_mutex_unlock(&self->lock);
		if (!list)
			return NULL;
		run_errands(self, list);
		hand_back(self, list);
	}
}

int courier_start(struct courier *self)
{
	struct errand *list = queue_take(&self->waiting);
	int error;

	add_streams(self, list);
	if (self->has_failed || describe(self)) {
		self->has_failed = true;
		return -1;
	}
	hand_back(self, list);
	self->outlet->urgency = URGENCY_NONE;
	error = pthread_create(&self->thread, NULL, work, self);
	self->has_thread = !error;
	return error ? fail("cannot start a thread: %s", strerror(error)) : 0;
}

void courier_send(struct courier *self, struct errand *errand)
{
	errand->next = NULL;
	errand->result = 0;
	errand->totals = (struct image_totals){};
	pthread_mutex_lock(&self->lock);
	queue_add(&self->waiting, errand);
	pthread_mutex_unlock(&self->lock);
	pthread_cond_signal(&self->has_work);
}

int courier_fd(const struct courier *self)
{
	return self->bell;
}

struct errand *courier_collect(struct courier *self)
{
	struct errand *list;
	eventfd_t count;

	eventfd_read(self->bell, &count);
	pthread_mutex_lock(&self->lock);
	list = queue_take(&self->done);
	pthread_mutex_unlock(&self->lock);
	return list;
}

void courier_hurry(struct courier *self, enum urgency urgency)
{
	if ((int)urgency > self->outlet->urgency)
		self->outlet->urgency = urgency;
}

/* The summaries have the session's last counts. */
int courier_close(struct courier *self)
{
	struct image *image = &self->manifest->image;
	int err = 0;

	if (self->outlet)
		courier_hurry(self, URGENCY_SOME);
	if (self->has_thread) {
		pthread_mutex_lock(&self->lock);
		self->should_end = true;
		pthread_mutex_unlock(&self->lock);
		pthread_cond_signal(&self->has_work);
		pthread_join(self->thread, NULL);
		err = image_query(image, self->session) ?:
							  image_query_texts(image, self->session, 0);
	}
	if (self->outlet)
		err |= self->outlet->ops->close(self->outlet);
	if (self->bell >= 0)
		close(self->bell);
	free(self);
	return err;
}

struct courier *courier_create(int session, const struct delivery *delivery,
			       struct manifest *manifest)
{
	struct courier *self = malloc(sizeof(*self));

	if (!self) {
		say("out of memory");
		return NULL;
	}
	*self = (struct courier){
		.session = session,
		.manifest = manifest,
		.bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_work = PTHREAD_COND_INITIALIZER,
		.waiting.end = &self->waiting.first,
		.done.end = &self->done.first,
	};
	if (self->bell < 0)
		say("cannot make an eventfd: %s", strerror(errno));
	else
		self->outlet = outlet_create(delivery, manifest);
	if (self->outlet)
		return self;
	courier_close(self);
	return NULL;
}
