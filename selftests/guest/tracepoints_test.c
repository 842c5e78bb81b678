// SPDX-License-Identifier: GPL-2.0-or-later
/* Every event of the running kernel and of its modules is on offer, and can be recorded. */
#include <fcntl.h>
#include <search.h>
#include <sys/syscall.h>

#include <ktape/ktape.h>

#include "guest/harness.h"
#include "guest/tracefs.h"

#define SESSIONS "/sys/kernel/ktape/sessions"
#define SYS_ENTER TRACEFS "/events/raw_syscalls/sys_enter"

/* The events whose fields are ktape's own choice. */
static bool is_builtin(const char *event)
{
	static const char *const builtins[] = {
		"sched:sched_switch",	    "sched:sched_waking",	"sched:sched_wakeup",
		"sched:sched_wakeup_new",   "sched:sched_migrate_task", "sched:sched_process_fork",
		"sched:sched_process_exec", "sched:sched_process_exit", "sched:sched_process_free",
		"sched:sched_pi_setprio",   "irq:irq_handler_entry",	"irq:irq_handler_exit",
		"irq:softirq_entry",	    "irq:softirq_exit",		"irq:softirq_raise",
	};

	for (size_t i = 0; i < ARRAY_SIZE(builtins); i++) {
		if (!strcmp(builtins[i], event))
			return true;
	}
	return false;
}

static bool is_syscall(const char *event)
{
	return !strncmp(event, "syscalls:", strlen("syscalls:"));
}

/* @type is "string", or like "s32", "x8[6]" or "u64[]". */
static bool type_fits(const char *type, const struct format_field *field)
{
	char *rest;
	const unsigned int size = strtoul(type + 1, &rest, 10) / 8;

	if (!strcmp(type, "string"))
		return field->is_array || (field->is_pointer && strstr(field->type, "char"));
	if (field->is_dynamic || !strcmp(rest, "[]"))
		return field->is_dynamic && !strcmp(rest, "[]");
	if (size * (*rest ? strtoul(rest + 1, NULL, 10) : 1) != field->size)
		return false;
	return type[0] == 'x' || (!field->is_pointer && field->is_signed == (type[0] == 's'));
}

static void check_fields(struct __test_metadata *_metadata, const struct ktape_listed_event *event)
{
	const struct ktape_listed_field *field = event->fields;
	struct format format;
	int i;

	free(read_format(&format, event->name));
	for (i = 0; field && i < format.nr_fields; field = field->next, i++) {
		const struct format_field *expected = &format.fields[i];

		/* ftrace stores each argument of a system call as a long, whatever its type. */
		EXPECT_TRUE(!strcmp(expected->name, field->name) &&
			    (is_syscall(event->name) || type_fits(field->type, expected)))
		TH_LOG("%s has %s %s for %s %s", event->name, field->type, field->name,
		       expected->type, expected->name);
	}
	EXPECT_TRUE(!field && i == format.nr_fields)
	TH_LOG("%s should have %d fields", event->name, format.nr_fields);
}

/* Holds the events of @group, which may be "*", against tracefs's. Returns their number. */
static int check_offer(struct __test_metadata *_metadata, const char *group)
{
	const int device = open("/dev/ktape", O_RDWR | O_CLOEXEC);
	char *available = read_file(TRACEFS "/available_events", NULL), *rest = available;
	const struct ktape_listed_event *event;
	struct ktape_listed_event *offered;
	const char *name;
	char pattern[64];
	int count = 0;

	snprintf(pattern, sizeof(pattern), strcmp(group, "*") ? "%s:*" : "%s", group);
	ASSERT_LT(0, ktape_describe(device, 0, pattern, &offered));
	while ((name = strsep(&rest, "\n")) && *name) {
		if (strncmp(name, pattern, strlen(pattern) - 1))
			continue;
		for (event = offered; event && strcmp(event->name, name); event = event->next)
			;
		EXPECT_NE(NULL, event)
		TH_LOG("%s is not on offer", name);
		if (event && !is_builtin(name))
			check_fields(_metadata, event);
		count++;
	}
	free(offered);
	free(available);
	close(device);
	return count;
}

TEST_F(guest, every_event_of_tracefs_is_offered_with_its_fields)
{
	ASSERT_SH(0, MOUNT_TRACEFS);
	EXPECT_LT(1000, check_offer(_metadata, "*"));
	ASSERT_SH(1, "dmesg | grep 'ktape: cannot'");
}

TEST_F(guest, rare_shapes_are_decoded_from_a_modules_init_to_its_exit)
{
	ASSERT_SH(
		0,
		"ktape record -o t -e '+odd:*' -- sh -c 'insmod /ktape/module-$(cat /job/series)/selftests/kmod/odd.ko; rmmod odd'");
	EXPECT_MATCH(err, " 0 lost");
	ASSERT_CLEAN_CTF("t");
	EXPECT_MATCH(out,
		     "odd_twelve: .* sum = 255, i = -9, j = -10000000000, k = 0xBEEF, l = 12 }");
	EXPECT_EQ(
		3,
		count_matches(
			out,
			"odd_shapes: .* ring = \"gfx\", ring_2 = 7, _levels_length = 2, levels = . .0. = -1, .1. = 2 ], disk = \"sda\", mac = . .0. = 0x1, .1. = 0x0, .2. = 0x3, .* peer = .* .7. = 0x9, .* .15. = 0x0 ], "));
	EXPECT_MATCH(out, "pointer = \"there\"");
	EXPECT_MATCH(out, "pointer = \"\\(null\\)\"");
	EXPECT_MATCH(out, "pointer = \"\\(fault\\)\"");
}

