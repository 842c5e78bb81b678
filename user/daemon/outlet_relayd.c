// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Sends CTF to lttng-relayd. Its session ends with the connection, so after a new one the trace
 * goes on in another directory. A snapshot has a connection and a session of its own.
 */
#include <endian.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

#include "base/message.h"
#include "daemon/ctf_wrap.h"
#include "daemon/outlet.h"
#include "wire/relayd.h"

#define METADATA_PART (64U << 10)

struct remote_stream {
	__be64 handle;
	uint64_t nr_packets;
	bool is_pending; /* its latest packet may not have been written */
};

struct relay {
	struct outlet outlet;
	const struct delivery *delivery;
	struct link link;
	bool has_failed;
	bool has_session;
	bool is_snapshot;
	char path[255];
	__be64 metadata;
	uint32_t metadata_length;
	struct remote_stream *streams;
	uint32_t nr_streams;
};

static struct relay *relay_create(const struct delivery *delivery, const struct manifest *manifest);

static void write_parts(struct relay *self, int port, const void *head, size_t head_size,
			const uint8_t *data, size_t size)
{
	const size_t most = link_best_size(&self->link);

	do {
		const size_t length = MIN(size, most);
		struct iovec parts[] = { { (void *)head, head_size }, { (void *)data, length } };

		link_write(&self->link, port, parts, 2);
		head_size = 0;
		data += length;
		size -= length;
	} while (size);
}

static void request(struct relay *self, enum relayd_command command, const void *body, size_t size,
		    size_t more)
{
	const struct relayd_request head = { .size = htobe64(size + more),
					     .command = htobe32(command) };

	write_parts(self, 0, &head, sizeof(head), body, size);
}

static void check(struct relay *self, __be32 status, const char *what)
{
	if (self->link.error || self->has_failed || be32toh(status) == RELAYD_OK)
		return;
	self->has_failed =
		fail("lttng-relayd at %s refused %s, with the code %u; see its log, and its disk",
		     self->delivery->output, what, be32toh(status));
}

static __be32 call(struct relay *self, enum relayd_command command, const void *body, size_t size)
{
	__be32 status;

	request(self, command, body, size, 0);
	link_read(&self->link, &status, sizeof(status));
	return status;
}

static __be64 create(struct relay *self, enum relayd_command command, const void *body, size_t size)
{
	struct relayd_handle reply;

	request(self, command, body, size, 0);
	link_read(&self->link, &reply, sizeof(reply));
	check(self, reply.status, command == RELAYD_ADD_STREAM ? "a stream" : "the session");
	return reply.handle;
}

static __be64 add_stream(struct relay *self, const char *channel, int cpu)
{
	struct relayd_new_stream stream = {};

	snprintf(stream.name, sizeof(stream.name), cpu < 0 ? "%s" : "%s_%d", channel, cpu);
	memcpy(stream.path, self->path, sizeof(self->path));
	return create(self, RELAYD_ADD_STREAM, &stream, sizeof(stream));
}

/* The uuid keeps machines of one name apart. */
static void name_directory(struct relay *self)
{
	const struct manifest *manifest = self->outlet.manifest;
	const uint8_t *uuid = manifest->image.info.uuid;
	char date[sizeof("20000101-000000")] = "";
	struct timespec now;
	struct tm parts;

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(date, sizeof(date), "%Y%m%d-%H%M%S", gmtime_r(&now.tv_sec, &parts));
	snprintf(self->path, sizeof(self->path), "%s/%s%s-%s.%06ld-%02x%02x%02x%02x",
		 manifest->host, manifest->name, self->is_snapshot ? "-snapshot" : "", date,
		 now.tv_nsec / 1000, uuid[0], uuid[1], uuid[2], uuid[3]);
}

static void begin_session(struct relay *self)
{
	const struct manifest *manifest = self->outlet.manifest;
	struct relayd_version version = { htobe32(RELAYD_MAJOR), htobe32(RELAYD_MINOR) };
	struct relayd_session session = {
		.live_us = htobe32(self->delivery->is_live && !self->is_snapshot ?
					   LIVE_INTERVAL_NS / 1000 :
					   0),
	};

	request(self, RELAYD_VERSION, &version, sizeof(version), 0);
	link_read(&self->link, &version, sizeof(version));
	if (!self->link.error && (be32toh(version.major) != RELAYD_MAJOR ||
				  be32toh(version.minor) < RELAYD_OLDEST_MINOR)) {
		self->has_failed = fail(
			"what answers at %s is not lttng-relayd 2.%d or later; check the ports",
			self->delivery->output, RELAYD_OLDEST_MINOR);
		return;
	}
	memcpy(session.name, manifest->name, sizeof(manifest->name));
	memcpy(session.host, manifest->host, sizeof(manifest->host));
	create(self, RELAYD_CREATE_SESSION, &session, sizeof(session));
	name_directory(self);
	self->metadata = add_stream(self, "metadata", -1);
	self->metadata_length = 0;
	self->nr_streams = 0;
	self->has_session = true;
}

