// SPDX-License-Identifier: GPL-2.0-or-later
/* Spoils a golden trace, and the program that it names, at random. The sanitizers judge. */
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "fake_xtrace.h"
#include "kselftest_harness.h"

#define NR_CASES 250
#define MAX_FILES 32
#define MAX_FILE_SIZE (128 << 10)

struct original {
	char name[2 * NAME_MAX];
	uint8_t bytes[MAX_FILE_SIZE];
	size_t size;
};

static struct original originals[MAX_FILES];
static size_t nr_originals;
static const char *stream; /* the name of any file of one */

static void load(int dir, const char *name)
{
	struct original *original = &originals[nr_originals++ % MAX_FILES];
	const int fd = openat(dir, name, O_RDONLY);
	const ssize_t size = read(fd, original->bytes, MAX_FILE_SIZE);

	if (size <= 0 || size == MAX_FILE_SIZE || nr_originals > MAX_FILES)
		abort();
	original->size = size;
	snprintf(original->name, sizeof(original->name), "t/%s", name);
	if (strstr(name, "xinsndata"))
		stream = original->name;
	close(fd);
}

static void load_folder(const char *path)
{
	const int dir = open(path, O_RDONLY);
	struct dirent **entries;
	const int count = scandir(path, &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		if (entries[i]->d_name[0] != '.' && !strstr(entries[i]->d_name, ".S"))
			load(dir, entries[i]->d_name);
		free(entries[i]);
	}
	if (count < 0)
		abort();
	free(entries);
	close(dir);
}

static void save(const struct original *file)
{
	const int fd = creat(file->name, 0600);

	if (write(fd, file->bytes, file->size) != file->size)
		abort();
	close(fd);
}

static void spoil(struct original *file)
{
	static const uint8_t telling[] = { 0,	 1,    7,    9,	   0x0c, 0x1b, 0x24,
					   0x41, 0x82, 0xff, '\n', '\t', '9',  '[' };

	for (int count = 1 + random() % 4; count-- && file->size;) {
		/* The heads of files and of snapshots matter most. */
		const size_t at = random() % (random() % 3 || file->size < 64 ? file->size : 64);
		const size_t from = random() % file->size;
		const size_t room = file->size - (at > from ? at : from);

		switch (random() % 8) {
		case 0:
			file->size = at;
			break;
		case 1:
			memmove(file->bytes + at, file->bytes + from, random() % room);
			break;
		case 2:
			memset(file->bytes + at, 0xff, room < 8 ? room : 8);
			break;
		case 3 ... 4:
			file->bytes[at] = telling[random() % sizeof(telling)];
			break;
		default:
			file->bytes[at] ^= 1 << random() % 8;
		}
	}
}

/* Returns the exit status of verify, or -1 if any is out of range. */
static int run_commands(int number)
{
	static const char *const commands[] = {
		"dump t --sysroot t --merge",
		"dump t --json --skip 1100 --count 50",
		"dump t --snapshots",
		"stat t --sysroot t",

	};
	char line[3 * NAME_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (fake_call(commands[i]) > 2)
			return -1;
	}
	snprintf(line, sizeof(line), "export %s --to %s", stream, number % 2 ? "bbv" : "champsim");
	if (fake_call(line) > 2)
		return -1;
	snprintf(line, sizeof(line), "slice t --snapshot %d -n 500 -o slice%d", number % 2, number);
	return fake_call(line) > 2 ? -1 : fake_call("verify t");
}

FIXTURE(damage)
{
	char unused;
};

FIXTURE_SETUP(damage)
{
	load_folder("selftests/golden/xtrace-1-threads");
	load_folder("selftests/golden/xtrace-1-threads-root");
	fake_enter();
}

FIXTURE_TEARDOWN(damage)
{
	fake_leave();
}

/* ASAN_OPTIONS=log_path=/tmp/report keeps what a sanitizer says, and likewise UBSAN_OPTIONS. */
TEST_F_TIMEOUT(damage, harms_no_reader, 600)
{
	const int nr_cases = atoi(getenv("KTAPE_DAMAGE_CASES") ?: "0") ?: NR_CASES;
	const int log = dup(STDERR_FILENO), null = open("/dev/null", O_WRONLY);
	static struct original spoilt;
	int nr_found = 0, status;

	for (size_t i = 0; i < nr_originals; i++)
		save(&originals[i]);
	dup2(null, STDOUT_FILENO);
	dup2(null, STDERR_FILENO);
	status = run_commands(0) ? -1 : 0;
	for (int number = 1; number <= nr_cases && status >= 0; number++) {
		srandom(number);
		spoilt = originals[number % nr_originals];
		spoil(&spoilt);
		save(&spoilt);
		status = run_commands(number);
		nr_found += status == 1;
		save(&originals[number % nr_originals]);
	}
	dup2(log, STDERR_FILENO);
	EXPECT_LE(0, status);
	EXPECT_LT(nr_cases / 2, nr_found);
}

TEST_HARNESS_MAIN
