// SPDX-License-Identifier: GPL-2.0-or-later
/* The device and its files, driven as a program would. */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <ktape/ctf.h>
#include <ktape/ktape.h>

#include "guest/harness.h"

#define PACKET_SIZE 65536
#define NR_PACKETS 4
#define EVENTS_PER_PACKET ((PACKET_SIZE - sizeof(struct ktape_ctf_packet)) / 4)

#define EXPECT_ERRNO(error, call)            \
	do {                                 \
		EXPECT_EQ(-1, (long)(call)); \
		EXPECT_EQ(error, errno);     \
	} while (0)

FIXTURE(abi)
{
	int device;
	int session;
	int stream;
};

static const struct ktape_channel_attr channel_attr = { .name = "c",
							.buffer_size = NR_PACKETS * PACKET_SIZE,
							.packet_size = PACKET_SIZE };

/* A stopped session for this process's getppid() calls, which it makes on CPU 0. */
FIXTURE_SETUP(abi)
{
	struct ktape_session_attr attr = { .flags = KTAPE_SESSION_FOLLOW,
					   .name = "s",
					   .pid = getpid() };
	struct ktape_channel_attr channel = channel_attr;

	enter_scratch();
	pin_to_cpu(0);
	self->device = ktape_open();
	self->session = ktape_session_create(self->device, &attr);
	ASSERT_LE(0, self->session);
	ASSERT_EQ(0, ktape_channel_create(self->session, &channel));
	ASSERT_EQ(0, ktape_channel_switch(self->session, 0, "sys_enter_getppid", true));
	self->stream = -1;
}

FIXTURE_TEARDOWN(abi)
{
	ktape_session_destroy(self->session);
}

static int record(FIXTURE_DATA(abi) * self, size_t nr_events)
{
	if (self->stream < 0)
		self->stream = ktape_stream_open(self->session, 0, 0);
	ktape_session_start(self->session);
	while (nr_events--)
		syscall(SYS_getppid);
	return ktape_session_stop(self->session);
}

static short poll_now(int fd)
{
	struct pollfd pollfd = { fd, POLLIN, 0 };

	poll(&pollfd, 1, 0);
	return pollfd.revents;
}

/* Scripts and programs depend on these. A later release may only add to the structs. */
TEST(first_release_layout)
{
	EXPECT_EQ(0xb982, KTAPE_IOC_SESSION_CREATE);
	EXPECT_EQ(0xb9b1, KTAPE_IOC_PACKET_RELEASE);
	EXPECT_EQ(24, offsetof(struct ktape_info, memory_limit));
	EXPECT_EQ(80, offsetof(struct ktape_session_attr, cpus));
	EXPECT_EQ(96, offsetof(struct ktape_session_info, xtrace_incomplete_opcode));
	EXPECT_EQ(88, offsetof(struct ktape_channel_attr, packet_size));
	EXPECT_EQ(128, offsetof(struct ktape_channel_info, memory));
	EXPECT_EQ(72, offsetof(struct ktape_packet, cursor));
	EXPECT_EQ(52, offsetof(struct ktape_packet_desc, nr_events));
	EXPECT_EQ(48, offsetof(struct ktape_ring_meta, released));
	EXPECT_EQ(84, sizeof(struct ktape_ctf_packet));
}

TEST(second_release_layout)
{
	EXPECT_EQ(92, offsetof(struct ktape_session_attr, cgroup));
	EXPECT_EQ(108, offsetof(struct ktape_channel_attr, max_event_size));
	EXPECT_EQ(160, offsetof(struct ktape_channel_info, flags));
	EXPECT_EQ(152, offsetof(struct ktape_event_switch, operands));
	EXPECT_EQ(24, offsetof(struct ktape_event_query, pattern));
	EXPECT_EQ(568, offsetof(struct ktape_function_attr, result));
	EXPECT_EQ(324, sizeof(struct ktape_operand));
	EXPECT_EQ(19, KTAPE_CONTEXT_CONTEXT_SWITCHES);
}

