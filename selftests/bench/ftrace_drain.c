// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Empties ftrace's trace_pipe_raw, on standard input, into the file on standard output.
 * trace-cmd record does the same but then copies the file, which triples the cost of the drain.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define PIPE_BYTES (256 << 10)

static void splice_full_pages(void)
{
	ssize_t left, moved;
	int ends[2];

	if (pipe(ends) || fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES) < 0)
		err(1, "cannot make a pipe");
	while ((left = splice(STDIN_FILENO, NULL, ends[1], NULL, PIPE_BYTES, 0)) > 0) {
		for (; left; left -= moved) {
			moved = splice(ends[0], NULL, STDOUT_FILENO, NULL, left, 0);
			if (moved <= 0)
				err(1, "cannot write the trace");
		}
	}
	if (left && errno != EAGAIN)
		err(1, "cannot splice from ftrace");
}

static void copy_partial_pages(void)
{
	static char page[64 << 10];
	ssize_t size_bytes;

	while ((size_bytes = read(STDIN_FILENO, page, getpagesize())) > 0) {
		if (write(STDOUT_FILENO, page, size_bytes) != size_bytes)
			err(1, "cannot write the trace");
	}
	if (size_bytes && errno != EAGAIN)
		err(1, "cannot read from ftrace");
}

int main(void)
{
	if (fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK))
		err(1, "cannot make the input non-blocking");
	splice_full_pages();
	copy_partial_pages();
	return 0;
}
