// SPDX-License-Identifier: GPL-2.0-or-later
#include <endian.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/random.h>

#include <ktape/ctf.h>

#include "base/alloc.h"
#include "copy/ctf_copy.h"

#define USUAL_PACKET (256 << 10) /* where the source has none */
#define LARGEST_PACKET (16 << 20)

struct encoder {
	struct ctf_copy *ctf;
	struct stream *stream;
	uint32_t stream_id;
	struct spool spool;

	uint8_t *data; /* zeros from @position on */
	size_t capacity;
	uint64_t position; /* bits; 0 while no packet is open */
	uint64_t serial; /* of the source's packet */
	uint64_t begin; /* these are ticks */
	uint64_t end;
	uint64_t tick;
	uint64_t sequence;
	uint64_t discarded;
	bool ends_early; /* to keep a loss's bounds narrow */
	bool has_loss;
};

static void make_room(struct encoder *encoder, size_t size)
{
	const size_t wanted = encoder->position / 8 + size + 2 * sizeof(uint64_t);

	if (wanted <= encoder->capacity)
		return;
	encoder->data = or_exit(realloc(encoder->data, wanted + wanted / 2));
	memset(encoder->data + encoder->capacity, 0, wanted + wanted / 2 - encoder->capacity);
	encoder->capacity = wanted + wanted / 2;
}

static void align(struct encoder *encoder, unsigned int bits)
{
	encoder->position = roundup(encoder->position, bits);
}

static void put_bits(struct encoder *encoder, uint64_t number, unsigned int bits)
{
	const unsigned int shift = encoder->position % 8;
	uint64_t word;
	uint8_t *at;

	make_room(encoder, 0);
	at = encoder->data + encoder->position / 8;
	number &= UINT64_MAX >> (64 - bits);
	word = htole64(*at | number << shift);
	memcpy(at, &word, sizeof(word));
	at[sizeof(word)] = shift ? number >> (64 - shift) : 0;
	encoder->position += bits;
}

static void put_bytes(struct encoder *encoder, const void *data, size_t size)
{
	make_room(encoder, size);
	memcpy(encoder->data + encoder->position / 8, data, size);
	encoder->position += 8 * size;
}

static void put_value(struct encoder *encoder, const struct value *value)
{
	const struct type *type = value->type;
	union {
		float real;
		uint32_t bits;
	} single;

	align(encoder, copied_align(type));
	if (type->is_open || type->kind == TYPE_BYTES)
		put_bits(encoder, value->count, 32);
	switch (type->kind) {
	case TYPE_INTEGER:
		put_bits(encoder, value->u, type->bits);
		break;
	case TYPE_FLOAT:
		single.real = value->real;
		put_bits(encoder, type->bits == 32 ? single.bits : value->u, type->bits);
		break;
	case TYPE_STRING:
	case TYPE_TEXT:
		put_bytes(encoder, value->text, value->count);
		put_bits(encoder, 0, 8);
		break;
	case TYPE_BYTES:
		put_bytes(encoder, value->text, value->count);
		break;
	case TYPE_VARIANT:
		put_value(encoder, value->items);
		break;
	default:
		for (uint32_t i = 0; i < value->count; i++)
			put_value(encoder, &value->items[i]);
	}
}

static void open_packet(struct encoder *encoder, uint64_t begin)
{
	const struct used_channel *channel = table_at(&encoder->ctf->channels, encoder->stream_id);
	const struct stream *stream = encoder->stream;
	const struct value *context = stream->packet.context;

	encoder->position = 8 * offsetof(struct ktape_ctf_packet, cpu_id);
	make_room(encoder, 0);
	if (channel->has_cpu)
		put_bits(encoder, stream->cpu, 32);
	for (uint32_t i = 0; stream->packet_context && i < context->count; i++) {
		if (!is_packet_bookkeeping(context->type->members[i].name))
			put_value(encoder, &context->items[i]);
	}
	/* A number above 0 tells that the stream's start is missing. */
	if (!encoder->sequence && stream->lacks_start &&
	    clock_time(stream->clock, stream->packet.begin) > encoder->ctf->copy->walk->begin)
		encoder->sequence = 1;
	encoder->serial = stream->packet.serial;
	encoder->tick = MAX(begin, encoder->tick);
	encoder->begin = encoder->tick;
	encoder->end = stream->packet.end;
}

static void close_packet(struct encoder *encoder, uint64_t end)
{
	const size_t size = howmany(encoder->position, 8);
	struct ktape_ctf_packet header;

	if (!size)
		return;
	encoder->tick = MAX(end, encoder->tick);
	header = (struct ktape_ctf_packet){
		.magic = htole32(KTAPE_CTF_MAGIC),
		.stream_id = htole32(encoder->stream_id),
		.stream_instance_id = htole64(encoder->stream->index),
		.timestamp_begin = htole64(encoder->begin),
		.timestamp_end = htole64(encoder->tick),
		.content_size = htole64(encoder->position),
		.packet_size = htole64(8 * size),
		.packet_seq_num = htole64(encoder->sequence++),
		.events_discarded = htole64(encoder->discarded),
	};
	memcpy(header.uuid, encoder->ctf->uuid, sizeof(header.uuid));
	memcpy(encoder->data, &header, offsetof(struct ktape_ctf_packet, cpu_id));
	spool_put(&encoder->spool, encoder->data, size);
	memset(encoder->data, 0, size);
	encoder->position = 0;
	encoder->ends_early = false;
	encoder->has_loss = false;
}