/* What lies beyond the size that an older program gives is not its to set. */
TEST_F(abi, first_release_arguments_still_work)
{
	struct ktape_channel_attr channel = channel_attr;
	struct ktape_event_switch request = { 140, 1, 1, "sched_switch", .flags = ~0U };
	struct ktape_channel_info info = { .size = 136, .channel = 1, .overwritten = 7 };

	channel.size = 96;
	channel.name[0] = 'd';
	channel.contexts = ~0ULL;
	EXPECT_EQ(1, ioctl(self->session, KTAPE_IOC_CHANNEL_CREATE, &channel));
	EXPECT_EQ(0, ioctl(self->session, KTAPE_IOC_EVENT_SWITCH, &request));
	EXPECT_EQ(0, ioctl(self->session, KTAPE_IOC_CHANNEL_INFO, &info));
	EXPECT_STREQ("d", info.name);
	EXPECT_EQ(7, info.overwritten);
}

TEST_F(abi, arguments_may_be_longer_only_by_zeroes)
{
	struct {
		struct ktape_info info;
		__u64 newer;
	} arg = { .info.size = sizeof(arg), .newer = 1 };

	EXPECT_ERRNO(E2BIG, ioctl(self->device, KTAPE_IOC_INFO, &arg));
	arg.newer = 0;
	EXPECT_EQ(0, ioctl(self->device, KTAPE_IOC_INFO, &arg));
	EXPECT_EQ(sizeof(arg.info), arg.info.size);
	EXPECT_EQ(KTAPE_VERSION_MINOR, arg.info.version_minor);
	arg.info.size = 8;
	EXPECT_ERRNO(EINVAL, ioctl(self->device, KTAPE_IOC_INFO, &arg));
	EXPECT_ERRNO(EFAULT, ioctl(self->device, KTAPE_IOC_INFO, NULL));
	EXPECT_ERRNO(ENOTTY, ioctl(self->device, KTAPE_IOC(0x0f), &arg));
}

TEST_F(abi, bad_sessions_are_refused)
{
	static const char *const names[] = { "", ".", "..", "a/b", "-a", "a b", "a\n", "\xe9" };
	struct ktape_session_attr attr = { .name = "t", .flags = 1U << 31 };

	EXPECT_EQ(-EINVAL, ktape_session_create(self->device, &attr));
	attr.flags = KTAPE_SESSION_FOLLOW;
	EXPECT_EQ(-EINVAL, ktape_session_create(self->device, &attr));
	attr.pid = 4000000;
	EXPECT_EQ(-ESRCH, ktape_session_create(self->device, &attr));
	attr = (struct ktape_session_attr){ .name = "s" };
	EXPECT_EQ(-EEXIST, ktape_session_create(self->device, &attr));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		snprintf(attr.name, sizeof(attr.name), "%s", names[i]);
		EXPECT_EQ(-EINVAL, ktape_session_create(self->device, &attr));
	}
	memset(attr.name, 'a', sizeof(attr.name));
	EXPECT_EQ(-EINVAL, ktape_session_create(self->device, &attr));
	attr.name[sizeof(attr.name) - 1] = '\0';
	EXPECT_EQ(0, close(ktape_session_create(self->device, &attr)));
}

TEST_F(abi, bad_channels_are_refused)
{
	static const __u64 sizes[][2] = { { 65536, 65536 },	 { 65536, 1024 },
					  { 3 << 16, 65536 },	 { 0, 0 },
					  { 1ULL << 32, 65536 }, { 1 << 30, 1 << 27 } };
	struct ktape_channel_attr attr = channel_attr;

	EXPECT_EQ(-EEXIST, ktape_channel_create(self->session, &attr));
	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		attr = (struct ktape_channel_attr){ .name = "d",
						    .buffer_size = sizes[i][0],
						    .packet_size = sizes[i][1] };
		EXPECT_EQ(-EINVAL, ktape_channel_create(self->session, &attr));
	}
	attr.packet_size = PACKET_SIZE;
	attr.buffer_size = KTAPE_MAX_BUFFER_SIZE;
	EXPECT_EQ(-ENOMEM, ktape_channel_create(self->session, &attr));
	attr.buffer_size = 2ULL * PACKET_SIZE;
	EXPECT_EQ(1, ktape_channel_create(self->session, &attr));
	ASSERT_EQ(0, ktape_session_start(self->session));
	attr.name[0] = 'e';
	EXPECT_EQ(-EBUSY, ktape_channel_create(self->session, &attr));
}

