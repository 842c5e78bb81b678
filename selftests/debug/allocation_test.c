// SPDX-License-Identifier: GPL-2.0-or-later
/* Each allocation and each copy of each ioctl fails in its turn. kmemleak looks afterwards. */
#include <fcntl.h>

#include <ktape/ktape.h>

#include "guest/calls.h"
#include "guest/harness.h"

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT 900

static int fail_nth;

/* Returns the call's result. *@is_hit says whether it came as far as its @nth chance to fail. */
static int make_failing(const struct call *call, unsigned int nth, bool *is_hit)
{
	char text[16] = "", arg[4096];
	int ret;

	call_prepare(call, arg);
	dprintf(fail_nth, "%u", nth);
	ret = call_make(call, arg);
	pread(fail_nth, text, sizeof(text) - 1, 0);
	dprintf(fail_nth, "0");
	*is_hit = nth && !strtol(text, NULL, 10);
	return ret;
}

/* A failure may leave a session of no use, or not show, so this makes sessions until all are tried. */
TEST_F(guest, every_failure_is_survived)
{
	unsigned int *tried = calloc(nr_calls, sizeof(*tried)), nr_failures = 0;
	size_t nr_done = 0;

	ASSERT_SH(
		0,
		"cd /sys/kernel/debug; [ -d failslab ] || mount -t debugfs none .; cd $PWD\n"
		"for file in fail*/verbose fail*/ignore-gfp-* fail*/min-order; do echo 0 >$file; done");
	calls_begin();
	fail_nth = open("/proc/thread-self/fail-nth", O_RDWR);
	ASSERT_LE(0, fail_nth);
	while (nr_done < nr_calls) {
		bool is_clean = true;

		for (size_t i = 0; i < nr_calls;) {
			bool is_hit;
			const int ret =
				make_failing(&calls[i], i == nr_done ? ++tried[i] : 0, &is_hit);

			if (ret < 0 && !is_hit) {
				ASSERT_FALSE(is_clean)
				TH_LOG("%s: %s", calls[i].name, strerror(-ret));
				break;
			}
			nr_failures += ret < 0;
			nr_done += i == nr_done && !is_hit;
			is_clean &= !is_hit;
			i += ret >= 0;
		}
		calls_end_session();
	}
	free(tried);
	TH_LOG("%u failures", nr_failures);
	EXPECT_LT(200, nr_failures);
	close(files[FILE_DEVICE]);
	close(files[FILE_USER]);
	ASSERT_SH(0, "cat " KTAPE_SYSFS "/memory_used; rmmod ktape && insmod /ktape.ko");
	EXPECT_STREQ("0\n", out);
}

TEST_HARNESS_MAIN
