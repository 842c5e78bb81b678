// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Saving what is left of made-up captures. Instruction n is a mark with that number,
 * a snapshot has the number in X0, and the tid of the task is n / TASK_EVERY + 1.
 */
#include "arm64/subject.h"
#include "arm64/xtrace_reader.h"
#include "daemon/stretch.h"
#include "fake_image.h"
#include "guest/harness.h"

#define PIECE_EVERY 70
#define SNAPSHOT_EVERY 100
#define TASK_EVERY 150

#define HINT_END ((uint64_t)KTAPE_XTRACE_END_HINT << KTAPE_XTRACE_TAG_END_SHIFT)
#define MAIN KTAPE_XTRACE_TAG_MAIN

static uint8_t memory[FAKE_CHANNELS][FAKE_CPUS][1 << 16];
static struct image_totals totals;
static struct fake_image fake;
static struct xtrace trace;

static struct piece *last_piece(struct fake_stream *stream)
{
	return &stream->pieces[stream->stream.nr_pieces - 1];
}

/* A capture's number is also its time. */
static void add_piece(struct fake_stream *stream, uint32_t capture)
{
	const struct piece last = stream->stream.nr_pieces ? *last_piece(stream) : (struct piece){};

	stream->pieces[stream->stream.nr_pieces++] = (struct piece){
		.seq = last.seq + 1,
		.time_begin = 10ULL * capture,
		.events_before = last.events_before + last.nr_events,
		.tag = capture,
		.position = last.tag == capture ? last.position + last.size : 0,
		.place = last.place + last.size,
	};
}

static void put(struct fake_stream *stream, const void *data, size_t size)
{
	struct piece *piece = last_piece(stream);

	memcpy(stream->bytes + piece->place + piece->size, data, size);
	piece->size += size;
}

static uint64_t offset_in(struct fake_stream *stream)
{
	return last_piece(stream)->position + last_piece(stream)->size;
}

static void put_instruction(uint32_t cpu, uint32_t capture, uint64_t n)
{
	static const uint8_t registers[1 + 32 * 8] = { ITEM_ALLGPR };
	struct fake_stream *stream = &fake.streams[INSTRUCTIONS][cpu];
	const bool has_pc = !(n % (SNAPSHOT_EVERY / 2));
	const uint64_t pc = 0x1000 + 4 * n;
	char line[64];

	if (n && !(n % PIECE_EVERY))
		add_piece(stream, capture);
	if (!(n % TASK_EVERY)) {
		add_piece(&fake.streams[TASKS][cpu], capture);
		put(&fake.streams[TASKS][cpu], line,
		    sprintf(line, "%lu\t%lu\t%lu\t1\ta b\n", offset_in(stream), n,
			    n / TASK_EVERY + 1));
		put(stream, registers, n ? sizeof(registers) : 0);
	}
	if (!(n % SNAPSHOT_EVERY)) {
		const uint64_t snapshot[178] = { 0, offset_in(stream), n, n, n, [177] = 128 };

		if (n)
			add_piece(&fake.streams[SNAPSHOTS][cpu], capture);
		put(&fake.streams[SNAPSHOTS][cpu], snapshot, sizeof(snapshot));
	}
	put(stream, &(uint8_t){ has_pc ? ITEM_PCINST : ITEM_INST }, 1);
	put(stream, &pc, has_pc ? sizeof(pc) : 0);
	put(stream, &(uint32_t){ MARK_OPCODE(n) }, sizeof(uint32_t));
	last_piece(stream)->nr_events++;
}

/* Only the last pieces have @tags. */
static void record(uint32_t cpu, uint32_t capture, uint32_t count, uint64_t tags)
{
	const struct ktape_xtrace_header header = xtrace_header(128, 0);

	for (int i = 0; i < FAKE_CHANNELS; i++) {
		fake.streams[i][cpu].bytes = memory[i][cpu];
		add_piece(&fake.streams[i][cpu], capture);
	}
	put(&fake.streams[SNAPSHOTS][cpu], &header, sizeof(header));
	put(&fake.streams[TASKS][cpu], XTRACE_TASKS_HEADING, strlen(XTRACE_TASKS_HEADING));
	for (uint32_t n = 0; n < count; n++)
		put_instruction(cpu, capture, n);
	for (int i = 0; i < FAKE_CHANNELS; i++)
		last_piece(&fake.streams[i][cpu])->tag |= tags;
}

