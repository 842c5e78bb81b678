// SPDX-License-Identifier: GPL-2.0-or-later
/* Who can control tracing, and who can read what it records. */
#include "guest/harness.h"

#define SYSFS "/sys/kernel/ktape"

/* A user, that user as root of a namespace, and root itself in one. */
static const char *const strangers[] = { "workload as-nobody", "workload as-nobody unshare -r",
					 "unshare -r" };

TEST_F(guest, strangers_control_nothing_whatever_the_files_modes)
{
	ASSERT_SH(0, "ktape start s -o t -e sync --trigger 'stop on sysfs'\n"
		     "find " SYSFS
		     " -type f -perm /200 >writable; chmod 666 /dev/ktape $(cat writable)\n"
		     "wc -l <writable; unshare -r id -u; workload as-nobody unshare -r id -u");
	ASSERT_LE(10, number_after(out, ""));
	ASSERT_EQ(2, count_matches(out, "^0$"));
	for (size_t i = 0; i < ARRAY_SIZE(strangers); i++) {
		ASSERT_SH(1, "%s ktape stop s", strangers[i]);
		EXPECT_MATCH(err, "no permission to open /dev/ktape");
		sh("%s sh -c 'for file in $(cat writable); do echo 1 | dd of=$file 2>&1 |\n"
		   "grep -q \"not permitted\" && echo refused || echo $file; done' | uniq",
		   strangers[i]);
		EXPECT_STREQ("refused\n", out);
	}
	EXPECT_EQ(1, sh_number("cat " SYSFS "/sessions/s/enable"));
	ASSERT_SH(0, "ktape destroy s && rmmod ktape && insmod /ktape.ko");
}

TEST_F(guest, users_can_read_only_the_version)
{
	ASSERT_SH(0, "ktape start s -o t -e sync --rotate && sync && ktape rotate s");
	for (size_t i = 0; i < 2; i++) {
		sh("for file in $(find " SYSFS
		   " /run/ktape t /dev/ktape* ! -type d); do echo $file; done >all\n"
		   "%s sh -c 'for file in $(cat all); do (: <$file) 2>/dev/null && echo $file; done'",
		   strangers[i]);
		EXPECT_STREQ(SYSFS "/version\n", out);
	}
}

TEST_F(guest, every_file_with_events_is_private)
{
	ASSERT_SH(
		0,
		"set -e; umask 0\n"
		"ktape record -o ctf --checksum -e sched -- true\n"
		"ktape record -o xray --format xray --threads 2 -e sync -- sync\n"
		"ktape record -o ovni --format ovni --threads 2 -- sync\n"
		"ktape record -o flight --flight -e sched -- true\n"
		"ktape record -o - -e sched -- true | ktape receive - -o received\n"
		"for trace in ctf xray ovni; do ktape slice $trace -o $trace.slice --begin +0s; done\n"
		"ktape export ctf --to perfetto -o perfetto; ktape export xray --to xray -o joined\n"
		"ktape view ctf -o page.html\n"
		"find * -prune -perm /077; find . -type f -perm /077; find . -type f | wc -l >&2");
	EXPECT_STREQ("", out);
	EXPECT_MATCH(err, "^[3-9][0-9]$");
}

TEST_HARNESS_MAIN
