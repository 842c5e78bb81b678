// SPDX-License-Identifier: GPL-2.0-or-later
#include <fcntl.h>
#include <ftw.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "cli/commands.h"
#include "fake_xtrace.h"
#include "read/xtrace_reader.h"

#define SVC 0xd4000001
#define VECTOR_SIZE 16
#define MAX_WORDS 16

char fake_output[1 << 16];

static char directory[PATH_MAX];
static FILE *instructions, *snapshots;
static uint64_t next_pc, nr_user, nr_all;
static bool needs_pc;

static FILE *create(const char *name)
{
	FILE *file = fopen(name, "w");

	if (!file)
		abort();
	return file;
}

void fake_enter(void)
{
	snprintf(directory, sizeof(directory), "%s/ktape-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (!mkdtemp(directory) || chdir(directory) || mkdir("t", 0700))
		abort();
	setenv("KTAPE_DISASSEMBLER", "none", 1);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

void fake_leave(void)
{
	nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void end_stream(void)
{
	if (!instructions)
		return;
	fclose(instructions);
	fclose(snapshots);
	instructions = NULL;
}

void fake_file(const char *name, const char *text)
{
	FILE *file = create(name);

	fputs(text, file);
	fclose(file);
}

void fake_stream(uint32_t tid, uint32_t pid, int style)
{
	const struct ktape_xtrace_header header = xtrace_header(
		VECTOR_SIZE * 8,
		KTAPE_CHANNEL_PER_THREAD | (style == FAKE_TIMED ? KTAPE_CHANNEL_MEMORY_ORDER : 0));
	char name[NAME_MAX], tasks[128];

	end_stream();
	snprintf(name, sizeof(name), "t/xtrace.7.%u.hint9.xinsndata.bin", tid);
	instructions = create(name);
	snprintf(name, sizeof(name), "t/xtrace.7.%u.hint9.xsnapshot.bin", tid);
	snapshots = create(name);
	if (style != FAKE_HEADERLESS)
		fwrite(&header, sizeof(header), 1, snapshots);
	snprintf(name, sizeof(name), "t/capture.7.%u.tasks", tid);
	snprintf(tasks, sizeof(tasks), XTRACE_TASKS_HEADING "0\t0\t%u\t%u\tfake\n", tid, pid);
	if (pid)
		fake_file(name, tasks);
	nr_user = 0;
	nr_all = 0;
	fake_jump(FAKE_PC);
}

void fake_jump(uint64_t pc)
{
	next_pc = pc;
	needs_pc = true;
}

void fake_snapshot(const uint64_t x[32])
{
	uint64_t words[KTAPE_XTRACE_SNAPSHOT_SIZE(VECTOR_SIZE) / 8] = { 0, ftell(instructions),
									nr_user, nr_all };

	memcpy(words + 4, x, 32 * sizeof(*x));
	words[sizeof(words) / 8 - 1] = VECTOR_SIZE * 8;
	fwrite(words, sizeof(words), 1, snapshots);
	needs_pc = true;
}

void fake_bytes(const void *bytes, uint32_t size)
{
	fwrite(bytes, 1, size, instructions);
}

void fake_value(uint8_t token, uint64_t value)
{
	fputc(token, instructions);
	fake_bytes(&value, sizeof(value));
}

static void put_instruction(uint32_t opcode, uint8_t level)
{
	if (needs_pc)
		fake_value(KTAPE_XTRACE_PCINST | level, next_pc);
	else
		fputc(KTAPE_XTRACE_INST | level, instructions);
	fake_bytes(&opcode, sizeof(opcode));
	needs_pc = false;
	next_pc += sizeof(opcode);
	nr_user += !level;
	nr_all++;
}

void fake_inst(uint32_t opcode)
{
	put_instruction(opcode, 0);
}

void fake_el1_inst(uint32_t opcode)
{
	put_instruction(opcode, XTRACE_EL1);
}

void fake_access(uint8_t token, uint64_t address, uint64_t value)
{
	fake_value(token + (3 << KTAPE_XTRACE_SIZE_SHIFT), address);
	fake_bytes(&value, sizeof(value));
}

void fake_allgpr(const uint64_t x[32])
{
	fputc(KTAPE_XTRACE_ALLGPR, instructions);
	fake_bytes(x, 32 * sizeof(*x));
	needs_pc = true;
}

void fake_syscall(uint64_t number, uint64_t x0, uint64_t x1, uint64_t x2)
{
	uint64_t x[32] = { x0, x1, x2, [8] = number };

	fake_inst(SVC);
	fake_value(KTAPE_XTRACE_SVCARG, number);
	for (unsigned int i = 0; i < 6; i++)
		fake_value(KTAPE_XTRACE_SVCARG, x[i]);
	x[0] = 0;
	fake_value(KTAPE_XTRACE_SVCRET, 0);
	fake_allgpr(x);
}

int fake_call(const char *command_line)
{
	static const struct {
		const char *name;
		int (*run)(int argc, char **argv);
	} commands[] = {
		{ "dump", cmd_dump },	{ "stat", cmd_stat },	  { "verify", cmd_verify },
		{ "slice", cmd_slice }, { "export", cmd_export },
	};
	char line[1024], *argv[MAX_WORDS + 1] = {}, *rest = line;
	int argc = 0;

	snprintf(line, sizeof(line), "%s", command_line);
	while (rest && argc < MAX_WORDS)
		argv[argc++] = strsep(&rest, " ");
	optind = 0;
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(line, commands[i].name))
			return commands[i].run(argc, argv);
	}
	abort();
}

int fake_run(const char *command_line)
{
	const int fd = open("output", O_RDWR | O_CREAT | O_TRUNC, 0600);
	int status = -1;
	ssize_t size;

	end_stream();
	fflush(NULL);
	if (!fork()) {
		dup2(fd, STDOUT_FILENO);
		dup2(fd, STDERR_FILENO);
		exit(fake_call(command_line));
	}
	wait(&status);
	size = pread(fd, fake_output, sizeof(fake_output) - 1, 0);
	fake_output[size < 0 ? 0 : size] = '\0';
	close(fd);
	/* The sanitizers exit with 1 too. */
	if (!WIFEXITED(status) || strstr(fake_output, "Sanitizer") ||
	    strstr(fake_output, "runtime error"))
		return -1;
	return WEXITSTATUS(status);
}
