// SPDX-License-Identifier: GPL-2.0-or-later
/* The protocol of /dev/ktape-user: what it refuses, and how it shares out its room. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <ktape/event_uapi.h>

#include "guest/harness.h"

#define NOBODY 65534

/* clang-format off */
#define ENTRY(name, kind, ...) { name, KTAPE_ATTR_##kind, __VA_ARGS__ }
#define BYTE(name) ENTRY(name, NUMBER, 1)
#define END ENTRY("", END)
#define OPEN ENTRY("s", STRUCT)

#define DECLARE(name, record_size, ...)							\
	({										\
		const struct ktape_field_attr rows_[] = { __VA_ARGS__ };		\
											\
		declare(self->fd, describe(name, record_size, rows_, ARRAY_SIZE(rows_))); \
	})
/* clang-format on */

static const struct ktape_field_attr one_byte[] = { BYTE("n"), END };

static struct ktape_event_attr describe(const char *name, uint32_t record_size,
					const struct ktape_field_attr *entries, size_t count)
{
	struct ktape_event_attr attr = {
		.size = sizeof(attr),
		.provider = "raw",
		.record_size = record_size,
		.entry_size = sizeof(*entries),
		.nr_entries = count,
		.entries = (uintptr_t)entries,
	};

	snprintf(attr.name, sizeof(attr.name), "%s", name);
	return attr;
}

static int declare(int fd, struct ktape_event_attr attr)
{
	const int slot = ioctl(fd, KTAPE_IOC_USER_DECLARE, &attr);

	return slot < 0 ? -errno : slot;
}

static int emit(int fd, uint32_t slot, const void *record)
{
	const struct ktape_user_event event = { sizeof(event), slot, (uintptr_t)record };

	return ioctl(fd, KTAPE_IOC_USER_EMIT, &event) ? -errno : 0;
}

/* Declares different events as @user until there is no room, and returns how many. */
static int fill(int fd, uid_t user, const char *prefix, const struct ktape_field_attr *entries,
		size_t nr_entries)
{
	int count = -1, slot;
	char name[32];

	if (seteuid(user))
		return -1;
	do {
		snprintf(name, sizeof(name), "%s%d", prefix, ++count);
		slot = declare(fd, describe(name, entries[0].bytes, entries, nr_entries));
	} while (slot >= 0);
	return seteuid(0) || slot != -ENOSPC ? -1 : count;
}

static int open_device(void)
{
	return open(KTAPE_USER_DEVICE, O_RDWR | O_CLOEXEC);
}

FIXTURE(device)
{
	int fd;
};

FIXTURE_SETUP(device)
{
	enter_scratch();
	self->fd = open_device();
	ASSERT_LE(0, self->fd);
}

FIXTURE_TEARDOWN(device)
{
	close(self->fd);
	leave_scratch();
}

/* Reloading the module forgets the unused events. */
#define ASSERT_FRESH_MODULE()                                    \
	do {                                                     \
		close(self->fd);                                 \
		ASSERT_SH(0, "rmmod ktape && insmod /ktape.ko"); \
		self->fd = open_device();                        \
	} while (0)

