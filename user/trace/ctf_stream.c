// SPDX-License-Identifier: GPL-2.0-or-later
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "trace/ctf_stream.h"

#define FIRST_WORK (2 * MAX_EVENT_VALUES)

static struct ctf_stream *ctf_of(struct stream *stream)
{
	return container_of(stream, struct ctf_stream, stream);
}

static uint64_t event_offset(const struct ctf_stream *ctf)
{
	return ctf->packet.offset + ctf->event_start / 8;
}

static bool leave_packet(struct ctf_stream *ctf)
{
	ctf->decoder.position = 0;
	ctf->content_end = 0;
	return false;
}

/* Lets the decoder see @size bytes from the start of the event, or to the content's end. */
static void show(struct ctf_stream *ctf, size_t size)
{
	const uint64_t offset = event_offset(ctf);
	const size_t length = window_load(&ctf->window, offset, size);
	struct decoder *decoder = &ctf->decoder;

	decoder->first = ctf->event_start / 8 * 8;
	decoder->data = length ? ctf->window.data + (offset - ctf->window.start) : ctf->packet.head;
	decoder->limit = MIN(ctf->content_end, decoder->first + 8 * length);
	decoder->position = ctf->event_start;
}

/* After a failure to decode: is true if there is now more to see, and otherwise reports it. */
static bool show_more(struct ctf_stream *ctf)
{
	const struct decoder *decoder = &ctf->decoder;
	const uint64_t limit = decoder->limit;
	const uint64_t seen = limit > ctf->event_start ? (limit - ctf->event_start) / 8 : 0;

	if (decoder->fault == DECODE_SHORT && limit < ctf->content_end && seen < MAX_EVENT_BYTES) {
		show(ctf, MIN(2 * seen + 64, MAX_EVENT_BYTES + 1));
		if (decoder->limit > limit)
			return true;
	}
	/* A file that ends inside the packet has been reported. */
	if (decoder->fault != DECODE_SHORT || limit == ctf->packet.content_bits)
		window_problem(&ctf->window, event_offset(ctf), "the event %s",
			       ctf_decode_fault(decoder->fault));
	else if (seen >= MAX_EVENT_BYTES)
		window_problem(&ctf->window, event_offset(ctf), "the event is larger than %d MiB",
			       MAX_EVENT_BYTES >> 20);
	return leave_packet(ctf);
}

static void begin_values(struct ctf_stream *ctf, struct value *scopes)
{
	struct decoder *decoder = &ctf->decoder;

	decoder->free = ctf->stream.trace->set->values;
	decoder->end = decoder->free + MAX_EVENT_VALUES;
	decoder->scopes = scopes;
	scopes[SCOPE_PACKET_HEADER] = ctf->packet.scopes[SCOPE_PACKET_HEADER];
	scopes[SCOPE_PACKET_CONTEXT] = ctf->packet.scopes[SCOPE_PACKET_CONTEXT];
}

static void scan_header(const struct value *value, const char *name, uint64_t *id, uint64_t *tick)
{
	const struct type *type = value->type;

	if (type->kind == TYPE_STRUCT) {
		for (uint32_t i = 0; i < value->count; i++)
			scan_header(&value->items[i], type->members[i].name, id, tick);
	} else if (type->kind == TYPE_VARIANT) {
		scan_header(value->items, type->members[value->count].name, id, tick);
	} else if (type->kind == TYPE_INTEGER && (type->clock || !strcmp(name, "timestamp"))) {
		*tick = widen(*tick, value->u, type->bits);
	} else if (type->kind == TYPE_INTEGER && !strcmp(name, "id")) {
		*id = value->u;
	}
}

