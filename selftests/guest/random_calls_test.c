// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Seeded nonsense for the module's own files. The runner fails on any warning of the kernel; these
 * check that the nonsense got somewhere, and that the module is whole afterwards.
 */
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <sys/mman.h>

#include <ktape/ktape.h>

#include "guest/calls.h"
#include "guest/harness.h"

#define PICK(array) ((array)[random() % ARRAY_SIZE(array)])

static unsigned int from_environment(const char *name, unsigned int otherwise)
{
	const char *text = getenv(name);

	return text ? strtoul(text, NULL, 0) : otherwise;
}

/* Returns how many rounds to make. The limit keeps random sizes from taking long. */
static unsigned int begin(struct __test_metadata *_metadata)
{
	ASSERT_SH(0, "echo 32M >" KTAPE_SYSFS "/memory_limit");
	srandom(from_environment("KTAPE_SEED", 1));
	return from_environment("KTAPE_ROUNDS", 20);
}

static void check_module(struct __test_metadata *_metadata)
{
	ASSERT_SH(0,
		  "cd " KTAPE_SYSFS "; for name in $(ls sessions); do echo $name >destroy; done\n"
		  "cat memory_used");
	EXPECT_STREQ("0\n", out);
	ASSERT_SH(0,
		  "rmmod ktape && insmod /ktape.ko &&\n"
		  "ktape record -o t -F --no-state-dump -e sys_enter_getppid workload getppid 9");
	EXPECT_MATCH(err, "recorded 9 events");
}

static uint32_t random_word(void)
{
	static const uint32_t edges[] = { 0,	 1,	  2,	      3,	  4,	   8,
					  63,	 64,	  255,	      0x101,	  4096,	   4097,
					  65536, 1 << 20, 0x7fffffff, 0x80000000, ~0U - 1, ~0U };

	return random() % 4 ? PICK(edges) : (uint32_t)random() << 1 ^ random();
}

/* Most fields are near one end or the other, with a long name between. */
static void spoil(const struct call *call, uint32_t *arg)
{
	const size_t nr_words = call->size / sizeof(*arg) + 1, near = nr_words < 20 ? nr_words : 20;

	do {
		const size_t at = random() % 3 ? random() % nr_words :
				  random() % 2 ? random() % near :
						 nr_words - 1 - random() % near;

		if (random() % 16)
			arg[at] = random() % 2 ? random_word() : arg[at] ^ 1U << random() % 32;
		else
			memset(arg + at, 'x', (nr_words - at) * sizeof(*arg));
	} while (random() % 3 == 0);
	/* Hints would wait for a reader to answer. They have a test of their own. */
	if (call->command == KTAPE_IOC_SESSION_CREATE)
		((struct ktape_session_attr *)arg)->flags &= ~KTAPE_SESSION_HINT_GATE;
}

/* What else a reader can do with its files. */
static void poke(int fd, int pipe_ends[2])
{
	const size_t length = random_word() % (1 << 20) + 1;
	char *map = mmap(NULL, length, random() % 4, random() % 2 ? MAP_SHARED : MAP_PRIVATE, fd,
			 random() % 8 * sysconf(_SC_PAGESIZE));
	loff_t offset = random() % 4 ? random() % 65536 : (loff_t)random_word() << random() % 33;

	if (map != MAP_FAILED) {
		if (!mprotect(map, length, PROT_READ | PROT_WRITE))
			memset(map, 0xff, length);
		munmap(map, length);
	}
	if (splice(fd, &offset, pipe_ends[1], NULL, random_word(), SPLICE_F_NONBLOCK) > 0)
		read(pipe_ends[0], (void *)ARENA, ARENA_SIZE);
	poll(&(struct pollfd){ fd, -1 }, 1, 0);
	write(fd, (void *)ARENA + random_word() % ARENA_SIZE, random_word());
	if (random() % 8 == 0)
		ktape_call(fd, KTAPE_IOC(random() % 0x48),
			   (void *)((uintptr_t)random_word() << 32));
}

TEST_F(guest, spoilt_ioctls)
{
	const unsigned int nr_rounds = begin(_metadata);
	unsigned int nr_taken = 0, nr_refused = 0;
	uint32_t arg[1024];
	int ends[2];

	calls_begin();
	ASSERT_EQ(0, pipe2(ends, O_NONBLOCK));
	for (unsigned int round = 0; round < nr_rounds; round++) {
		for (const struct call *call = calls; call < calls + nr_calls; call++) {
			int ret;

			for (int i = round ? random() % 6 : 0; i > 0; i--) {
				const struct call *other =
					random() % 4 ? call : &calls[random() % nr_calls];

				spoil(other, call_prepare(other, arg));
				*(call_make(other, arg) < 0 ? &nr_refused : &nr_taken) += 1;
			}
			ret = call_make(call, call_prepare(call, arg));
			if (round)
				poke(files[call->on], ends);
			else
				ASSERT_LE(0, ret) TH_LOG("%s, as it should be", call->name);
		}
		calls_end_session();
		sh("cd " KTAPE_SYSFS "; for name in $(ls sessions); do echo $name >destroy; done");
	}
	close(files[FILE_DEVICE]);
	close(files[FILE_USER]);
	EXPECT_LT(10 * nr_rounds, nr_taken);
	EXPECT_LT(10 * nr_rounds, nr_refused);
	check_module(_metadata);
}