static void send_metadata(struct relay *self)
{
	const struct image *image = &self->outlet.manifest->image;

	while (self->metadata_length < image->metadata_length) {
		const uint32_t size =
			MIN(image->metadata_length - self->metadata_length, METADATA_PART);
		const struct relayd_metadata place = { .stream = self->metadata };
		struct ctf_metadata_head head = {
			.magic = CTF_METADATA_MAGIC,
			.content_bits = 8 * (sizeof(head) + size),
			.packet_bits = 8 * (sizeof(head) + size),
			.major = 1,
			.minor = 8,
		};

		memcpy(head.uuid, image->info.uuid, sizeof(head.uuid));
		request(self, RELAYD_METADATA, &place, sizeof(place), sizeof(head) + size);
		write_parts(self, 0, &head, sizeof(head),
			    (const uint8_t *)image->metadata + self->metadata_length, size);
		self->metadata_length += size;
	}
}

/* Viewers see new streams only after the last of these calls. */
static void bring_up_to_date(struct relay *self)
{
	const struct manifest *manifest = self->outlet.manifest;
	struct remote_stream *streams;

	if (!self->has_session && !self->has_failed)
		begin_session(self);
	if (self->has_failed)
		return;
	send_metadata(self);
	if (self->nr_streams == manifest->nr_streams)
		return;
	streams = reallocarray(self->streams, manifest->nr_streams, sizeof(*streams));
	if (!streams) {
		self->has_failed = fail("out of memory");
		return;
	}
	for (self->streams = streams; self->nr_streams < manifest->nr_streams; self->nr_streams++) {
		const struct manifest_stream *stream = &manifest->streams[self->nr_streams];

		streams[self->nr_streams] = (struct remote_stream){
			.handle = add_stream(self, manifest->image.channels[stream->channel].name,
					     stream->number),
		};
	}
	check(self, call(self, RELAYD_STREAMS_SENT, "", 0), "the streams");
}

static void send_packet(struct relay *self, const struct parcel *parcel)
{
	const struct manifest_stream *own = &self->outlet.manifest->streams[parcel->stream];
	struct remote_stream *stream = &self->streams[parcel->stream];
	const struct ktape_packet *packet = &parcel->packet;
	const struct relayd_data data = { .stream = stream->handle,
					  .number = htobe64(stream->nr_packets),
					  .size = htobe32(packet->used) };
	const struct relayd_index index = {
		.place = { data.stream, data.number },
		.packet_bits = htobe64(packet->used * 8ULL),
		.content_bits = htobe64((packet->used - KTAPE_CTF_TAG_PADDING(packet->tag)) * 8ULL),
		.time_begin = htobe64(packet->time_begin),
		.time_end = htobe64(packet->time_end),
		.total_lost = htobe64(packet->total_lost),
		.channel = htobe64(own->channel),
		.cpu = htobe64(own->number),
		.seq = htobe64(packet->seq),
	};

	if (packet->used) {
		write_parts(self, 1, &data, sizeof(data), parcel->data, packet->used);
		stream->nr_packets++;
		stream->is_pending = true;
		self->outlet.bytes += packet->used;
	}
	check(self, call(self, RELAYD_INDEX, &index, sizeof(index)), "a packet");
}

/* After a new connection. A stream's silence counts for nothing until it has had a packet. */
static void send_empty_packet(struct relay *self, const struct parcel *quiet)
{
	const struct manifest *manifest = self->outlet.manifest;
	const struct manifest_stream *own = &manifest->streams[quiet->stream];
	uint8_t header[sizeof(struct ktape_ctf_packet) + KTAPE_CTF_ALIGNMENT];
	struct parcel parcel = *quiet;

	parcel.packet.time_begin = parcel.packet.time_end;
	parcel.data = header;
	ctf_wrap(&parcel.packet, header, 0, manifest->image.info.uuid,
		 &manifest->image.channels[own->channel], own->number);
	send_packet(self, &parcel);
}

static int relayd_put(struct outlet *outlet, const struct parcel *parcel)
{
	struct relay *self = (struct relay *)outlet;

	bring_up_to_date(self);
	if (self->has_failed || parcel->is_cut)
		return -self->has_failed;
	if (parcel->kind == PARCEL_QUIET && !self->streams[parcel->stream].nr_packets)
		send_empty_packet(self, parcel);
	else
		send_packet(self, parcel);
	return -self->has_failed;
}

static struct relayd_place last_packet(const struct remote_stream *stream)
{
	return (struct relayd_place){ stream->handle, htobe64(stream->nr_packets - 1) };
}

