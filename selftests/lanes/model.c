// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: lane_model xray|ovni whole|holes SEED DIR
 *
 * Threads come and go at random on two CPUs. The module's encoders write their events into small
 * rings, which a reader often neglects. "whole" saves the packets as the daemon does. "holes" saves
 * them as an image that lacks some, and the ends of the last threads. Prints how many calls both
 * began and ended in a stream.
 */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/roster.h"
#include "format/ovni.h"
#include "format/xray.h"
#include "recover/check_formats.h"

#define NR_SEATS 3
#define LOOM_CPUS 2
#define NR_STEPS 40000
#define MAX_PIECES 4096
#define PACKET_SIZE 4096
#define MAX_CALLS 200
#define HZ 1000000000ULL

static const char legend[] = "flags\t3\nfunction\t1\tf\nfunction\t2\tg\nfunction\t3\th\n"
			     "loom\t2\tmodel\nclock\t4294967296\t0\t1\n"
			     "mark\t0\t1\tCall\nmark\t1\t1\tOne\nmark\t2\t1\tTwo\n"
			     "mark\t98\t0\tMark\nmark\t99\t0\tLost\n";

static const struct ktape_loom loom = { 1ULL << 32, 0, LOOM_CPUS, 1 };
static const char filler[PACKET_SIZE] = "mark";

static struct seat {
	struct ktape_ring ring;
	struct ktape_lane lane;
	bool is_taken;
	int cpu; /* or -1 */
	struct ktape_frame calls[MAX_CALLS]; /* what the thread has really begun */
	u32 depth;

	struct image_stream stream;
	struct piece pieces[MAX_PIECES];
	u8 *bytes;
} seats[NR_SEATS];

static struct image image;
static bool is_ovni, has_holes;
static u64 now = 1, nr_closed, nr_lost;

static u32 below(u32 limit)
{
	return random() % limit;
}

static void seal(struct ktape_ring *ring, struct ktape_packet_desc *desc, void *packet)
{
	desc->total_lost = ring->lost;
}

static void wake(struct ktape_ring *ring)
{
}

static void prepare_seat(struct seat *seat)
{
	static const struct ktape_ring_ops ops = { seal, wake };
	struct ktape_ring_shape shape = { .nr_packets = 2, .packet_size = PACKET_SIZE };

	ktape_ring_init(&seat->ring, calloc(1, ktape_ring_lay_out(&shape, PACKET_SIZE)), &shape,
			&ops);
	seat->lane.ring = &seat->ring;
	seat->bytes = malloc((size_t)MAX_PIECES * PACKET_SIZE);
	seat->stream = (struct image_stream){ &image, &image.channels[0], seat - seats };
}

static void drain(struct seat *seat)
{
	const struct ktape_packet_desc *desc;

	while ((desc = ktape_ring_acquire(&seat->ring))) {
		const u32 index = seat->stream.nr_pieces++;

		assert(index < MAX_PIECES);
		seat->pieces[index] = piece_from_note(&seat->ring.notes[desc - seat->ring.descs],
						      seat->stream.channel);
		seat->pieces[index].place = index * PACKET_SIZE;
		memcpy(seat->bytes + seat->pieces[index].place,
		       seat->ring.data + ktape_ring_position(&seat->ring, desc), desc->used);
		seat->stream.total_lost = desc->total_lost;
		ktape_ring_release(&seat->ring);
	}
}

static struct ktape_moment moment(const struct seat *seat)
{
	return (struct ktape_moment){ &loom, now, seat->cpu };
}

static void begin(struct seat *seat)
{
	/* Each seat has two ids, so they come back. */
	const u64 tag = (2 * (seat - seats) + below(2) + 1) | 1ULL << KTAPE_THREAD_TAG_PID_SHIFT;

	seat->is_taken = true;
	seat->depth = 0;
	if (is_ovni)
		ktape_ovni_begin(&seat->lane, moment(seat), tag);
	else
		ktape_xray_begin(&seat->lane, now, tag, 1, 2);
}