/* The source's packets stay as they were, and so the bounds of its losses do too. */
static void follow_source(struct encoder *encoder)
{
	const struct stream *stream = encoder->stream;
	const bool is_new = encoder->serial != stream->packet.serial;

	if (is_new)
		close_packet(encoder, MIN(encoder->end, stream->packet.begin));
	else if (encoder->position / 8 > (encoder->serial ? LARGEST_PACKET : USUAL_PACKET))
		close_packet(encoder, 0);
	if (!encoder->position)
		open_packet(encoder,
			    is_new && encoder->spool.size ? stream->packet.begin : stream->tick);
}

/* Readers take losses as differences, so one needs a packet before it. */
static void put_loss(struct encoder *encoder)
{
	const struct stream *stream = encoder->stream;
	const struct loss *loss = &stream->loss;
	const bool is_counted = loss->events || loss->packets;

	if (!encoder->spool.size && !encoder->position && is_counted)
		open_packet(encoder, stream->tick);
	if (encoder->serial != stream->packet.serial)
		close_packet(encoder, MIN(encoder->end, stream->packet.begin));
	if (is_counted && (!encoder->spool.size || (!encoder->serial && !encoder->ends_early)))
		close_packet(encoder, 0);
	follow_source(encoder);
	encoder->sequence = add_saturating(encoder->sequence, loss->packets);
	encoder->discarded = add_saturating(encoder->discarded, is_counted ? loss->events : 1);
	encoder->ends_early = !encoder->serial;
	encoder->has_loss = true;
}

static uint32_t id_of(struct encoder *encoder, const struct event_class *class)
{
	struct ctf_copy *ctf = encoder->ctf;
	const size_t nr_known = ctf->classes.count;
	struct used_class *used = table_get(&ctf->classes, (uintptr_t) class, encoder->stream_id);

	if (ctf->classes.count > nr_known)
		used->id = ((struct used_channel *)table_at(&ctf->channels, encoder->stream_id))
				   ->nr_events++;
	return used->id;
}

static void put_event(struct encoder *encoder, const struct event *event)
{
	const struct stream *stream = encoder->stream;
	const uint32_t id = id_of(encoder, event->class);
	uint64_t tick;

	follow_source(encoder);
	tick = MAX(stream->tick, encoder->tick);
	align(encoder, 8);
	if (id < KTAPE_CTF_ID_EXTENDED && tick - encoder->tick < 1 << KTAPE_CTF_TIME_BITS) {
		put_bits(encoder, id | tick << KTAPE_CTF_ID_BITS, 32);
	} else {
		put_bits(encoder, KTAPE_CTF_ID_EXTENDED | (uint64_t)id << 16, 48);
		put_bits(encoder, tick, 64);
	}
	encoder->tick = tick;
	if (stream->is_per_thread) {
		put_bits(encoder, (uint32_t)stream->tid | (uint64_t)stream->pid << 32, 64);
		put_bits(encoder, stream->cpu, 32);
	}
	for (enum scope scope = SCOPE_STREAM_CONTEXT; scope < NR_SCOPES; scope++) {
		if (event->scopes[scope].type)
			put_value(encoder, &event->scopes[scope]);
	}
	encoder->ctf->copy->nr_events++;
	if (encoder->ends_early)
		close_packet(encoder, 0);
}

static void copy_stream(struct ctf_copy *ctf, struct stream *stream)
{
	struct copy *copy = ctf->copy;
	const int64_t begin = copy->walk->begin;
	const uint32_t id =
		table_index(&ctf->channels, (uintptr_t)stream->channel, (uintptr_t)stream->clock);
	struct used_channel *channel = table_at(&ctf->channels, id);
	struct encoder encoder = { .ctf = ctf, .stream = stream, .stream_id = id };
	char *name = format_text("%s_%u", stream->channel->name, stream->index);
	struct event event;
	enum item item;

	channel->sample = stream;
	channel->has_cpu = type_find_integer(stream->packet_context, "cpu_id") >= 0;
	spool_open(&encoder.spool, copy, stream->is_per_thread ? name : stream->name, USUAL_PACKET);
	stream->ops->seek(stream, begin);
	while ((item = copy_read(copy, stream, &event)) != ITEM_END) {
		if (item == ITEM_EVENT && event.time >= begin)
			put_event(&encoder, &event);
		else if (item == ITEM_LOSS && stream->loss.end >= begin)
			put_loss(&encoder);
	}
	close_packet(&encoder, encoder.has_loss || copy->walk->end == TIME_MAX ? encoder.end : 0);
	spool_close(&encoder.spool);
	free(encoder.data);
	free(name);
}

void copy_as_ctf(struct copy *copy)
{
	struct ctf_copy ctf = { .copy = copy,
				.channels = TABLE_OF(struct used_channel),
				.classes = TABLE_OF(struct used_class) };

	if (getrandom(ctf.uuid, sizeof(ctf.uuid), 0) < 0)
		memset(ctf.uuid, 0, sizeof(ctf.uuid));
	for_each_trace_stream(stream, &copy->walk->set) {
		if (copy_takes(copy, stream))
			copy_stream(&ctf, stream);
	}
	ctf_copy_write_metadata(&ctf);
	table_clear(&ctf.channels);
	table_clear(&ctf.classes);
}
