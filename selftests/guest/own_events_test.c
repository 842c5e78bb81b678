// SPDX-License-Identifier: GPL-2.0-or-later
/* The events that modules and programs declare, and marks, as babeltrace2 reads them. */
#include <ktape/event_uapi.h>

#include "guest/harness.h"

#define MODULES "/ktape/module-$(cat /job/series)"
#define EXAMPLE MODULES "/kmod/example/ktape_example.ko"
#define SEND "/sys/module/ktape_example/parameters/send"
#define NOBODY "own_subject as-nobody "
#define RECORD "ktape record --no-state-dump"

/* Leaves in @out a line for each event, without its time and CPU. */
#define ASSERT_EVENTS(path)                                                              \
	do {                                                                             \
		ASSERT_SH(0, "babeltrace2 %s | sed -E '%s'", path,                       \
			  "s/^[^)]*\\) ktape-guest //; s/ \\{ cpu_id = [0-9]+ \\},?//"); \
		ASSERT_STREQ("", err);                                                   \
	} while (0)

#define EVERY_KIND                                                                   \
	"test:numbers: { tiny = -128, least = -9223372036854775808, word = 65535, "  \
	"most = 18446744073709551615, truth = 1, mask = 0xF00D, address = 0x1234, "  \
	"single = -1.5, twice = 1e+100, mood = ( \"SAD\" : container = -2 ), "       \
	"level = ( \"top\" : container = 18446744073709551615 ), low = 5, "          \
	"wide = -2147483648, between = 9, last = -1 }\n"                             \
	"test:compound: { string = \"one\", null = \"(null)\", bad = \"(fault)\", "  \
	"full = \"abc\", pair = [ [0] = 0.25, [1] = -8 ], _words_length = 2, "       \
	"words = [ [0] = 0xBEEF, [1] = 0xFFFFFFFF ], _none_length = 0, none = [ ], " \
	"a = { flag = 1, b = { c = { d = { string = \"deep\", _words_length = 1, "   \
	"words = [ [0] = -1 ], flag = 2 } } }, after = 6 }, end = 77 }\n"            \
	"test:empty: { }\n"

#define FRAME(number, note, samples, port)                                              \
	"example:frame: { number = " number ", signal_dbm = -70, protocol = 0x86DD, "   \
	"buffer = KERNEL, link = ( \"LINK_UP\" : container = 1 ), is_urgent = 1, "      \
	"drift = -3, vlan = 4000, note = \"" note "\", device = \"eth0\", "             \
	"address = [ [0] = 0xA, [1] = 0xB, [2] = 0xC ], _samples_length = " number ", " \
	"samples = [ " samples "], route = { hops = 2, peer = { port = " port ", "      \
	"id = 18446744073709551615 } } }\n"

#define LOADED "example:loaded: { module = \"ktape_example\" }\n"

FIXTURE(own)
{
	char unused;
};

FIXTURE_SETUP(own)
{
	enter_scratch();
}

FIXTURE_TEARDOWN(own)
{
	leave_scratch();
	sh("rmmod ktape_example; [ -e /sys/kernel/ktape ] || insmod /ktape.ko; chmod 600 /dev/ktape*");
}

static const char *const layouts[] = { "packed", "aligned" };

TEST_F(own, a_program_records_every_kind_of_field)
{
	for (int i = 0; i < 2; i++) {
		ASSERT_SH(0, RECORD " -o %s --layout %s -e 'user:test:*' -- own_subject kinds",
			  layouts[i], layouts[i]);
		ASSERT_EVENTS(layouts[i]);
		EXPECT_STREQ(EVERY_KIND, out);
	}
}

TEST_F(own, a_module_comes_and_goes_during_a_session)
{
	for (int i = 0; i < 2; i++) {
		ASSERT_SH(
			0,
			RECORD
			" -o %s --layout %s -e '+example:*' -- sh -ec 'for n in 0 2; do insmod " EXAMPLE
			"; echo $n >" SEND "; rmmod ktape_example; done'",
			layouts[i], layouts[i]);
		ASSERT_EVENTS(layouts[i]);
		for (char *at = out; (at = strstr(at, "0xFFFF"));)
			memmove(mempcpy(at, "KERNEL", 6), at + 18, strlen(at + 18) + 1);
		EXPECT_STREQ(LOADED FRAME("0", "(null)", "", "8000")
				     LOADED FRAME("2", "hello", "[0] = -300, [1] = 0 ", "8002"),
			     out);
	}
	ASSERT_SH(1, "ktape list example:");
}

TEST_F(own, a_module_emits_from_any_file_and_context)
{
	ASSERT_SH(0, RECORD " -o t -e '+contexts:*' -- insmod " MODULES "/selftests/kmod/own.ko");
	ASSERT_SH(0, "rmmod own");
	ASSERT_EVENTS("t");
	EXPECT_MATCH(out, "^contexts:hello: . from = \"task\" .$");
	EXPECT_MATCH(out, "\"irq\"");
#ifdef __x86_64__
	EXPECT_MATCH(out, "\"nmi\"");
#endif
}

TEST_F(own, a_module_cannot_take_another_modules_event)
{
	size_t size;
	char *image;
	FILE *twin;

	ASSERT_SH(0, "cp " EXAMPLE " first.ko && insmod first.ko");
	image = read_file("first.ko", &size);
	for (char *at; (at = memmem(image, size, "ktape_example", 13));)
		*at = 'K';
	twin = fopen("twin.ko", "we");
	ASSERT_EQ(size, fwrite(image, 1, size, twin));
	fclose(twin);
	free(image);
	EXPECT_NE(0, sh("insmod twin.ko"));
	/* Newer kernels keep EEXIST for a module that is loaded already. */
	EXPECT_MATCH(err, "File exists|resource busy");
	ASSERT_SH(0, "ktape list example:frame");
	ASSERT_SH(0, "rmmod ktape_example && insmod twin.ko && rmmod Ktape_example");
}

