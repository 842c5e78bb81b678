// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/options.h"
#include "cli/reading.h"
#include "daemon/message.h"
#include "lib/nearest.h"

#define CHANGE_OPTIONS_HELP                                                       \
	"      --channel NAME   the channel to change (default: " DEFAULT_CHANNEL \
	", or the only one)\n" SELECTION_OPTIONS_HELP

#define LIST_OPTIONS_HELP                                                                      \
	"PATTERN is a glob that is looked for in the names of events and of their fields.\n\n" \
	"      --names          only the events' names\n"                                      \
	"      --json           everything, for programs\n"

#define RECOVER_OPTIONS_HELP                                                                      \
	"DUMP is an ELF core such as /proc/vmcore, a kdump or flattened file, or raw memory.\n\n" \
	"  -o, --output DIR     gets a trace for each session, under the session's name\n"        \
	"      --list           only show what the dump holds\n"                                  \
	"      --json           the list, for programs\n"                                         \
	"      --stale          search all of it, and take what earlier boots have left too\n\n"  \
	"The exit status is 3 if the dump is truncated or damaged, but gave something.\n"

#define PID_HELP "      --pid PID        only this process's instructions\n"
#define SYSROOT_HELP "      --sysroot DIR    look for the traced programs' files under DIR\n"

#define DUMP_OPTIONS_HELP                                                                         \
	READING_HELP PID_HELP                                                                     \
		"      --skip N         leave out each stream's first N instructions\n"           \
		"  -n, --count N        show only N instructions of each stream\n"                \
		"      --merge          interleave the streams by TIME; N then counts them all\n" \
		"      --snapshots      show the register snapshots instead\n" SYSROOT_HELP       \
		"      --json           an object on each line, for programs\n"

#define STAT_OPTIONS_HELP                                                                                   \
	READING_HELP PID_HELP                                                                               \
		"      --top N          rows in each list (default: 15, or all with --json)\n" SYSROOT_HELP \
		"      --json           everything, for programs\n"

#define SLICE_OPTIONS_HELP                                                            \
	READING_HELP                                                                  \
	"  -o, --output DIR     a new directory for the slice\n"                      \
	"      --snapshot N     begin at this snapshot of each stream (default: 0)\n" \
	"  -n, --count N        keep only N instructions of each stream, such as 10M\n"

#define EXPORT_OPTIONS_HELP                                                                        \
	READING_HELP PID_HELP                                                                      \
		"      --to FORMAT      champsim, or bbv for SimPoint's basic-block vectors\n"     \
		"  -o, --output FILE    instead of the standard output; .gz and .xz compress it\n" \
		"      --interval N     instructions in a vector (default: 1M)\n"

#define VERIFY_OPTIONS_HELP                                                                          \
	READING_HELP                                                                                 \
	"      --writers WHO    who else wrote to memory: traced (nobody), any, or auto (default)\n" \
	"      --json           the result, for programs\n\n"                                        \
	"The exit status is 0 if the trace is sound, 1 if it has errors, and 2 if it was not read.\n"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *arguments;
	const char *summary;
	const char *options;
} commands[] = {
	{ "record", cmd_record, "-o DIR [OPTIONS] [-- COMMAND]",
	  "Record until COMMAND ends, or until Ctrl-C",
	  SESSION_OPTIONS_HELP RECORD_OPTIONS_HELP CHANNEL_OPTIONS_HELP TRIGGER_HELP },
	{ "start", cmd_start, "NAME [-o DIR] [OPTIONS]",
	  "Start a session in the background, or resume it",
	  SESSION_OPTIONS_HELP CHANNEL_OPTIONS_HELP TRIGGER_HELP },
	{ "stop", cmd_stop, "NAME", "Pause a session and write out its buffers", "" },
	{ "destroy", cmd_destroy, "NAME", "End a session and finish its trace", "" },
	{ "recover", cmd_recover, "DUMP -o DIR | --list [--json] DUMP",
	  "Write the sessions in a crash dump as traces", RECOVER_OPTIONS_HELP },
	{ "snapshot", cmd_snapshot, "NAME -o DIR",
	  "Copy a session's buffers while it goes on recording", "" },
	{ "trigger", cmd_trigger, "NAME TRIGGER | NAME remove NUMBER",
	  "Add a trigger to a session, or take one away",
	  "Without 'on', the action happens now.\n" TRIGGER_HELP },
	{ "enable", cmd_enable, "NAME [OPTIONS] [PATTERN...]",
	  "Add events to a session, or change their filter",
	  CHANGE_OPTIONS_HELP FILTER_OPTION_HELP },
	{ "disable", cmd_disable, "NAME [OPTIONS] [PATTERN...]", "Take events out of a session",
	  CHANGE_OPTIONS_HELP },
	{ "status", cmd_status, "[--json] [NAME]", "Show sessions and their counts", "" },
	{ "list", cmd_list, "[--names|--json] [PATTERN]",
	  "List the events that -e accepts, with their fields", LIST_OPTIONS_HELP },
	{ "mark", cmd_mark, "TEXT...", "Put text into the sessions that record user:mark", "" },
	{ "dump", cmd_dump, "TRACE [OPTIONS]",
	  "Disassemble an instruction trace, with symbols and values", DUMP_OPTIONS_HELP },
	{ "stat", cmd_stat, "TRACE [OPTIONS]",
	  "Show a trace's instruction mix, hot functions and footprint", STAT_OPTIONS_HELP },
	{ "verify", cmd_verify, "TRACE [OPTIONS]",
	  "Check an instruction trace's grammar, flow and values", VERIFY_OPTIONS_HELP },
	{ "slice", cmd_slice, "TRACE -o DIR [OPTIONS]",
	  "Cut a trace of its own out of an instruction trace", SLICE_OPTIONS_HELP },
	{ "export", cmd_export, "TRACE --to champsim|bbv [OPTIONS]",
	  "Convert a stream for ChampSim or SimPoint", EXPORT_OPTIONS_HELP },
};

#define NR_COMMANDS (sizeof(commands) / sizeof(commands[0]))

static void print_help(FILE *to)
{
	fputs("usage: ktape COMMAND [ARGUMENTS]\n\n", to);
	for (size_t i = 0; i < NR_COMMANDS; i++)
		fprintf(to, "  %-9s %s\n", commands[i].name, commands[i].summary);
	fputs("\n'ktape COMMAND --help' shows a command's options.\n", to);
}

static bool is_help(const char *word)
{
	return !strcmp(word, "-h") || !strcmp(word, "--help");
}

static int run(const struct command *command, int argc, char **argv)
{
	if (argc < 2 || !is_help(argv[1]))
		return command->run(argc, argv);
	printf("usage: ktape %s %s\n\n%s.\n%s%s", command->name, command->arguments,
	       command->summary, command->options[0] ? "\n" : "", command->options);
	return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	struct nearest nearest = { .typed = argv[1] };

	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (is_help(argv[1]) || !strcmp(argv[1], "help")) {
		print_help(stdout);
		return EXIT_SUCCESS;
	}
	if (!strcmp(argv[1], "--version")) {
		printf("ktape %d.%d\n", KTAPE_VERSION_MAJOR, KTAPE_VERSION_MINOR);
		return EXIT_SUCCESS;
	}

	for (size_t i = 0; i < NR_COMMANDS; i++) {
		if (!strcmp(argv[1], commands[i].name))
			return run(&commands[i], argc - 1, argv + 1);
		ktape_nearest_offer(&nearest, commands[i].name);
	}
	say("unknown command '%s'; did you mean '%s'? 'ktape --help' lists them", argv[1],
	    nearest.name);
	return EXIT_USAGE;
}