TEST_F(device, no_name_spoils_a_trace_or_passes_for_the_kernels)
{
	const struct {
		const uint8_t *data;
		uint64_t count;
		uint8_t length;
	} record = { (const uint8_t *)"A", 1, 9 };
	struct ktape_event_attr attr = describe("e", 1, one_byte, ARRAY_SIZE(one_byte));

	ASSERT_SH(0, "ktape start s -o t -e 'user:raw:*' && ktape start k -o k -e 'sched_w*'");
	EXPECT_EQ(-EINVAL, DECLARE("e", 1, BYTE("Bool"), END));
	EXPECT_EQ(-EINVAL, DECLARE("e", 2, BYTE("_n"), BYTE("n"), END));
	EXPECT_EQ(-EINVAL, DECLARE("e", 24, BYTE("__n_length"), ENTRY("n", SEQUENCE, 1), END));
	EXPECT_EQ(0, emit(self->fd,
			  DECLARE("sized", 24, ENTRY("n", SEQUENCE, 1), BYTE("n_length"), END),
			  &record));

	snprintf(attr.provider, sizeof(attr.provider), "function");
	EXPECT_EQ(-EEXIST, declare(self->fd, attr));
	snprintf(attr.provider, sizeof(attr.provider), "sys_read");
	EXPECT_EQ(-EEXIST, declare(self->fd, attr));
	snprintf(attr.provider, sizeof(attr.provider), "sched_wolf");
	EXPECT_EQ(0, emit(self->fd, declare(self->fd, attr), &record.length));

	ASSERT_SH(0, "ktape destroy s && ktape destroy k && ! grep wolf k/metadata");
	ASSERT_CLEAN_CTF("t");
	EXPECT_MATCH(out, "raw:sized: .* _n_length = 1, n = . .0. = 65 ], n_length = 9 }");
}

TEST_F(device, bad_tables_are_refused)
{
	EXPECT_LT(0, DECLARE("good", 1, BYTE("n"), END));
	EXPECT_EQ(-EINVAL, DECLARE("a\"b", 1, BYTE("n"), END));
	EXPECT_EQ(-EINVAL, DECLARE("", 1, BYTE("n"), END));
	EXPECT_EQ(-EINVAL, DECLARE("e", 1, BYTE("n;"), END));
	EXPECT_EQ(-EINVAL, DECLARE("e", 1, BYTE("1n"), END));
	EXPECT_EQ(-EINVAL, DECLARE("e", 2, BYTE("n"), END));
	EXPECT_EQ(-EINVAL, DECLARE("e", 2, BYTE("n"), BYTE("n"), END));
	EXPECT_EQ(-EINVAL, DECLARE("e", 1, BYTE("n")));
	EXPECT_EQ(-EINVAL, DECLARE("e", 1, BYTE("n"), END, END));
	EXPECT_EQ(-EINVAL, DECLARE("e", 1, ENTRY("n", LABEL + 1), END));

	EXPECT_EQ(-EINVAL, DECLARE("e", 3, ENTRY("n", NUMBER, 3), END));
	EXPECT_EQ(-EINVAL, DECLARE("e", 16, ENTRY("n", NUMBER, 16), END));
	EXPECT_EQ(-EINVAL, DECLARE("e", 2, ENTRY("n", NUMBER, 2, KTAPE_ATTR_FLOAT), END));
	EXPECT_EQ(-EINVAL, DECLARE("e", 1, ENTRY("n", NUMBER, 1, 1U << 31), END));
	EXPECT_EQ(-EINVAL, DECLARE("e", 1, ENTRY("n", NUMBER, 1, 0, 9), END));
	EXPECT_EQ(-EINVAL, DECLARE("e", 8, ENTRY("n", NUMBER, 8, 0, 33), END));
	EXPECT_EQ(-EINVAL, DECLARE("e", 0, ENTRY("n", ARRAY, 1, 0, 0), END));
	EXPECT_EQ(-E2BIG, DECLARE("e", 8, ENTRY("n", ARRAY, 8, 0, (1LL << 32) + 1), END));
	EXPECT_EQ(-E2BIG, DECLARE("e", 65544, ENTRY("n", ARRAY, 8, 0, 8193), END));

	EXPECT_EQ(-EINVAL, DECLARE("e", 24, ENTRY("n", SEQUENCE, 1), BYTE("_n_length"), END));
	EXPECT_EQ(-EINVAL, DECLARE("e", 24, BYTE("_n_length"), ENTRY("n", SEQUENCE, 1), END));
	EXPECT_LT(0,
		  DECLARE("good", 24, OPEN, BYTE("_n_length"), END, ENTRY("n", SEQUENCE, 1), END));

	EXPECT_EQ(-EINVAL, DECLARE("e", 1, ENTRY("A", LABEL), BYTE("n"), END));
	EXPECT_EQ(-EINVAL, DECLARE("e", 1, BYTE("n"), ENTRY("A\"", LABEL), END));
	EXPECT_EQ(-EINVAL, DECLARE("e", 1, BYTE("n"), ENTRY("A", LABEL), ENTRY("A", LABEL), END));
	EXPECT_EQ(-EINVAL, DECLARE("e", 1, BYTE("n"), ENTRY("A", LABEL, 0, 0, 256), END));
	EXPECT_EQ(-EINVAL, DECLARE("e", 1, BYTE("n"), ENTRY("A", LABEL, 0, 0, -1), END));
	EXPECT_EQ(-EINVAL,
		  DECLARE("e", 1, ENTRY("n", NUMBER, 1, KTAPE_ATTR_HEX), ENTRY("A", LABEL), END));
	EXPECT_LT(0, DECLARE("good", 1, BYTE("n"), ENTRY("A", LABEL, 0, 0, 255), END));

	EXPECT_EQ(-EINVAL, DECLARE("e", 0, OPEN, END, END));
	EXPECT_EQ(-EINVAL, DECLARE("e", 1, OPEN, BYTE("n"), END));
	EXPECT_EQ(-E2BIG, DECLARE("e", 1, OPEN, OPEN, OPEN, OPEN, OPEN, BYTE("n"), END, END, END,
				  END, END, END));
}