static size_t make_command(char *text)
{
	static const char *const firsts[] = { "a",	  "b",	      "0",	  "1",
					      "stop",	  "snapshot", "start",	  "sched_switch",
					      "!getppid", "+x:*",     "ksys_sync" };
	static const char *const words[] = {
		"mode=overwrite",
		"mode=block",
		"format=xray threads=2",
		"format=ovni threads=2",
		"layout=aligned",
		"contexts=tid,comm",
		"contexts=",
		"buffer_size=64K",
		"packet_size=16K",
		"buffer_size=",
		"threads=",
		"max_event_size=",
		"cpus=1",
		"cpus=0-",
		"pid=",
		"cgroup=/",
		"clock=boot",
		"loom=",
		"state_dump",
		"on=sysfs",
		"on=sync",
		"on=oops",
		"keep=1ms",
		"keep=",
		"times=",
		"[",
		"*x*",
		"=",
		",,",
		"\n",
		"%s%n",
	};
	size_t length = sprintf(text, "%s", PICK(firsts));

	while (random() % 2 && length < 200) {
		length += sprintf(text + length, " %s", PICK(words));
		if (text[length - 1] == '=')
			length += sprintf(text + length, "%d", (int)random_word());
	}
	if (random() % 8 == 0)
		text[random() % length] = (char)random();
	if (random() % 16)
		return length;
	memset(text + length, 'x', 5000);
	return length + random() % 5000;
}

TEST_F(guest, random_words_for_sysfs)
{
	const unsigned int nr_rounds = begin(_metadata);
	unsigned int nr_taken = 0, nr_refused = 0;
	static char text[8192];

	for (unsigned int round = 0; round < nr_rounds; round++) {
		glob_t found;

		sh("cd " KTAPE_SYSFS
		   "; echo s >create; echo c buffer_size=64K >sessions/s/add_channel");
		ASSERT_EQ(0, glob(KTAPE_SYSFS "/{create,destroy,sessions/*/{*,channels/*/{*,*/*}}}",
				  GLOB_BRACE, NULL, &found));
		for (int i = 0; i < 400; i++) {
			const char *path = found.gl_pathv[random() % found.gl_pathc];
			const int fd = open(path, O_WRONLY);

			if (fd >= 0) {
				*(write(fd, text, make_command(text)) < 0 ? &nr_refused :
									    &nr_taken) += 1;
				close(fd);
			}
			free(read_file(path, NULL));
		}
		globfree(&found);
		if (round % 2)
			sh("cd " KTAPE_SYSFS
			   "; for name in $(ls sessions); do echo $name >destroy; done");
	}
	EXPECT_LT(nr_rounds, nr_taken);
	EXPECT_LT(nr_rounds, nr_refused);
	check_module(_metadata);
}

#ifdef __aarch64__
/* The kernel writes breakpoints where a reader says that the hints are. */
TEST_F(guest, false_answers_to_scans_leave_the_program_as_it_is)
{
	const pid_t pid =
		sh_start("until [ -e go ]; do usleep 50000; done; subject regions 9 && echo whole");
	struct ktape_session_attr attr = { .flags = KTAPE_SESSION_HINT_GATE,
					   .name = "r",
					   .pid = pid };
	const int device = ktape_open(), session = ktape_session_create(device, &attr);
	unsigned int nr_answers = 0;
	uint64_t sites[512];

	begin(_metadata);
	ASSERT_EQ(0, ktape_session_start(session));
	close(creat("go", 0600));
	for (siginfo_t end = {}; !end.si_pid;
	     waitid(P_PID, pid, &end, WEXITED | WNOHANG | WNOWAIT)) {
		struct ktape_scan scan;
		const int file = ktape_scan_next(session, &scan);

		poll(NULL, 0, file < 0 ? 10 : 0);
		for (int tries = 0; file >= 0; tries++) {
			for (size_t i = 0; i < ARRAY_SIZE(sites); i++)
				sites[i] = tries < 2 ? (uint64_t)random_word() << random() % 33 :
						       i * 256 + random() % 64 * 4;
			scan.sites = (uintptr_t)sites;
			scan.nr_sites = tries < 4 ? random() % ARRAY_SIZE(sites) : 0;
			if (!ktape_scan_done(session, &scan) || tries > 4)
				break;
		}
		nr_answers += file >= 0;
		close(file);
	}
	EXPECT_EQ(0, sh_wait(pid));
	EXPECT_STREQ("whole\n", out);
	EXPECT_LT(2, nr_answers);
	close(session);
	close(device);
	check_module(_metadata);
}
#endif

TEST_HARNESS_MAIN