static __attribute__((noinline)) bool read_any_header(struct ctf_stream *ctf, uint64_t *id,
						      uint64_t *tick)
{
	struct value scopes[NR_SCOPES];

	do {
		begin_values(ctf, scopes);
		if (ctf_decode(&ctf->decoder, SCOPE_EVENT_HEADER, ctf->class->header)) {
			if (ctf->class->header)
				scan_header(&scopes[SCOPE_EVENT_HEADER], "", id, tick);
			ctf->has_header_values = ctf->metadata->tsdl.refers_to_header;
			return true;
		}
	} while (show_more(ctf));
	return false;
}

static inline bool read_compact_header(struct ctf_stream *ctf, uint64_t *id, uint64_t *tick)
{
	const struct compact_header *form = &ctf->class->compact;
	const unsigned int bits = form->id_bits + form->time_bits;
	struct decoder *decoder = &ctf->decoder;
	uint64_t position, word, low;

	if (!form->nr_ids)
		return false;
	position = align_up(decoder->position, ctf->class->header->align);
	if (position + bits > decoder->limit)
		return false;
	word = load_bits(decoder->data, position - decoder->first, bits, form->is_big_endian);
	low = form->is_big_endian ? word >> form->time_bits : word & ((1ULL << form->id_bits) - 1);
	if (low >= form->nr_ids)
		return false;
	*id = low;
	low = form->is_big_endian ? word : word >> form->id_bits;
	*tick += (low - *tick) & ((1ULL << form->time_bits) - 1);
	decoder->position = position + bits;
	return true;
}

static __attribute__((noinline)) bool refuse_event(struct ctf_stream *ctf, uint64_t id,
						   uint64_t tick)
{
	if (!ctf->event_class)
		window_problem(&ctf->window, event_offset(ctf),
			       "the event's id, %" PRIu64 ", is not in the metadata", id);
	else
		window_problem(&ctf->window, event_offset(ctf), "the event is %s",
			       tick < ctf->stream.tick ? "earlier than what comes before it" :
							 "later than its packet's end");
	return leave_packet(ctf);
}

static inline bool read_header(struct ctf_stream *ctf)
{
	const struct ctf_stream_class *class = ctf->class;
	uint64_t id = 0, tick = ctf->stream.tick;

	ctf->event_start = ctf->decoder.position;
	if (!read_compact_header(ctf, &id, &tick) && !read_any_header(ctf, &id, &tick))
		return false;
	ctf->event_class = id < class->nr_low_ids ? class->low_ids[id] :
						    ctf_find_event(ctf->metadata, class, id);
	if (!ctf->event_class || tick < ctf->stream.tick || tick > ctf->last_tick)
		return refuse_event(ctf, id, tick);
	ctf->stream.tick = tick;
	ctf->stream.time = clock_time(class->clock, tick);
	return true;
}

static inline bool decode_scopes(struct ctf_stream *ctf, struct event *event)
{
	const struct event_class *class = ctf->event_class;
	struct decoder *decoder = &ctf->decoder;

	begin_values(ctf, event->scopes);
	event->scopes[SCOPE_EVENT_HEADER].type = NULL;
	event->scopes[SCOPE_STREAM_CONTEXT].type = NULL;
	event->scopes[SCOPE_EVENT_CONTEXT].type = NULL;
	if (ctf->has_header_values) {
		decoder->position = ctf->event_start;
		if (!ctf_decode(decoder, SCOPE_EVENT_HEADER, ctf->class->header))
			return false;
	}
	return (!ctf->class->context ||
		ctf_decode(decoder, SCOPE_STREAM_CONTEXT, ctf->class->context)) &&
	       (!class->context || ctf_decode(decoder, SCOPE_EVENT_CONTEXT, class->context)) &&
	       ctf_decode(decoder, SCOPE_PAYLOAD, class->payload);
}