TEST_F(device, bad_declarations_are_refused)
{
	static struct ktape_field_attr many[KTAPE_DECLARED_MAX_FIELDS + 2];
	struct ktape_event_attr attr = describe("sched_switch", 1, one_byte, 2);

	sprintf(attr.provider, "sched");
	EXPECT_EQ(-EEXIST, declare(self->fd, attr));
	memset(attr.provider, 'a', sizeof(attr.provider));
	EXPECT_EQ(-EINVAL, declare(self->fd, attr));
	attr = describe("e", 1, one_byte, 2);
	attr.flags = 1;
	EXPECT_EQ(-EINVAL, declare(self->fd, attr));
	EXPECT_EQ(-EINVAL, declare(self->fd, describe("e", 0, one_byte, 0)));
	EXPECT_EQ(-EFAULT, declare(self->fd, describe("e", 1, NULL, 2)));
	EXPECT_EQ(-E2BIG, declare(self->fd, describe("e", 1, one_byte, UINT16_MAX)));

	for (int i = 0; i <= KTAPE_DECLARED_MAX_FIELDS; i++) {
		many[i] = one_byte[0];
		sprintf(many[i].name, "n%d", i);
	}
	EXPECT_EQ(-E2BIG, declare(self->fd, describe("e", 129, many, 130)));
	EXPECT_LT(0, declare(self->fd, describe("good", 128, many + 1, 129)));
}

TEST_F(device, entries_may_grow_by_zeros)
{
	struct {
		struct ktape_field_attr known;
		uint64_t later;
	} table[] = { { BYTE("n") }, { END } };
	struct ktape_event_attr attr = describe("good", 1, &table[0].known, 2);

	attr.entry_size = sizeof(table[0]);
	EXPECT_EQ(DECLARE("good", 1, BYTE("n"), END), declare(self->fd, attr));
	table[1].later = 1;
	EXPECT_EQ(-E2BIG, declare(self->fd, attr));
	attr.entry_size = sizeof(table[0].known) - 1;
	EXPECT_EQ(-EINVAL, declare(self->fd, attr));
}

