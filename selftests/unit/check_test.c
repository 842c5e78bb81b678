// SPDX-License-Identifier: GPL-2.0-or-later
/* The golden traces, whole and damaged, as the pieces of a crash dump. */
#include <sys/param.h>

#include <ktape/ctf.h>

#include "fake_image.h"
#include "guest/harness.h"
#include "read/metadata.h"
#include "recover/check.h"

#define GOLDEN "selftests/golden/"
#define PAGE 4096

FIXTURE(ctf)
{
	struct fake_image fake;
	struct fake_stream *stream;
	struct checker *checker;
	struct piece piece;
	size_t file_size;
	char *metadata;
	char copy[32];
};

FIXTURE_VARIANT(ctf)
{
	const char *trace, *file;
	enum ktape_layout layout;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(ctf, first_version) { GOLDEN "ctf-1", "events_0" };
FIXTURE_VARIANT_ADD(ctf, packed_0) { GOLDEN "ctf-1-every-kind", "events_0" };
FIXTURE_VARIANT_ADD(ctf, packed_1) { GOLDEN "ctf-1-every-kind", "events_1" };
FIXTURE_VARIANT_ADD(ctf, state) { GOLDEN "ctf-1-every-kind", "state_0" };
FIXTURE_VARIANT_ADD(ctf, aligned_0) { GOLDEN "ctf-1-every-kind", "aligned_0", KTAPE_LAYOUT_ALIGNED };
FIXTURE_VARIANT_ADD(ctf, aligned_1) { GOLDEN "ctf-1-every-kind", "aligned_1", KTAPE_LAYOUT_ALIGNED };
/* clang-format on */

static char *read_from(const char *folder, const char *name, size_t *size)
{
	char path[256];

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	return read_file(path, size);
}

/* Each file is one packet, and babeltrace2 counts its events. */
FIXTURE_SETUP(ctf)
{
	const uint32_t header_size =
		variant->layout == KTAPE_LAYOUT_ALIGNED ? 88 : sizeof(struct ktape_ctf_packet);
	struct ktape_ctf_packet *packet =
		(void *)read_from(variant->trace, variant->file, &self->file_size);
	size_t length;

	fake_image_init(&self->fake, false);
	self->metadata = read_from(variant->trace, "metadata", &length);
	self->fake.image.metadata = self->metadata;
	self->fake.image.metadata_length = length;
	self->fake.image.channels[packet->stream_id].layout = variant->layout;
	self->stream = &self->fake.streams[packet->stream_id][0];
	self->stream->bytes = (void *)packet;
	self->checker = checker_create(&self->fake.image);
	ASSERT_NE(NULL, self->checker);

	snprintf(self->copy, sizeof(self->copy), "/tmp/check_test.XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->copy));
	ASSERT_SH(0, "cp %s/metadata %s/%s %s", variant->trace, variant->trace, variant->file,
		  self->copy);
	self->piece =
		(struct piece){ .time_begin = packet->timestamp_begin,
				.time_end = packet->timestamp_end,
				.place = header_size,
				.size = self->file_size - header_size,
				.nr_events = sh_number("babeltrace2 %s | wc -l", self->copy) };
}

FIXTURE_TEARDOWN(ctf)
{
	sh("rm -r %s", self->copy);
	checker_free(self->checker);
	free(self->stream->bytes);
	free(self->metadata);
}

#define CHECK_WITH(change)                                                   \
	({                                                                   \
		struct piece piece = self->piece;                            \
		change;                                                      \
		checker_check(self->checker, &self->stream->stream, &piece); \
	})

TEST_F(ctf, passes_only_as_it_was_sealed)
{
	const struct ktape_ctf_packet *packet = (void *)self->stream->bytes;
	const struct piece whole = self->piece;

	if (variant->layout == KTAPE_LAYOUT_ALIGNED) {
		self->piece.place -= 7;
		self->piece.size += 7;
	}
	ASSERT_EQ(0, checker_check(self->checker, &self->stream->stream, &self->piece));
	EXPECT_EQ(whole.place, self->piece.place);
	EXPECT_EQ(packet->content_size / 8, self->piece.place + self->piece.size);

	EXPECT_EQ(0, CHECK_WITH(piece.size = piece.nr_events = 0));
	EXPECT_EQ(PIECE_IS_GONE, CHECK_WITH(piece.size--));
	EXPECT_EQ(PIECE_IS_GONE, CHECK_WITH(piece.nr_events--));
	EXPECT_EQ(PIECE_IS_GONE, CHECK_WITH(piece.nr_events++));
	EXPECT_EQ(PIECE_IS_GONE, CHECK_WITH(piece.time_end = piece.time_begin));
	EXPECT_EQ(PIECE_IS_GONE, CHECK_WITH(piece.time_begin = piece.time_end));
	EXPECT_EQ(PIECE_IS_GONE, CHECK_WITH(piece.time_end = UINT64_MAX - 1));
	EXPECT_EQ(PIECE_IS_GONE, CHECK_WITH(self->stream->hole = piece.place + piece.size - 1));
}

TEST_F(ctf, a_zeroed_or_scrambled_page_is_found)
{
	uint8_t *page = self->stream->bytes + self->piece.place;
	const size_t size = MIN(PAGE, self->file_size) - self->piece.place;

	EXPECT_EQ(PIECE_IS_GONE, CHECK_WITH(memset(page, 0, size)));
	for (int round = 0; round < 200; round++) {
		for (size_t i = 0; i < size; i++)
			page[i] = random();
		ASSERT_EQ(PIECE_IS_GONE, CHECK_WITH());
	}
}

/* Every change that passes is kept, so in the end all bytes that may change have changed. */
TEST_F(ctf, babeltrace_reads_whatever_passes)
{
	struct ktape_ctf_packet *packet = (void *)self->stream->bytes;
	int nr_refused = 0;
	FILE *file;

	for (uint32_t round = 0; round < 8 * self->piece.size; round++) {
		uint8_t *byte = self->stream->bytes + self->piece.place + round % self->piece.size;
		const uint8_t was = *byte;

		*byte = random();
		if (CHECK_WITH()) {
			*byte = was;
			nr_refused++;
		}
	}
	EXPECT_LT(self->piece.nr_events, nr_refused);
	ASSERT_EQ(0, checker_check(self->checker, &self->stream->stream, &self->piece));
	packet->content_size = (self->piece.place + self->piece.size) * 8ULL;
	ASSERT_EQ(0, chdir(self->copy));
	file = fopen(variant->file, "w");
	ASSERT_EQ(1, fwrite(self->stream->bytes, self->file_size, 1, file));
	fclose(file);
	ASSERT_CLEAN_CTF(". -o dummy");
}

/* The sanitizers are the judges of those that parse. */
TEST(damaged_metadata_is_refused_or_harmless)
{
	size_t length;
	char *text = read_file(GOLDEN "ctf-1-every-kind/metadata", &length);
	int nr_refused = 0;

	ASSERT_NE(NULL, freopen("/dev/null", "w", stderr));
	for (size_t i = 1; i < length; i += 7) {
		char *copy = memcpy(malloc(length), text, length);
		struct ctf_metadata *metadata;

		copy[i] = "0[{};\"\\ 9"[i % 10];
		metadata = ctf_metadata_parse(copy, length);
		nr_refused += !metadata;
		ctf_metadata_free(metadata);
		copy = realloc(copy, i);
		metadata = ctf_metadata_parse(copy, i);
		ASSERT_TRUE(!metadata || memchr(copy + i - 4, ';', 4));
		ctf_metadata_free(metadata);
		free(copy);
	}
	EXPECT_LT(length / 7 / 2, nr_refused);
	free(text);
}

TEST(fields_that_ktape_never_writes_are_refused)
{
	static const char *const fields[] = {
		"u32 n; u8 a[n];", /* this one is good */
		"u32 n; u8 a[m];",
		"u8 a[n];",
		"u8 n; u8 a[n];",
		"string s[2];",
		"u8 a[4294967296];",
		"u128 a;",
		"integer { size = 3; align = 1; signed = false; } a;",
		"integer { size = 4; align = 1; signed = false; } a; u8 b; short_id c;",
		"integer { size = 8; align = 24; signed = false; } a;",
		"au64 a;",
		"struct { struct { struct { struct { struct { struct { struct { struct { u8 a; } a; } a; } a; } a; } a; } a; } a; } a;",
		"}; }; event { name = \"twice\"; id = 65535; stream_id = 0; fields := struct {",
		"}; }; event { name = \"astray\"; id = 0; stream_id = 3; fields := struct {",
	};
	char *start = read_file(GOLDEN "ctf-1-every-kind/metadata", NULL), *text;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		const int length = asprintf(
			&text,
			"%sevent { name = \"e\"; id = 65535; stream_id = 0; fields := struct { %s }; };",
			start, fields[i]);
		struct ctf_metadata *metadata = ctf_metadata_parse(text, length);

		EXPECT_EQ(!i, !!metadata) TH_LOG("%s", fields[i]);
		ctf_metadata_free(metadata);
		free(text);
	}
	free(start);
}

/* Events far longer than the window, and more steps than the checker keeps. */
TEST(long_events_of_many_classes_pass)
{
	enum {
		NR_CLASSES = 150,
		NR_STRINGS = 4000,
		LONG = 200000,
		FIRST_ID = 5000
	};
	char *start = read_file(GOLDEN "ctf-1/metadata", NULL), *text, *bytes;
	struct piece piece = { .nr_events = 2 * NR_CLASSES };
	size_t length, size;
	FILE *metadata = open_memstream(&text, &length), *events = open_memstream(&bytes, &size);
	static struct fake_image fake;
	struct checker *checker;

	fputs(start, metadata);
	for (int id = FIRST_ID; id < FIRST_ID + NR_CLASSES; id++) {
		fprintf(metadata, "event{name=\"e\";id=%d;stream_id=0;fields:=struct{", id);
		for (int i = 0; i < NR_STRINGS; i++)
			fputs("string s;", metadata);
		fputs("u32 n;u16 a[n];};};", metadata);
	}
	for (int i = 0; i < piece.nr_events; i++) {
		const struct ktape_ctf_extended header = { KTAPE_CTF_ID_EXTENDED,
							   FIRST_ID + i % NR_CLASSES };
		const uint32_t count = i % 100 ? i : LONG;

		fwrite(&header, sizeof(header), 1, events);
		fprintf(events, "%*s", count, "");
		for (int j = 0; j < NR_STRINGS; j++)
			fputc(0, events);
		fwrite(&count, sizeof(count), 1, events);
		fprintf(events, "%*s", 2 * count, "");
	}
	fclose(metadata);
	fclose(events);

	fake_image_init(&fake, false);
	fake.image.metadata = text;
	fake.image.metadata_length = length;
	fake.streams[0][0].bytes = (uint8_t *)bytes;
	piece.size = size;
	checker = checker_create(&fake.image);
	ASSERT_NE(NULL, checker);
	EXPECT_EQ(0, checker_check(checker, &fake.streams[0][0].stream, &piece));
	fake.streams[0][0].hole = 2 * LONG;
	EXPECT_EQ(PIECE_IS_GONE, checker_check(checker, &fake.streams[0][0].stream, &piece));
	checker_free(checker);
	free(start);
	free(text);
	free(bytes);
}

FIXTURE(xtrace)
{
	struct fake_image fake;
	struct fake_stream *stream;
	struct checker *checker;
	struct piece piece;
};

FIXTURE_VARIANT(xtrace)
{
	const char *file;
	uint32_t channel, nr_events, first_record;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(xtrace, instructions) { "xtrace.1798175099.1.hint9.xinsndata.bin", 0, 210 };
FIXTURE_VARIANT_ADD(xtrace, snapshots) { "xtrace.1798175099.1.hint9.xsnapshot.bin", 1, 0, 24 };
FIXTURE_VARIANT_ADD(xtrace, tasks) { "capture.1798175099.1.tasks", 2, 0, 48 };
/* clang-format on */

FIXTURE_SETUP(xtrace)
{
	size_t size;

	fake_image_init(&self->fake, true);
	self->stream = &self->fake.streams[variant->channel][0];
	self->stream->bytes = (void *)read_from(GOLDEN "xtrace-1", variant->file, &size);
	self->piece = (struct piece){ .size = size, .nr_events = variant->nr_events };
	self->checker = checker_create(&self->fake.image);
	ASSERT_NE(NULL, self->checker);
}

FIXTURE_TEARDOWN(xtrace)
{
	checker_free(self->checker);
	free(self->stream->bytes);
}

TEST_F(xtrace, passes_only_while_it_is_whole)
{
	const uint32_t first = variant->first_record;
	uint8_t *page = self->stream->bytes + first;
	const size_t size = MIN(PAGE, self->piece.size) - first;

	EXPECT_EQ(0, CHECK_WITH());
	EXPECT_EQ(0, CHECK_WITH(piece.position = UNKNOWN_POSITION));
	EXPECT_EQ(0, CHECK_WITH(piece.position = piece.place = first; piece.size -= first));
	EXPECT_EQ(0, CHECK_WITH(piece.size = piece.nr_events = 0));
	EXPECT_EQ(first ? PIECE_IS_GONE : 0, CHECK_WITH(piece.position = 1000));
	EXPECT_EQ(PIECE_IS_GONE, CHECK_WITH(piece.size--));
	EXPECT_EQ(PIECE_IS_GONE, CHECK_WITH(piece.nr_events++));
	EXPECT_EQ(PIECE_IS_GONE, CHECK_WITH(memset(page, 0, size)));
	for (int round = 0; round < 200; round++) {
		for (size_t i = 0; i < size; i++)
			page[i] = random();
		ASSERT_EQ(PIECE_IS_GONE, CHECK_WITH());
	}
}

TEST_HARNESS_MAIN
