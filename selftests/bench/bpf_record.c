// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The BPF peer's consumer. Runs a command and copies the records of probes.bpf.c to a file.
 * Prints how many it wrote, and fails if any was lost.
 */
#include <bpf/libbpf.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* Buffered here, because fwrite() would charge BPF several times as much for each record. */
struct output {
	int fd;
	unsigned long nr_records;
	size_t used_bytes;
	char buffer[256 << 10];
};

static void flush(struct output *output)
{
	if (write(output->fd, output->buffer, output->used_bytes) != (ssize_t)output->used_bytes)
		err(1, "cannot write the trace");
	output->used_bytes = 0;
}

static int write_record(void *context, void *record, size_t size_bytes)
{
	struct output *output = context;

	if (output->used_bytes + size_bytes > sizeof(output->buffer))
		flush(output);
	memcpy(output->buffer + output->used_bytes, record, size_bytes);
	output->used_bytes += size_bytes;
	output->nr_records++;
	return 0;
}

static struct bpf_object *start_probes(const char *path, const char *workload)
{
	struct bpf_object *object = bpf_object__open(path);
	struct bpf_program *program;

	if (!object || bpf_object__load(object))
		err(1, "cannot load '%s'", path);
	for (program = bpf_object__next_program(object, NULL); program;
	     program = bpf_object__next_program(object, program)) {
		const char *name = bpf_program__name(program);

		if (!strncmp(name, workload, strlen(workload)) && !bpf_program__attach(program))
			err(1, "cannot attach '%s'", name);
	}
	return object;
}

/* Returns the command's wait status, once it has ended and the ring is empty. */
static int drain_during(struct ring_buffer *ring, char **command)
{
	struct pollfd fds[] = { { .events = POLLIN }, { .events = POLLIN } };
	int status;
	pid_t pid;

	errno = posix_spawnp(&pid, command[0], NULL, NULL, command, environ);
	if (errno)
		err(1, "cannot run '%s'", command[0]);
	fds[0].fd = pidfd_open(pid, 0);
	fds[1].fd = ring_buffer__epoll_fd(ring);
	if (fds[0].fd < 0)
		err(1, "cannot watch '%s'", command[0]);
	do {
		if (poll(fds, 2, -1) < 0 || ring_buffer__consume(ring) < 0)
			err(1, "cannot drain the ring");
	} while (!fds[0].revents);
	waitpid(pid, &status, 0);
	return status;
}

static unsigned long long count_lost(struct bpf_object *object)
{
	struct bpf_map *bss = bpf_object__find_map_by_name(object, ".bss");
	unsigned long long nr_lost;
	int key = 0;

	if (!bss || bpf_map__lookup_elem(bss, &key, sizeof(key), &nr_lost, sizeof(nr_lost), 0))
		err(1, "cannot read the count of lost events");
	return nr_lost;
}

int main(int argc, char **argv)
{
	static struct output output;
	struct bpf_object *object;
	struct ring_buffer *ring;
	unsigned long long nr_lost;

	if (argc < 5)
		errx(2, "usage: bpf_record OBJECT getppid|sched_switch FILE COMMAND...");
	output.fd = creat(argv[3], 0644);
	if (output.fd < 0)
		err(1, "cannot create '%s'", argv[3]);

	object = start_probes(argv[1], argv[2]);
	ring = ring_buffer__new(bpf_object__find_map_fd_by_name(object, "ring"), write_record,
				&output, NULL);
	if (!ring)
		err(1, "cannot map the ring");
	if (drain_during(ring, argv + 4))
		errx(1, "'%s' failed", argv[4]);
	flush(&output);

	nr_lost = count_lost(object);
	if (nr_lost)
		errx(1, "%llu events were lost", nr_lost);
	printf("%lu\n", output.nr_records);
	return 0;
}