TEST_F(device, a_file_emits_only_what_it_declared)
{
	const int slot = DECLARE("twin", 1, BYTE("n"), END), other = open_device();
	const int namesake = DECLARE("twin", 16, ENTRY("n", SEQUENCE, 1), END);
	const uint64_t empty[] = { 0, 0 }, bad[] = { 8, 1 };
	char *status = mmap(NULL, KTAPE_USER_SLOTS, PROT_READ, MAP_SHARED, self->fd, 0);

	ASSERT_NE(MAP_FAILED, status);
	EXPECT_EQ(-1, mprotect(status, KTAPE_USER_SLOTS, PROT_WRITE));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, KTAPE_USER_SLOTS, PROT_WRITE, MAP_SHARED, self->fd, 0));
	EXPECT_EQ(-1, open(KTAPE_USER_DEVICE, O_RDONLY));
	EXPECT_EQ(2, sh_number("ktape list user:raw:twin | grep -c twin"));

	EXPECT_EQ(0, status[slot]);
	ASSERT_SH(0, "ktape start s -o t -e user:raw:twin");
	EXPECT_NE(0, status[slot]);
	EXPECT_EQ(-ENOENT, emit(other, slot, "\1"));
	EXPECT_EQ(-ENOENT, emit(self->fd, UINT32_MAX, "\1"));
	EXPECT_EQ(slot, declare(other, describe("twin", 1, one_byte, 2)));
	EXPECT_EQ(0, emit(other, slot, "\2"));
	EXPECT_EQ(0, emit(self->fd, namesake, empty));
	EXPECT_EQ(-EFAULT, emit(self->fd, namesake, bad));
	EXPECT_EQ(-EFAULT, emit(self->fd, slot, NULL));
	ASSERT_SH(0, "ktape status --json s");
	EXPECT_MATCH(out, "\"lost\": ?2");
	ASSERT_SH(0, "ktape destroy s");
	EXPECT_EQ(0, status[slot]);
	munmap(status, KTAPE_USER_SLOTS);
	close(other);

	ASSERT_SH(0, "babeltrace2 t");
	EXPECT_EQ(2, count_matches(out, "raw:twin"));
	EXPECT_MATCH(out, "n = 2 }");
	EXPECT_MATCH(out, "_n_length = 0,");
}

TEST_F(device, half_of_the_slots_are_kept_for_root)
{
	ASSERT_FRESH_MODULE();
	EXPECT_EQ(KTAPE_USER_SLOTS / 2, fill(self->fd, NOBODY, "a", one_byte, 2));
	EXPECT_EQ(KTAPE_USER_SLOTS / 2 - 1, fill(self->fd, 0, "b", one_byte, 2));
	/* Holding on to root's events would be another way to take its half. */
	EXPECT_EQ(0, fill(self->fd, NOBODY, "b", one_byte, 2));
	ASSERT_FRESH_MODULE();
}

TEST_F(device, memory_is_bounded_and_so_is_a_sessions_metadata)
{
	static struct ktape_field_attr large[KTAPE_DECLARED_MAX_ENTRIES] = { ENTRY("n", NUMBER,
										   2) };
	const size_t count = ARRAY_SIZE(large);
	int share;

	for (int i = 1; i < count - 1; i++) {
		large[i] = (struct ktape_field_attr)ENTRY("", LABEL, 0, 0, i);
		sprintf(large[i].name, "%c%c", 'a' + i % 26, 'a' + i / 26);
	}
	ASSERT_FRESH_MODULE();
	ASSERT_SH(0, "ktape start s -e 'user:*'");
	share = fill(self->fd, NOBODY, "a", large, count);
	EXPECT_LT(100, share);
	EXPECT_GT((8 << 20) / sizeof(large), share);

	close(self->fd);
	self->fd = open_device();
	EXPECT_EQ(0, fill(self->fd, NOBODY, "b", large, count));
	ASSERT_SH(0, "ktape destroy s");
	EXPECT_EQ(share, fill(self->fd, NOBODY, "b", large, count));
	EXPECT_LE(share, fill(self->fd, 0, "c", large, count));
	ASSERT_FRESH_MODULE();
}

TEST_HARNESS_MAIN
