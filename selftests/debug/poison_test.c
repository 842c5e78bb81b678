// SPDX-License-Identifier: GPL-2.0-or-later
/* This kernel fills the memory that it hands out with patterns, and none may reach a trace. */
#include <ftw.h>

#include "guest/harness.h"

#define EVENTS "-e sched,irq,syscalls,signal,task,timer,kmem:kmalloc,user:* "
#define WORK " -- sh -c 'echo >file; workload paths; ktape mark hello; kill -URG $$; sync'"

static size_t nr_bytes, nr_poisoned;

/* The slab allocator's, and the page allocator's. Addresses of programs have some of the second. */
static int search(const char *path, const struct stat *status, int type)
{
	size_t size = 0;
	char *bytes = type == FTW_F ? read_file(path, &size) : NULL;

	if (size && (memmem(bytes, size, "\x6b\x6b\x6b\x6b", 4) ||
		     memmem(bytes, size, "\xaa\xaa\xaa\xaa\xaa\xaa\xaa", 7))) {
		printf("# poison in %s\n", path);
		nr_poisoned++;
	}
	nr_bytes += size;
	free(bytes);
	return 0;
}

TEST_F(guest, no_trace_has_any)
{
	static const char *const options[] = {
		EVENTS "--function ksys_sync" WORK,
		EVENTS
		"--layout aligned --context tid,vpid,comm,mode,size,sequence,kernel-stack,user-stack" WORK,
		EVENTS "--flight --trigger 'stop on sync'" WORK,
		"--format xray --threads 8 -e syscalls --function ksys_sync" WORK,
		"--format ovni --threads 8" WORK,
		"--xtrace thread --threads 2 --start main -- subject regions 9",
		"--xtrace core -- subject regions 9",
	};

	ASSERT_EQ(
		1,
		sh_number(
			"grep -q page_poison=1 /proc/cmdline && cat /sys/kernel/slab/kmalloc-4k/poison"));
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		ASSERT_SH(0, "ktape record -F -o t/%zu %s", i, options[i]);
	ASSERT_EQ(0, ftw("t", search, 8));
	EXPECT_LT(500000, nr_bytes);
	EXPECT_EQ(0, nr_poisoned);
}

TEST_HARNESS_MAIN