TEST_F(abi, only_real_root_may_open_the_device)
{
	EXPECT_EQ(600, sh_number("stat -c %%a " KTAPE_DEVICE));
	ASSERT_SH(0, "mknod -m 666 /dev/open c $(tr : ' ' </sys/class/misc/ktape/dev)");
	EXPECT_NE(0, sh("workload as-nobody cat /dev/open"));
	EXPECT_MATCH(err, "not permitted");
	EXPECT_NE(0, sh("unshare -r cat /dev/open"));
	EXPECT_MATCH(err, "/dev/open.*not permitted");
	EXPECT_NE(0, sh("unshare -r sh -c 'echo 1 >" KTAPE_SYSFS "/sessions/s/enable'"));
	EXPECT_EQ(0, sh_number("cat " KTAPE_SYSFS "/sessions/s/enable"));
	unlink("/dev/open");
}

TEST_F(abi, mapping_is_read_only)
{
	void *map;

	ASSERT_EQ(0, record(self, 0));
	EXPECT_ERRNO(EACCES, mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, self->stream, 0));
	EXPECT_ERRNO(EACCES,
		     mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE, self->stream, 0));
	EXPECT_ERRNO(ENXIO, mmap(NULL, 1 << 24, PROT_READ, MAP_SHARED, self->stream, 0));
	map = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, self->stream, 0);
	ASSERT_NE(MAP_FAILED, map);
	EXPECT_ERRNO(EACCES, mprotect(map, 4096, PROT_READ | PROT_WRITE));
	munmap(map, 4096);
}

TEST_F(abi, file_equals_the_mapped_packets_byte_for_byte)
{
	const struct ktape_ring_meta *meta;
	size_t size, offset = 0;
	char *file, *expected;

	ASSERT_EQ(0, record(self, 5 * EVENTS_PER_PACKET / 2));
	size = sysconf(_SC_PAGESIZE) + channel_attr.buffer_size;
	meta = mmap(NULL, size, PROT_READ, MAP_SHARED, self->stream, 0);
	ASSERT_NE(MAP_FAILED, meta);
	ASSERT_EQ(KTAPE_RING_MAGIC, meta->magic);
	ASSERT_EQ(3, __atomic_load_n(&meta->sealed, __ATOMIC_ACQUIRE));
	expected = malloc(size);
	for (size_t i = 0; i < meta->sealed; i++) {
		const struct ktape_packet_desc *desc =
			(const void *)meta + meta->desc_offset + i * meta->desc_size;

		memcpy(expected + offset,
		       (const void *)meta + meta->data_offset + i * meta->packet_size, desc->used);
		offset += desc->used;
	}
	munmap((void *)meta, size);
	close(self->stream);

	ASSERT_SH(0, "ktaped -o t s && ktape destroy s");
	file = read_file("t/c_0", &size);
	ASSERT_EQ(offset, size);
	EXPECT_EQ(0, memcmp(expected, file, size));
	free(expected);
	free(file);
}

TEST_F(abi, reader_owns_a_packet_until_it_gives_it_back)
{
	struct ktape_packet first, second;
	struct ktape_channel_info info;
	static char copy[PACKET_SIZE];
	const char *map;

	ASSERT_EQ(0, record(self, EVENTS_PER_PACKET + 100));
	EXPECT_EQ(-EBUSY, ktape_stream_open(self->session, 0, 0));
	ASSERT_EQ(0, ktape_packet_acquire(self->stream, &first));
	ASSERT_EQ(0, ktape_packet_acquire(self->stream, &second));
	map = mmap(NULL, PACKET_SIZE, PROT_READ, MAP_SHARED, self->stream, (off_t)first.offset);
	ASSERT_NE(MAP_FAILED, map);
	memcpy(copy, map, PACKET_SIZE);

	ASSERT_EQ(0, record(self, 3 * EVENTS_PER_PACKET));
	EXPECT_EQ(0, memcmp(copy, map, PACKET_SIZE));
	ktape_channel_get_info(self->session, 0, &info);
	EXPECT_LT(0, info.lost);
	EXPECT_EQ(4 * EVENTS_PER_PACKET + 100, info.written + info.lost);

	EXPECT_EQ(-EINVAL, ktape_packet_release(self->stream, &second, 0, 0));
	EXPECT_EQ(0, ktape_packet_release(self->stream, &first, 0, 0));
	EXPECT_EQ(-EINVAL, ktape_packet_release(self->stream, &first, 0, 0));
	ASSERT_EQ(0, record(self, 1));
	EXPECT_NE(0, memcmp(copy, map, PACKET_SIZE));
}