/* The packets go by another connection, so no reply so far says that they have arrived. */
static int relayd_commit(struct outlet *outlet)
{
	struct relay *self = (struct relay *)outlet;
	int ret;

	for (uint32_t i = 0; i < self->nr_streams && !self->has_failed; i++) {
		const struct relayd_place place = last_packet(&self->streams[i]);
		const int64_t since = monotonic_ns();

		while (self->streams[i].is_pending &&
		       call(self, RELAYD_IS_PENDING, &place, sizeof(place)))
			link_pause(&self->link, since);
		self->streams[i].is_pending = false;
	}
	ret = self->has_failed ? -1 : link_settle(&self->link);
	self->has_failed = ret < 0;
	if (ret) {
		self->has_session = false;
		self->nr_streams = 0;
	}
	return ret;
}

static int relayd_describe(struct outlet *outlet)
{
	const struct image *image = &outlet->manifest->image;
	struct relay *self = (struct relay *)outlet;
	int ret = OUTLET_AGAIN;

	for (uint32_t id = 0; id < image->info.nr_channels && !self->has_failed; id++)
		self->has_failed =
			delivery_check_format(self->delivery, image->channels[id].format);
	for (; ret == OUTLET_AGAIN; ret = relayd_commit(outlet)) {
		if (outlet->manifest->nr_streams)
			bring_up_to_date(self);
	}
	return ret;
}

/* Every packet has been confirmed, so a failure here loses nothing. */
static int relayd_close(struct outlet *outlet)
{
	struct relay *self = (struct relay *)outlet;
	const int err = -self->has_failed;

	for (uint32_t i = 0; self->has_session && !err && i <= self->nr_streams; i++) {
		const struct relayd_place place = last_packet(
			i < self->nr_streams ? &self->streams[i] :
					       &(struct remote_stream){ .handle = self->metadata });

		call(self, RELAYD_CLOSE_STREAM, &place, sizeof(place));
	}
	link_close(&self->link);
	free(self->streams);
	free(self);
	return err;
}

struct snapshot_sender {
	struct ctf_taker taker;
	struct manifest manifest;
	struct outlet *outlet;
};

static int open_file(struct ctf_taker *taker, struct output_file *file)
{
	struct snapshot_sender *sender = (struct snapshot_sender *)taker;

	file->member = sender->manifest.nr_streams;
	if (!manifest_add_stream(&sender->manifest, file->channel->channel, file->cpu))
		return -1;
	return relayd_describe(sender->outlet);
}

static int put_packet(struct ctf_taker *taker, struct output_file *file,
		      const struct ktape_packet *packet, const void *data)
{
	const struct parcel parcel = { .stream = file->member, .packet = *packet, .data = data };
	struct outlet *outlet = ((struct snapshot_sender *)taker)->outlet;
	int ret;

	do {
		ret = relayd_put(outlet, &parcel) ?: relayd_commit(outlet);
	} while (ret == OUTLET_AGAIN);
	return ret;
}

static int relayd_save(struct outlet *outlet, struct image *image, enum snapshot_kind kind,
		       struct image_totals *totals)
{
	struct snapshot_sender sender = { .taker = { open_file, put_packet },
					  .manifest = *outlet->manifest };
	struct relay *self = (struct relay *)outlet, *other;
	int err;

	sender.manifest.image = *image;
	sender.manifest.streams = NULL;
	sender.manifest.nr_streams = 0;
	other = relay_create(self->delivery, &sender.manifest);
	if (!other)
		return -1;
	sender.outlet = &other->outlet;
	other->is_snapshot = true;
	other->link.urgency = &outlet->urgency;
	err = relayd_describe(sender.outlet) ?: image_give_ctf(image, &sender.taker, totals);
	if (!err && kind == SNAPSHOT_TRIGGERED)
		say("a trigger took a snapshot, which lttng-relayd has in %s", other->path);
	err |= relayd_close(sender.outlet);
	free(sender.manifest.streams);
	return err;
}

static struct relay *relay_create(const struct delivery *delivery, const struct manifest *manifest)
{
	static const struct outlet_ops ops = {
		.describe = relayd_describe,
		.put = relayd_put,
		.commit = relayd_commit,
		.save = relayd_save,
		.close = relayd_close,
	};
	struct relay *self = malloc(sizeof(*self));

	if (!self) {
		say("out of memory");
		return NULL;
	}
	*self = (struct relay){ .outlet = { &ops, manifest, URGENCY_SOME }, .delivery = delivery };
	if (!link_open(&self->link, &delivery->address, 0, delivery->rate, &self->outlet.urgency))
		return self;
	relayd_close(&self->outlet);
	return NULL;
}

struct outlet *outlet_create_relayd(const struct delivery *delivery,
				    const struct manifest *manifest)
{
	struct relay *self = relay_create(delivery, manifest);

	if (self && !link_check_peer(&self->link))
		return &self->outlet;
	if (self)
		relayd_close(&self->outlet);
	return NULL;
}