static void end(struct seat *seat)
{
	if (is_ovni)
		ktape_ovni_end(&seat->lane, moment(seat), KTAPE_THREAD_EXITED);
	else
		ktape_xray_end(&seat->lane, now, KTAPE_THREAD_EXITED);
	seat->is_taken = false;
	seat->cpu = -1;
}

static void switch_in(struct seat *seat, int cpu)
{
	for (int i = 0; i < NR_SEATS; i++) {
		if (seats[i].cpu != cpu)
			continue;
		if (is_ovni && !ktape_ovni_is_off_cpu(&seats[i].lane))
			ktape_ovni_switch_out(&seats[i].lane, moment(&seats[i]));
		seats[i].cpu = -1;
	}
	now++;
	if (!seat->is_taken && !ktape_ring_make_room(&seat->ring, 0))
		return;
	seat->cpu = cpu;
	if (!seat->is_taken)
		begin(seat);
	else if (is_ovni)
		ktape_ovni_switch_in(&seat->lane, moment(seat));
}

static void enter(struct seat *seat)
{
	const unsigned long values[KTAPE_MAX_ARGUMENTS] = {};
	const struct ktape_xray_function function = { below(KTAPE_MAX_ARGUMENTS + 1) };
	const struct ktape_frame call = { seat->depth + 1, 1 + below(2) };

	seat->calls[seat->depth++] = call;
	if (is_ovni)
		ktape_ovni_push(&seat->lane, moment(seat), call.id, call.key);
	else
		ktape_xray_enter(&seat->lane, now, seat->cpu, &function, call, values);
}

static void leave(struct seat *seat)
{
	const struct ktape_frame call = seat->calls[--seat->depth];
	struct ktape_lane *lane = &seat->lane;
	const u32 before = lane->depth;

	if (is_ovni)
		ktape_ovni_pop(lane, moment(seat), call.id, call.key);
	else if (!ktape_xray_is_in(lane, lane->depth, call.id, call.key) || !below(4))
		ktape_xray_return(lane, now, seat->cpu, call.id, call.key);
	else if (ktape_xray_is_ready(lane, now, seat->cpu) && below(4))
		ktape_xray_put_exit(lane, now);
	else
		ktape_xray_leave(lane, now, seat->cpu, KTAPE_XRAY_TAIL_EXIT);
	nr_closed += before - lane->depth;
}

static void other_event(struct seat *seat)
{
	const u32 size = below(8) ? below(40) : below(PACKET_SIZE);

	if (!is_ovni)
		ktape_xray_custom(&seat->lane, now, seat->cpu, filler, size);
	else if (!below(8))
		ktape_ovni_text(&seat->lane, moment(seat), 1, filler, size);
	else if (!below(8))
		ktape_ovni_emit(&seat->lane, moment(seat), "OU[", filler, size, true);
	else if (ktape_ovni_can_call(&seat->lane, seat->cpu))
		ktape_ovni_put_call(&seat->lane, moment(seat), 1 + below(5));
	else if (below(2))
		ktape_ovni_enter_call(&seat->lane, moment(seat), 1 + below(5));
	else
		ktape_ovni_leave_call(&seat->lane, moment(seat));
}

/* Stacks grow for a while, and then shrink. */
static void step(struct seat *seat, bool deepens)
{
	const u32 dice = below(100);

	now += below(2000) ? below(3) : 1ULL << (32 + 10 * below(2));
	if (seat->cpu < 0)
		switch_in(seat, below(LOOM_CPUS));
	else if (!below(3000))
		end(seat);
	else if (dice < 15)
		other_event(seat);
	else if (dice < (deepens ? 70 : 45) && seat->depth < MAX_CALLS)
		enter(seat);
	else if (seat->depth)
		leave(seat);
	assert(!seat->is_taken || seat->lane.spare <= ktape_ring_room_left(&seat->ring));
	if (!below(deepens ? 300 : 20))
		drain(seat);
}

static int open_stream(struct image *unused, uint32_t channel, uint32_t number,
		       struct image_stream **stream)
{
	*stream = &seats[number].stream;
	return 0;
}