TEST_F(abi, next_reader_gets_what_the_last_did_not_release)
{
	static const struct ktape_packet read_only = { .size = sizeof(read_only) };
	struct ktape_packet packet;

	ASSERT_EQ(0, record(self, 5));
	ASSERT_EQ(0, record(self, 10));
	ASSERT_EQ(0, ktape_packet_acquire(self->stream, &packet));
	ASSERT_EQ(0, ktape_packet_release(self->stream, &packet, 0, 1234));
	EXPECT_ERRNO(EFAULT, ioctl(self->stream, KTAPE_IOC_PACKET_ACQUIRE, &read_only));
	ASSERT_EQ(0, ktape_packet_acquire(self->stream, &packet));
	EXPECT_EQ(-EAGAIN, ktape_packet_acquire(self->stream, &packet));
	close(self->stream);
	ASSERT_EQ(0, ktape_packet_acquire(ktape_stream_open(self->session, 0, 0), &packet));
	EXPECT_EQ(1, packet.seq);
	EXPECT_EQ(10, packet.nr_events);
	EXPECT_EQ(1234, packet.cursor);
}

TEST_F(abi, splice_gives_only_the_used_part_of_an_owned_packet)
{
	off64_t offset = sysconf(_SC_PAGESIZE);
	struct ktape_packet packet;
	int pipes[2];

	ASSERT_EQ(0, pipe(pipes));
	ASSERT_EQ(0, record(self, 10));
	EXPECT_ERRNO(EINVAL, splice(self->stream, &offset, pipes[1], NULL, 100, 0));
	ASSERT_EQ(0, ktape_packet_acquire(self->stream, &packet));
	EXPECT_EQ(packet.used, splice(self->stream, &offset, pipes[1], NULL, PACKET_SIZE, 0));
	EXPECT_EQ(0, splice(self->stream, &offset, pipes[1], NULL, PACKET_SIZE, 0));
	offset = 0;
	EXPECT_ERRNO(EINVAL, splice(self->stream, &offset, pipes[1], NULL, 100, 0));
	offset = (off64_t)packet.offset + (1LL << 32);
	EXPECT_ERRNO(EINVAL, splice(self->stream, &offset, pipes[1], NULL, 100, 0));
}

TEST_F(abi, poll_tells_of_packets_and_then_of_the_end)
{
	struct ktape_packet packet;

	ASSERT_EQ(0, record(self, 0));
	EXPECT_EQ(0, poll_now(self->stream));
	ASSERT_EQ(0, record(self, 1));
	EXPECT_EQ(0, poll_now(self->session));
	ASSERT_EQ(0, ktape_session_destroy(self->session));
	EXPECT_EQ(POLLHUP, poll_now(self->session));
	EXPECT_EQ(POLLIN, poll_now(self->stream));
	ASSERT_EQ(0, ktape_packet_acquire(self->stream, &packet));
	EXPECT_EQ(POLLHUP, poll_now(self->stream));
	EXPECT_EQ(-ENODATA, ktape_packet_acquire(self->stream, &packet));
	EXPECT_EQ(-ENODEV, ktape_session_start(self->session));
}

TEST(module_stays_while_a_session_does_and_a_pipe_may_outlive_it)
{
	struct ktape_packet packet;
	int session, stream, device, pipes[2];
	off64_t offset;
	__u32 magic;

	ASSERT_SH(0, "ktape start s --cpus 0 && taskset 1 true && ktape stop s");
	EXPECT_NE(0, sh("rmmod ktape"));
	device = ktape_open();
	session = ktape_session_open(device, "s");
	stream = ktape_stream_open(session, 0, 0);
	ASSERT_EQ(0, ktape_packet_acquire(stream, &packet));
	ASSERT_EQ(0, pipe(pipes));
	offset = (off64_t)packet.offset;
	ASSERT_EQ(100, splice(stream, &offset, pipes[1], NULL, 100, 0));
	ktape_session_destroy(session);
	close(stream);
	close(session);
	close(device);

	ASSERT_SH(0, "rmmod ktape");
	EXPECT_EQ(sizeof(magic), read(pipes[0], &magic, sizeof(magic)));
	EXPECT_EQ(KTAPE_CTF_MAGIC, magic);
	close(pipes[0]);
	close(pipes[1]);
	ASSERT_SH(0, "insmod /ktape.ko");
}

TEST_HARNESS_MAIN