static void overwrite(uint32_t channel, uint32_t cpu, uint32_t count)
{
	struct fake_stream *stream = &fake.streams[channel][cpu];

	stream->stream.nr_pieces -= count;
	memmove(stream->pieces, stream->pieces + count,
		stream->stream.nr_pieces * sizeof(stream->pieces[0]));
}

FIXTURE(image)
{
	char path[32];
};

FIXTURE_SETUP(image)
{
	fake_image_init(&fake, true);
	snprintf(self->path, sizeof(self->path), "/tmp/image_test.XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->path));
	ASSERT_EQ(0, chdir(self->path));
}

FIXTURE_TEARDOWN(image)
{
	sh("rm -r %s", self->path);
}

static void save(struct __test_metadata *_metadata)
{
	ASSERT_EQ(0, image_save(&fake.image, "t", &(struct storage){}, &totals));
	EXPECT_EQ(sh_number("cat t/*.bin t/*.tasks | wc -c"), totals.bytes);
	EXPECT_EQ(sh_number("ls t/*.json | wc -l"), totals.nr_captures);
	for (int i = 0; i < FAKE_CHANNELS * FAKE_CPUS; i++) {
		const struct fake_stream *stream = &fake.streams[i / FAKE_CPUS][i % FAKE_CPUS];

		EXPECT_FALSE(stream->is_open);
		EXPECT_EQ(stream->stream.nr_pieces, stream->nr_released);
	}
}

/* The files of @name, such as "10.0", have the instructions from @first up to @end. */
static void expect_stream(struct __test_metadata *_metadata, const char *name, uint32_t first,
			  uint32_t end, uint32_t nr_snapshots)
{
	char pattern[64];
	uint32_t n = first;

	snprintf(pattern, sizeof(pattern), "t/xtrace.%s*", name);
	ASSERT_STREQ("", xtrace_load_tail(&trace, pattern));
	ASSERT_EQ(end - first, trace.nr_instructions);
	ASSERT_EQ(nr_snapshots, trace.nr_snapshots);
	for (const struct item *item = trace.items; item < trace.items + trace.nr_items; item++) {
		if (is_instruction(item))
			ASSERT_EQ(MARK_OPCODE(n++), item->opcode);
	}
	for (const uint8_t *at = trace.snapshots; nr_snapshots--; at += trace.snapshot_size)
		EXPECT_EQ(first + get_u64(at + 16), get_u64(at + 32));
}

static void expect_tasks(struct __test_metadata *_metadata, const char *name, const char *lines)
{
	ASSERT_SH(0, "cat t/capture.%s.tasks", name);
	ASSERT_EQ(out, strstr(out, XTRACE_TASKS_HEADING));
	EXPECT_STREQ(lines, out + strlen(XTRACE_TASKS_HEADING));
}

#define EXPECT_SUMMARY(name, pattern)                                    \
	do {                                                             \
		ASSERT_SH(0, "tr -d ' \"\\n' <t/capture.%d.json", name); \
		EXPECT_MATCH(out, pattern);                              \
	} while (0)

TEST_F(image, whole_capture_is_saved_byte_for_byte)
{
	static const char *const names[] = { "t/xtrace.10.1.hint9.xinsndata.bin",
					     "t/xtrace.10.1.hint9.xsnapshot.bin",
					     "t/capture.10.1.tasks" };
	size_t size;

	record(0, 1, 0, HINT_END);
	record(1, 1, 500, HINT_END);
	last_piece(&fake.streams[TASKS][1])->tag |= MAIN;
	save(_metadata);
	for (int i = 0; i < FAKE_CHANNELS; i++) {
		char *data = read_file(names[i], &size);

		ASSERT_EQ(offset_in(&fake.streams[i][1]), size);
		EXPECT_EQ(0, memcmp(data, memory[i][1], size));
		free(data);
	}
	expect_stream(_metadata, "10.0.hint13", 0, 0, 0);
	EXPECT_SUMMARY(
		10,
		"end:hint,cpus:..cpu:0,main:false,instructions:0},.cpu:1,main:true,instructions:500}");
}

TEST_F(image, overwritten_stream_begins_at_its_oldest_snapshot)
{
	record(0, 1, 500, MAIN);
	overwrite(INSTRUCTIONS, 0, 2);
	overwrite(TASKS, 0, 1);
	record(1, 1, 500, 0);
	overwrite(INSTRUCTIONS, 1, 1);
	overwrite(SNAPSHOTS, 1, 3);
	save(_metadata);
	expect_stream(_metadata, "10.0.hint9", 200, 500, 3);
	expect_tasks(_metadata, "10.0",
		     "0\t0\t2\t1\ta b\n516\t100\t3\t1\ta b\n1547\t250\t4\t1\ta b\n");
	expect_stream(_metadata, "10.1.hint13", 300, 500, 2);
	expect_tasks(_metadata, "10.1", "0\t0\t3\t1\ta b\n774\t150\t4\t1\ta b\n");
	EXPECT_SUMMARY(
		10, "end:running,.*instructions:300,skipped:200}.*instructions:200,skipped:300}");
	EXPECT_EQ(500, totals.nr_instructions);
	EXPECT_EQ(500, totals.nr_earlier);
}

TEST_F(image, nothing_points_beyond_the_instructions)
{
	record(0, 1, 500, 0);
	fake.streams[INSTRUCTIONS][0].stream.nr_pieces = 4;
	save(_metadata);
	expect_stream(_metadata, "10.0", 0, 280, 3);
	expect_tasks(_metadata, "10.0", "0\t0\t1\t1\ta b\n774\t150\t2\t1\ta b\n");
}

TEST_F(image, with_no_snapshot_a_stream_begins_at_a_basic_block)
{
	for (int cpu = 0; cpu < FAKE_CPUS; cpu++) {
		record(cpu, 1, 400, HINT_END);
		overwrite(INSTRUCTIONS, cpu, 3);
	}
	fake.streams[SNAPSHOTS][0].stream.nr_pieces = 3;
	for (int i = 0; i < FAKE_PIECES; i++)
		fake.streams[INSTRUCTIONS][1].pieces[i].position = UNKNOWN_POSITION;
	ASSERT_NE(NULL, freopen("said", "w", stderr));
	save(_metadata);
	fflush(stderr);
	ASSERT_SH(0, "grep 'no register snapshot survived for 2 of' said");
	expect_stream(_metadata, "10.0", 250, 400, 0);
	expect_tasks(_metadata, "10.0", "0\t0\t2\t1\ta b\n258\t50\t3\t1\ta b\n");
	expect_stream(_metadata, "10.1", 250, 400, 0);
	expect_tasks(_metadata, "10.1", "");
	EXPECT_SUMMARY(10, "skipped:250}.*skipped:null}");
}

TEST_F(image, what_follows_a_gap_is_another_capture)
{
	record(0, 1, 700, HINT_END | MAIN);
	fake.streams[INSTRUCTIONS][0].is_gone[2] = true;
	fake.streams[SNAPSHOTS][0].is_gone[4] = true;
	fake.streams[TASKS][0].is_gone[3] = true;
	record(1, 1, 100, HINT_END);
	save(_metadata);
	expect_stream(_metadata, "10.0.hint9", 0, 140, 2);
	expect_stream(_metadata, "10.1", 0, 100, 1);
	EXPECT_SUMMARY(10, "end:damaged");
	expect_stream(_metadata, "11.0.hint9", 300, 700, 3);
	expect_tasks(_metadata, "11.0", "774\t150\t4\t1\ta b\n1805\t300\t5\t1\ta b\n");
	expect_stream(_metadata, "11.1", 0, 0, 0);
	EXPECT_SUMMARY(11, "end:hint.*skipped:300}.*skipped:null}");
	EXPECT_EQ(3, totals.nr_gone);
	EXPECT_EQ(0, totals.nr_earlier);
}

TEST_F(image, each_cpu_keeps_its_own_share_of_the_captures)
{
	for (int capture = 1; capture <= 4; capture++) {
		record(0, capture, capture == 2 ? 30 : 0, HINT_END);
		record(1, capture, capture == 4 ? 0 : 200, HINT_END | MAIN);
	}
	overwrite(INSTRUCTIONS, 1, 7);
	save(_metadata);
	EXPECT_EQ(3, totals.nr_captures);
	expect_stream(_metadata, "20.0.hint13", 0, 30, 1);
	expect_stream(_metadata, "20.1.hint9", 0, 0, 0);
	expect_stream(_metadata, "30.0.hint13", 0, 0, 0);
	expect_stream(_metadata, "30.1.hint9", 100, 200, 1);
	expect_stream(_metadata, "40.1.hint9", 0, 0, 0);
	EXPECT_EQ(500, totals.nr_earlier);
}

TEST_HARNESS_MAIN