static bool ctf_decode_event(struct stream *stream, struct event *event)
{
	struct ctf_stream *ctf = ctf_of(stream);
	struct decoder *decoder = &ctf->decoder;
	const uint64_t after_header = decoder->position;
	const int64_t work = decoder->work;

	event->class = ctf->event_class;
	while (!decode_scopes(ctf, event)) {
		if (!show_more(ctf))
			return false;
		decoder->position = after_header;
		decoder->work = work;
	}
	decoder->work += WORK_PER_BIT * (decoder->position - ctf->event_start);
	if (decoder->position > ctf->event_start)
		return true;
	decoder->fault = DECODE_OK;
	return show_more(ctf);
}

static uint64_t rise_of(struct ctf_stream *ctf, enum packet_field field, const char *name)
{
	struct ctf_packet *packet = &ctf->packet;
	const uint64_t before = ctf->previous[field];

	if (!packet_has(packet, field))
		return 0;
	packet->fields[field] =
		widen(before, packet->fields[field], packet_field_bits(packet, field));
	if (packet->fields[field] >= before)
		return packet->fields[field] - before;
	return window_problem(&ctf->window, packet->offset, "%s falls from %" PRIu64 " to %" PRIu64,
			      name, before, packet->fields[field]);
}

static void count_losses(struct ctf_stream *ctf)
{
	const uint64_t *fields = ctf->packet.fields;

	ctf->loss_begin = ctf->has_previous ? ctf->stream.tick : fields[PACKET_BEGIN];
	if (ctf->has_previous) {
		const uint64_t step = rise_of(ctf, PACKET_SEQUENCE, "packet_seq_num");

		ctf->loss_begin =
			MAX(ctf->loss_begin, MIN(ctf->last_tick, ctf->previous[PACKET_END]));
		ctf->missing_packets = step ? step - 1 : 0;
		ctf->missing_events = rise_of(ctf, PACKET_DISCARDED, "events_discarded");
	} else {
		ctf->may_miss_events = fields[PACKET_DISCARDED] && !ctf->has_sought;
		ctf->stream.lacks_start = ctf->has_sought || fields[PACKET_SEQUENCE];
	}
	memcpy(ctf->previous, fields, sizeof(ctf->previous));
	ctf->has_previous = true;
}

/* Where files overlap, a packet can come twice. */
static bool is_repeated(const struct ctf_stream *ctf)
{
	const uint64_t *fields = ctf->packet.fields;

	return ctf->file && ctf->has_previous && packet_has(&ctf->packet, PACKET_SEQUENCE) &&
	       fields[PACKET_SEQUENCE] <= ctf->previous[PACKET_SEQUENCE] &&
	       fields[PACKET_END] <= ctf->previous[PACKET_END];
}

/* If so, it is the beginning that is wrong, and to believe it would cost all later packets. */
static bool is_ahead_of_next(struct ctf_stream *ctf)
{
	struct ctf_packet next;

	return !ctf_packet_read(ctf->metadata, &ctf->window, ctf->next_offset, &next) ||
	       next.fields[PACKET_BEGIN] < ctf->packet.fields[PACKET_BEGIN];
}

static bool check_packet(struct ctf_stream *ctf)
{
	struct ctf_packet *packet = &ctf->packet;
	uint64_t *fields = packet->fields;

	if (packet->class != ctf->class || fields[PACKET_INSTANCE] != ctf->instance)
		return window_problem(&ctf->window, packet->offset,
				      "the packet is of another stream");
	fields[PACKET_BEGIN] = packet_has(packet, PACKET_BEGIN) ?
				       widen(ctf->stream.tick, fields[PACKET_BEGIN],
					     packet_field_bits(packet, PACKET_BEGIN)) :
				       ctf->stream.tick;
	if (fields[PACKET_END])
		fields[PACKET_END] = widen(fields[PACKET_BEGIN], fields[PACKET_END],
					   packet_field_bits(packet, PACKET_END));
	if (is_repeated(ctf))
		return false;
	if (fields[PACKET_BEGIN] < ctf->stream.tick)
		return window_problem(&ctf->window, packet->offset,
				      "the packet begins before the one before it has ended");
	if (fields[PACKET_END] && fields[PACKET_END] < fields[PACKET_BEGIN]) {
		window_problem(&ctf->window, packet->offset, "the packet ends before it begins");
		fields[PACKET_END] = 0;
		return !is_ahead_of_next(ctf);
	}
	return true;
}

