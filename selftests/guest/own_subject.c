// SPDX-License-Identifier: GPL-2.0-or-later
/* An instrumented program, for own_events_test. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest/own_events.h"
#include "guest/shell.h"

#define THREADS 4
#define STEPS 100

static int kinds(char **args)
{
	emit_every_kind();
	return 0;
}

/* Prints how many descriptors and mappings of the device this process has. */
static void print_holds(void)
{
	printf("holds %ld\n",
	       sh_number("(ls -l /proc/%d/fd; cat /proc/%d/maps) | grep -c ktape-user", getpid(),
			 getpid()));
}

static int plugin(char **args)
{
	for (int i = 0; i < 2; i++) {
		void *object = dlopen(args[0], RTLD_NOW);
		void (*emit)(void) = object ? dlsym(object, "emit_every_kind") : NULL;

		if (!emit)
			return 1;
		emit();
		print_holds();
		dlclose(object);
		print_holds();
	}
	return 0;
}

/* Prints how many arguments were evaluated. */
static int steps(char **args)
{
	int n = 0;

	errno = EDOM;
	for (int i = 0; i < 3; i++)
		ktape_trace(test, step, "steps", { n++ });
	ktape_markf("after %d", n);
	if (errno != EDOM)
		return 1;
	printf("%d\n", n);
	return 0;
}

/* Each pair of arguments is the length of a sequence and of a string. */
static int blobs(char **args)
{
	static char data[2 * KTAPE_MAX_EVENT_SIZE + 1];

	memset(data, 'x', sizeof(data) - 1);
	for (; args[0] && args[1]; args += 2)
		ktape_trace(test, blob, { (uint8_t *)data, strtoul(args[0], NULL, 0) },
			    data + sizeof(data) - 1 - strtoul(args[1], NULL, 0));
	return 0;
}

static void *take_steps(void *from)
{
	for (int i = 0; i < STEPS; i++)
		ktape_trace(test, step, from, { i });
	return NULL;
}

/* Closes every descriptor and reuses the numbers for a file, then emits from threads and a child. */
static int daemonize(char **args)
{
	pthread_t threads[THREADS];
	int status, file;

	closefrom(STDERR_FILENO + 1);
	file = open(args[0], O_WRONLY | O_CREAT, 0600);
	for (int fd = file + 1; fd < 600; fd++)
		dup2(file, fd);
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, take_steps, "thread");
	if (!fork()) {
		take_steps("child");
		exit(0);
	}
	wait(&status);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	take_steps("parent");
	return status || ktape_mark("done") || write(512, "mine", 4) != 4;
}

static int as_nobody(char **args)
{
	return setgid(65534) || setuid(65534) || execvp(args[0], args);
}

int main(int argc, char **argv)
{
	static const struct program programs[] = {
		{ "kinds", kinds },
		{ "plugin", plugin },
		{ "steps", steps },
		{ "blobs", blobs },
		{ "daemonize", daemonize },
		{ "as-nobody", as_nobody },
		{},
	};

	return run_program(programs, argv);
}