TEST_F(own, a_shared_object_shares_classes_and_lets_go_at_dlclose)
{
	ASSERT_SH(0,
		  RECORD " -o t -e 'user:test:*' -- own_subject plugin /ktape/selftests/libown.so");
	EXPECT_STREQ("holds 4\nholds 2\nholds 4\nholds 2\n", out);
	ASSERT_EVENTS("t");
	EXPECT_STREQ(EVERY_KIND EVERY_KIND, out);
	EXPECT_EQ(1, sh_number("grep -c test:numbers t/metadata"));
}

TEST_F(own, filters_see_declared_fields)
{
	ASSERT_SH(0, "insmod " EXAMPLE);
	ASSERT_SH(
		0, RECORD
		" -o t -e example:frame,user:test:step --filter '(route.peer.port == 8002 && drift < 0) || (at.n == 1 && from ~ \"st*\")' -- sh -c 'for n in 1 2 3; do echo $n >" SEND
		"; done; own_subject steps'");
	ASSERT_EVENTS("t");
	EXPECT_EQ(2, count_matches(out, "."));
	EXPECT_MATCH(out, "^example:frame: . number = 2,");
	EXPECT_MATCH(out, "^test:step: .* n = 1 ");
}

TEST_F(own, marks_keep_awkward_text)
{
	ASSERT_SH(
		0, RECORD
		" -o t -e user:mark -- sh -ec 'ktape mark two words; ktape mark -- \"-%%s \\\"q\\\" \\\\\"; ktape mark \"\"; exec >" KTAPE_USER_DEVICE
		"; echo hi; printf \"a\\nb\\n\\n\" | cat; echo; printf \"cut\\0off\" | cat'");
	ASSERT_EVENTS("t");
	EXPECT_STREQ("mark: { text = \"two words\" }\n"
		     "mark: { text = \"-%s \\\"q\\\" \\\\\" }\n"
		     "mark: { text = \"\" }\n"
		     "mark: { text = \"hi\" }\n"
		     "mark: { text = \"a\\nb\\n\" }\n"
		     "mark: { text = \"\" }\n"
		     "mark: { text = \"cut\" }\n",
		     out);
	ASSERT_SH(2, "ktape mark");
}

TEST_F(own, the_mode_of_the_device_admits_programs_to_nothing_else)
{
	ASSERT_SH(0, "rmmod ktape && insmod /ktape.ko");
	ASSERT_SH(1, NOBODY "ktape mark no");
	EXPECT_MATCH(err, "chmod 666 /dev/ktape-user");
	ASSERT_SH(0, RECORD " -o t -e 'user:*' -- sh -ec '" NOBODY
			    "shop no; chmod 666 /dev/ktape*; " NOBODY "shop tea'");
	ASSERT_EVENTS("t");
	EXPECT_STREQ(
		"mark: { text = \"1 customers\" }\n"
		"shop:sale: { item = \"tea\", price = 2.5, payment = ( \"CASH\" : container = 0 ), _coins_length = 2, coins = [ [0] = 200, [1] = 50 ], shelf = { aisle = 4, height = 1.25 } }\n",
		out);
	EXPECT_NE(0, sh(NOBODY "cat /dev/ktape"));
	EXPECT_MATCH(err, "not permitted");
}

TEST_F(own, an_oversized_event_is_counted_as_lost)
{
	ASSERT_SH(
		0, RECORD
		" -o small --max-event-size 1K -e 'user:*' -- sh -ec 'own_subject blobs 500 400 2000 0 0 2000 2000000 0 0 2000000 -1 0 1 1; dd if=/dev/zero of=" KTAPE_USER_DEVICE
		" bs=2M count=1 2>/dev/null'");
	EXPECT_MATCH(err, "(^| )6 lost");
	ASSERT_SH(0, "babeltrace2 small | grep -o 'length = [0-9]*'");
	EXPECT_STREQ("length = 500\nlength = 1\n", out);

	ASSERT_SH(0,
		  RECORD " -o large --max-event-size 32K -e 'user:*' -- own_subject blobs 3 20000");
	EXPECT_EQ(20000, sh_number("babeltrace2 large | cut -d'\"' -f2 | tr -d '\\n' | wc -c"));
}

TEST_F(own, threads_and_children_emit_after_all_descriptors_are_closed)
{
	ASSERT_SH(0, RECORD " -o t -e 'user:*' -- own_subject daemonize file");
	ASSERT_EVENTS("t");
	EXPECT_EQ(400, count_matches(out, "\"thread\""));
	EXPECT_EQ(100, count_matches(out, "\"child\""));
	EXPECT_EQ(100, count_matches(out, "\"parent\""));
	EXPECT_EQ(1, count_matches(out, "\"done\""));
	ASSERT_SH(0, "cat file");
	EXPECT_STREQ("mine", out);
}

TEST_F(own, a_disabled_event_evaluates_nothing_even_without_the_module)
{
	EXPECT_EQ(3, sh_number(RECORD " -o t -e user:test:step -- own_subject steps"));
	EXPECT_EQ(0, sh_number("own_subject steps"));
	ASSERT_SH(0, "rmmod ktape");
	EXPECT_EQ(0, sh_number("own_subject steps"));
	EXPECT_STREQ("", err);
	ASSERT_SH(1, "ktape mark no");
	EXPECT_MATCH(err, "not loaded");
}

TEST_HARNESS_MAIN