static int get_piece(struct image_stream *stream, uint32_t index, struct piece *piece)
{
	*piece = seats[stream->number].pieces[index];
	return has_holes && piece->time_begin % 5 == 0 ? PIECE_IS_GONE : 0;
}

static int read_piece(struct image_stream *stream, const struct piece *piece, uint32_t offset,
		      void *buffer, uint32_t size)
{
	memcpy(buffer, seats[stream->number].bytes + piece->place + offset, size);
	return 0;
}

static void close_stream(struct image_stream *stream)
{
}

/* What 'ktape recover' would make of the piece. */
static bool is_sound(struct seat *seat, const struct piece *piece)
{
	static struct legend parsed;
	static struct window window;

	assert(parsed.text || !legend_parse(&parsed, legend, strlen(legend)));
	window_open(&window, &seat->stream, piece);
	return !(is_ovni ? check_ovni(&window, &parsed) : check_xray(&window));
}

static void check_pieces(struct seat *seat)
{
	for (u32 i = 0; i < seat->stream.nr_pieces; i++) {
		const struct piece *piece = &seat->pieces[i];
		u8 *bytes = seat->bytes + piece->place, whole[PACKET_SIZE];

		assert(is_sound(seat, piece));
		if (piece->size < 64)
			continue;
		memcpy(whole, bytes, sizeof(whole));
		memset(bytes, i % 2 ? 0 : 0xff, 32);
		assert(!is_sound(seat, piece));
		memcpy(bytes, whole, sizeof(whole));
	}
	nr_lost += seat->stream.total_lost;
}

static void splice_pieces(struct seat *seat, struct output *output)
{
	struct output_file file = OUTPUT_FILE(seat->stream.channel, 0);

	assert(!output_file_open(&file, output));
	for (u32 i = 0; i < seat->stream.nr_pieces; i++) {
		const struct piece *piece = &seat->pieces[i];
		const struct ktape_packet packet = { .time_begin = piece->time_begin,
						     .time_end = piece->time_end,
						     .total_lost = piece->total_lost,
						     .tag = piece->tag,
						     .used = piece->size,
						     .nr_events = piece->nr_events };

		assert(!output_file_put(&file, &packet, seat->bytes + piece->place));
	}
}

static void save(const char *path)
{
	struct image_totals totals = {};
	struct output output;

	if (has_holes) {
		assert(!image_save(&image, path, &(struct storage){}, &totals) && totals.nr_gone);
		return;
	}
	assert(!output_open_image(&output, path, &image, &(struct storage){}, NULL));
	for (int i = 0; i < NR_SEATS; i++)
		splice_pieces(&seats[i], &output);
	assert(!output_close(&output));
}

int main(int argc, char **argv)
{
	static const struct image_ops ops = { open_stream, get_piece, read_piece, NULL,
					      close_stream };

	assert(argc == 5);
	is_ovni = !strcmp(argv[1], "ovni");
	has_holes = !strcmp(argv[2], "holes");
	srandom(strtoul(argv[3], NULL, 10));
	image = (struct image){
		.ops = &ops,
		.info = { .nr_channels = 1, .clock_hz = HZ },
		.channels[0] = { .format = is_ovni ? KTAPE_FORMAT_OVNI : KTAPE_FORMAT_XRAY,
				 .buffer_size = 2 * PACKET_SIZE,
				 .packet_size = PACKET_SIZE,
				 .stream_limit = NR_SEATS },
		.legend = legend,
		.legend_length = strlen(legend),
	};
	for (int i = 0; i < NR_SEATS; i++) {
		prepare_seat(&seats[i]);
		seats[i].cpu = -1;
	}
	for (int i = 0, which = 0; i < NR_STEPS; i++) {
		which = below(10) ? which : below(NR_SEATS);
		step(&seats[which], i / 3000 % 2);
	}
	for (int i = 0; i < NR_SEATS; i++) {
		if (seats[i].is_taken && !has_holes)
			end(&seats[i]);
		drain(&seats[i]);
		check_pieces(&seats[i]);
	}
	assert(nr_lost);
	save(argv[4]);
	printf("%llu\n", nr_closed);
	return 0;
}