static void enter_packet(struct ctf_stream *ctf)
{
	const struct ctf_packet *packet = &ctf->packet;
	const uint64_t *fields = packet->fields;
	struct stream *stream = &ctf->stream;

	count_losses(ctf);
	/* After a crash, LTTng leaves the last packet without an end. */
	ctf->last_tick = fields[PACKET_END] ?: UINT64_MAX;
	stream->tick = fields[PACKET_BEGIN];
	stream->packet.serial++;
	stream->packet.context = &packet->scopes[SCOPE_PACKET_CONTEXT];
	stream->packet.begin = fields[PACKET_BEGIN];
	stream->packet.end = MAX(fields[PACKET_BEGIN], fields[PACKET_END]);
	if (packet_has(packet, PACKET_CPU))
		stream->cpu = fields[PACKET_CPU] <= INT32_MAX ? (int32_t)fields[PACKET_CPU] : NO_ID;
	ctf->content_end = MIN(packet->content_bits, 8 * packet->size);
	ctf->event_start = packet->head_bits;
	ctf->decoder.work = MIN(MAX(ctf->decoder.work, 0), FIRST_WORK) +
			    WORK_PER_BIT * MIN(ctf->content_end, FIRST_WORK / WORK_PER_BIT);
	show(ctf, 1);
}

static void turn_to_file(struct ctf_stream *ctf, size_t file)
{
	ctf->file = file;
	window_turn(&ctf->window, ctf->stream.trace->set, ctf->files[file].path,
		    ctf->files[file].size);
}

/* The offset of the first packet from @from on, or else the file's size. */
static uint64_t find_packet(struct ctf_stream *ctf, uint64_t from)
{
	const uint64_t size = ctf->window.file_size;
	struct ctf_packet found;

	return ctf_packet_find(ctf->metadata, &ctf->window, from, size, &found) ? found.offset :
										  size;
}

/* Returns false if it has to wait for the rest of the packet. */
static bool try_packet(struct ctf_stream *ctf, bool may_wait)
{
	struct file_window *window = &ctf->window;
	struct ctf_packet *packet = &ctf->packet;
	const uint64_t offset = ctf->next_offset, left = window->file_size - offset;

	if (!ctf_packet_read(ctf->metadata, window, offset, packet)) {
		if (packet->is_cut && may_wait)
			return false;
		window_problem(window, offset, "%s", packet->fault);
		ctf->next_offset = find_packet(ctf, MIN(ctf->sure_offset, offset + 1));
		ctf->sure_offset = UINT64_MAX;
		return true;
	}
	if (packet->size > left && may_wait)
		return false;
	ctf->next_offset += packet->size;
	ctf->sure_offset = offset + MAX(packet->content_bits / 8, 1);
	if (packet->size > left) {
		ctf->next_offset = find_packet(ctf, offset + 1);
		if (ctf->next_offset == window->file_size)
			window_problem(window, offset,
				       "the file ends %" PRIu64
				       " bytes into this packet of %" PRIu64,
				       left, packet->size);
		else
			window_problem(window, offset,
				       "the packet's size reaches over the next packet");
		packet->size = ctf->next_offset - offset;
	}
	if (check_packet(ctf))
		enter_packet(ctf);
	return true;
}

static bool next_packet(struct ctf_stream *ctf)
{
	leave_packet(ctf);
	while (!ctf->content_end) {
		const bool is_last = ctf->file + 1 == ctf->nr_files;

		turn_to_file(ctf, ctf->file);
		if (ctf->next_offset < ctf->window.file_size && !window_is_hopeless(&ctf->window)) {
			if (!try_packet(ctf, is_last && ctf->stream.trace->set->follows))
				return false;
		} else {
			if (is_last)
				return false;
			ctf->file++;
			ctf->next_offset = 0;
			ctf->sure_offset = UINT64_MAX;
		}
	}
	return true;
}