TEST_F(guest, events_come_and_go_with_their_module)
{
	ASSERT_SH(0, MOUNT_TRACEFS "; rmmod ext4; ktape list --names >before");
	ASSERT_SH(1, "grep ^ext4: before");
	ASSERT_SH(0, "modprobe ext4");
	EXPECT_LT(100, check_offer(_metadata, "ext4"));
	EXPECT_LT(10, check_offer(_metadata, "jbd2"));
	ASSERT_SH(0, "rmmod ext4 jbd2 && ktape list --names | grep -v ^jbd2: >after");
	ASSERT_SH(0, "grep -v ^jbd2: before | cmp - after");
	ASSERT_SH(1, "ktape list --names | grep ^jbd2:");
}

/* Two sessions are waiting for ext4 when it comes, makes a directory and goes, twice. */
static const char reloading[] =
	"set -e\n"
	"rmmod ext4 || true; modprobe crc32c_generic || true; modprobe loop\n"
	"mkdir disk; truncate -s 1M image; mke2fs -F image\n"
	"begin() {\n"
	"	echo $1 >/sys/kernel/ktape/create; echo c >" SESSIONS "/$1/add_channel\n"
	"	echo \"$2\" >" SESSIONS "/$1/channels/c/events\n"
	"	ktaped -o $1 $1; echo 1 >" SESSIONS "/$1/enable\n"
	"}\n"
	"begin pending '+ext4:*'\n"
	/* Without the groups that are there already, whose events would bury the rest. */
	"begin star \"* $(ktape list --names | cut -d: -f1 | sort -u | sed 's/.*/!&:*/')\"\n"
	"for name in first second; do\n"
	"	modprobe ext4; mount -t ext4 -o loop image disk\n"
	"	mkdir disk/$name; umount disk; rmmod ext4\n"
	"done\n"
	"ktape destroy pending; ktape destroy star\n";

static void check_both_loads(struct __test_metadata *_metadata, const char *trace)
{
	ASSERT_CLEAN_CTF(trace);
	EXPECT_EQ(2, count_matches(out, " ext4_allocate_inode: "));
	EXPECT_EQ(1, count_matches(out, " ext4_allocate_inode: .* ino = 12, dir = 2, "));
	EXPECT_EQ(1, count_matches(out, " ext4_allocate_inode: .* ino = 13, dir = 2, "));
}

TEST_F(guest, module_is_recorded_each_time_that_it_is_loaded)
{
	ASSERT_SH(0, "%s", reloading);
	check_both_loads(_metadata, "star");
	check_both_loads(_metadata, "pending");
	EXPECT_EQ(count_matches(out, "^\\["), count_matches(out, " ktape-guest ext4_"));
}

/* Of the lines in @out, which this cuts up. Each is like "[TIME] HOST NAME: ...". */
static void count_events(int64_t *total, int64_t *distinct)
{
	char *rest = out, *line;

	hcreate(4096);
	for (; (line = strsep(&rest, "\n")) && *line; ++*total) {
		const ENTRY name = { strchr(strsep(&line, ":"), ' ') };

		*distinct += !hsearch(name, FIND) && hsearch(name, ENTER);
	}
	hdestroy();
}

TEST_F(guest, every_event_at_once_makes_a_sound_trace)
{
	int64_t recorded, total = 0, distinct = 0;

	ASSERT_SH(
		0,
		"ktape record -o t -e '*' --no-state-dump --buffer-size 64M -- sh -c 'ping -c 1 127.0.0.1; nc 127.0.0.1 1; cat /job/series; taskset 2 sync; usleep 1000'");
	EXPECT_MATCH(err, ", 0 lost");
	recorded = number_after(err, "recorded ");
	ASSERT_CLEAN_CTF("--no-delta --clock-cycles t");
	count_events(&total, &distinct);
	EXPECT_EQ(recorded, total);
	EXPECT_LT(100, distinct);
}

static void make_calls(int count)
{
	while (count--)
		syscall(SYS_getpgid, 0);
}

TEST_F(guest, ftrace_and_ktape_come_and_go_independently)
{
	char pattern[64];

	ASSERT_SH(0, MOUNT_TRACEFS " && echo >" TRACEFS "/trace && echo 1 >" SYS_ENTER "/enable");
	make_calls(1);
	ASSERT_SH(0, "ktape start s -o t -p %d --no-state-dump -e raw_syscalls:sys_enter",
		  getpid());
	make_calls(2);
	ASSERT_SH(0, "echo 0 >" SYS_ENTER "/enable");
	make_calls(4);
	ASSERT_SH(0, "echo 1 >" SYS_ENTER "/enable");
	make_calls(8);
	ASSERT_SH(0, "ktape destroy s");
	make_calls(16);
	ASSERT_SH(0, "echo 0 >" SYS_ENTER "/enable");

	EXPECT_EQ(1 + 2 + 8 + 16,
		  sh_number("grep -c -- '-%d .* sys_enter: NR %d ' " TRACEFS "/trace", getpid(),
			    SYS_getpgid));
	ASSERT_CLEAN_CTF("t");
	snprintf(pattern, sizeof(pattern), "sys_enter: .* id = %d, ", SYS_getpgid);
	EXPECT_EQ(2 + 4 + 8, count_matches(out, pattern));
}

TEST_HARNESS_MAIN
