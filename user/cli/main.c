// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/message.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/reading_help.h"
#include "cli/revive.h"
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

#define RECEIVE_OPTIONS_HELP                                                                        \
	"SOURCE is -, a file, a serial device, tcp://[ADDRESS][:PORT] or udp://[ADDRESS][:PORT].\n" \
	"Without an address it listens on the loopback. Senders are not authenticated, and\n"       \
	"nothing is encrypted; over a network that you do not trust, use ssh and -o -.\n\n"         \
	"  -o, --output DIR     where the trace goes; made if it is missing\n"                      \
	"      --many           go on until Ctrl-C, with each sender in DIR/HOST-SESSION\n"         \
	"      --idle TIME      finish the trace of a sender that is silent for this long\n"        \
	"      --baud N         set the serial line's speed\n"                                      \
	"      --max-memory N   the most that it may allocate (1G)\n\n"                             \
	"The exit status is 3 if something did not arrive.\n"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *arguments;
	const char *summary;
	const char *options;
} commands[] = {
	{ "record", cmd_record, "-o DIR [OPTIONS] [-- COMMAND]",
	  "Record until COMMAND ends, or until Ctrl-C",
	  SESSION_OPTIONS_HELP RECORD_OPTIONS_HELP STORAGE_HELP DRAIN_HELP CHANNEL_OPTIONS_HELP
		  TRIGGER_HELP },
	{ "start", cmd_start, "NAME [-o DIR] [OPTIONS]",
	  "Start a session in the background, or resume it",
	  SESSION_OPTIONS_HELP STORAGE_HELP DRAIN_HELP CHANNEL_OPTIONS_HELP TRIGGER_HELP },
	{ "stop", cmd_stop, "NAME", "Pause a session and write out its buffers", "" },
	{ "destroy", cmd_destroy, "NAME", "End a session and finish its trace", "" },
	{ "recover", cmd_recover, "DUMP -o DIR | --list [--json] DUMP",
	  "Write the sessions in a crash dump as traces", RECOVER_OPTIONS_HELP },
	{ "snapshot", cmd_snapshot, "NAME -o DIR [OPTIONS]",
	  "Copy a session's buffers while it goes on recording", PLACE_HELP STORAGE_HELP },
	{ "rotate", cmd_rotate, "NAME", "Finish a session's chunk, and print its name", "" },
	{ "receive", cmd_receive, "SOURCE -o DIR [OPTIONS]",
	  "Write the trace that another machine sends", RECEIVE_OPTIONS_HELP },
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
	{ "dump", cmd_dump, "TRACE... [OPTIONS]",
	  "Print a line for each event, or each instruction", DUMP_HELP },
	{ "stat", cmd_stat, "TRACE... [OPTIONS]",
	  "Show counts, losses, CPU time and calls' durations", STAT_HELP },
	{ "latency", cmd_latency, "TRACE... [OPTIONS]",
	  "Show who waited longest for a CPU, and what ran instead", LATENCY_HELP },
	{ "view", cmd_view, "TRACE... [-o FILE] [OPTIONS]", "Draw timelines in an HTML file",
	  VIEW_HELP },
	{ "verify", cmd_verify, "TRACE... [--repair] [OPTIONS]",
	  "Check all of a trace, or copy what can be read of it", VERIFY_HELP },
	{ "slice", cmd_slice, "TRACE... -o DIR [OPTIONS]", "Cut a trace of its own out of another",
	  SLICE_HELP },
	{ "export", cmd_export, "TRACE... --to FORMAT [OPTIONS]",
	  "Convert for Perfetto, CTF's readers, llvm-xray or a simulator", EXPORT_HELP },
};

#define NR_COMMANDS ARRAY_SIZE(commands)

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
	if (argc < 2 || !is_help(argv[1])) {
		revive_all();
		return command->run(argc, argv);
	}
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