/* Packets are lost before this one. Events are lost up to its end, as babeltrace2 has it. */
static enum item give_loss(struct ctf_stream *ctf)
{
	struct stream *stream = &ctf->stream;
	struct loss *loss = &stream->loss;

	stream->time = clock_time(stream->clock, stream->tick);
	*loss = (struct loss){ .begin = clock_time(stream->clock, ctf->loss_begin),
			       .end = stream->time,
			       .packets = ctf->missing_packets };
	loss->likely_begin = loss->begin;
	ctf->missing_packets = 0;
	if (loss->packets)
		return ITEM_LOSS;
	loss->events = ctf->missing_events;
	loss->end = clock_time(stream->clock, MAX(stream->packet.end, stream->tick));
	loss->likely_begin = stream->time;
	ctf->missing_events = 0;
	ctf->may_miss_events = false;
	return ITEM_LOSS;
}

static __attribute__((noinline)) enum item next_after_packet(struct ctf_stream *ctf)
{
	for (;;) {
		const bool has_events = ctf->decoder.position < ctf->content_end;
		const bool misses_events = ctf->missing_events || ctf->may_miss_events;

		if (ctf->missing_packets || (misses_events && !has_events))
			return give_loss(ctf);
		if (has_events && read_header(ctf))
			return ITEM_EVENT;
		if (!has_events && !next_packet(ctf))
			break;
	}
	window_release(&ctf->window);
	return ITEM_END;
}

static enum item ctf_next(struct stream *stream)
{
	struct ctf_stream *ctf = ctf_of(stream);

	if (ctf->decoder.position < ctf->content_end && read_header(ctf))
		return ITEM_EVENT;
	return next_after_packet(ctf);
}

/* Goes to the last packet that begins before @time. */
static void locate(struct ctf_stream *ctf, int64_t time)
{
	size_t file = 0;

	while (file + 1 < ctf->nr_files &&
	       clock_time(ctf->stream.clock, ctf->files[file + 1].first_tick) < time)
		file++;
	turn_to_file(ctf, file);
	ctf->next_offset = time == TIME_MIN ? 0 :
					      ctf_packet_bisect(ctf->metadata, &ctf->window, time,
								&ctf->packet);
	ctf->has_sought = file || ctf->next_offset;
}

/* Begins a packet early, to learn from its head what the next has lost. */
static void ctf_seek(struct stream *stream, int64_t time)
{
	struct ctf_stream *ctf = ctf_of(stream);

	locate(ctf, time);
	if (ctf->has_sought &&
	    ctf_packet_read(ctf->metadata, &ctf->window, ctf->next_offset, &ctf->packet))
		locate(ctf, clock_time(stream->clock, ctf->packet.fields[PACKET_BEGIN]));
	ctf->window.nr_problems = 0;
	ctf->sure_offset = UINT64_MAX;
	ctf->has_previous = false;
	ctf->missing_packets = 0;
	ctf->missing_events = 0;
	ctf->may_miss_events = false;
	stream->tick = 0;
	leave_packet(ctf);
}

static void ctf_check(struct stream *stream)
{
	struct ctf_stream *ctf = ctf_of(stream);

	for (size_t file = 0; file < ctf->nr_files; file++) {
		turn_to_file(ctf, file);
		ctf_check_index(ctf->metadata, &ctf->window, &ctf->packet);
	}
}

static void ctf_close(struct stream *stream)
{
	struct ctf_stream *ctf = ctf_of(stream);

	window_release(&ctf->window);
	free(ctf->files);
}

const struct stream_ops ctf_stream_ops = {
	.next = ctf_next,
	.decode = ctf_decode_event,
	.seek = ctf_seek,
	.check_end = ctf_check,
	.close = ctf_close,
};
