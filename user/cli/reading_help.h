/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --help of the commands that read traces. */
#ifndef KTAPE_READING_HELP_H
#define KTAPE_READING_HELP_H

#define TRACE_HELP                                                                        \
	"A TRACE is a directory or a file, in CTF, XRay, ovni or xtrace.\n\n"             \
	"      --stream IDS     only the streams of these CPUs or threads, such as 0,2\n" \
	"      --map FILE       the names of XRay's functions: the program, or its map.elf\n"

#define TIME_HELP                                                                                        \
	"      --begin TIME     seconds as shown, +1.5 from the start, -200ms from the end, or a date\n" \
	"      --end TIME       likewise; both are included\n"                                           \
	"      --time CLOCK     wall (default), monotonic, relative or date\n"

#define TASK_HELP                                                                                  \
	"      --pid IDS        only these processes; --tid for threads, --comm GLOBS for names\n" \
	"      --cpu LIST       only these CPUs, such as 0,2-3\n"

#define CHANNEL_HELP "      --channel GLOBS  only these channels\n"
#define EVENT_HELP \
	CHANNEL_HELP "  -e, --event GLOBS    only these events or system calls; !GLOB leaves out\n"

#define XTRACE_HELP                                                          \
	"\nAn instruction trace takes no times, names or CPUs, but these:\n" \
	"      --capture TIME   only the capture with this number in its names\n"

#define SYSROOT_HELP "      --sysroot DIR    look for the traced programs' files under DIR\n"

#define DUMP_HELP                                                                                      \
	TRACE_HELP TIME_HELP TASK_HELP EVENT_HELP                                                      \
		"  -n, --count N        only the first N events, or N instructions of each stream\n"   \
		"  -f, --follow         go on as the trace is written\n"                               \
		"      --state [TIME]   show what each CPU and thread was doing then, or at the end\n" \
		"      --json           an object on each line, for programs\n" XTRACE_HELP            \
		"      --skip N         leave out each stream's first N instructions\n"                \
		"      --merge          interleave the streams by TIME; N then counts them all\n"      \
		"      --snapshots      show the register snapshots instead\n" SYSROOT_HELP

#define STAT_HELP                                                                              \
	TRACE_HELP TIME_HELP TASK_HELP EVENT_HELP                                              \
		"      --interval TIME  the length of each interval, such as 100ms\n"          \
		"      --top N          rows in each list (default: 15, or all with --json)\n" \
		"      --json           everything, for programs\n" XTRACE_HELP SYSROOT_HELP   \
		"      --level user|kernel  only the instructions at EL0, or at EL1\n"

#define LATENCY_HELP                                                             \
	TRACE_HELP TIME_HELP TASK_HELP                                           \
		"  -n, --top N          how many delays to show (default: 10)\n" \
		"      --json           the same, for programs\n"

#define VIEW_HELP                      \
	TRACE_HELP TIME_HELP TASK_HELP \
		"  -o, --output FILE    default: the trace's name and .html; - for the standard output\n"

#define VERIFY_HELP                                                                                    \
	TRACE_HELP                                                                                     \
	"      --repair         write a readable copy, and leave the trace as it is\n"                 \
	"  -o, --output DIR     a new directory for it (default: the trace's name and .repaired)\n"    \
	"      --json           the result, for programs\n" XTRACE_HELP                                \
	"      --writers WHO    who else wrote to memory: traced (nobody), any, or auto (default)\n\n" \
	"The exit status is 0 if the trace is sound or repaired, 1 if not, and 2 if it was not read.\n"

#define SLICE_HELP                                                                            \
	TRACE_HELP TIME_HELP CHANNEL_HELP                                                     \
		"  -o, --output DIR     a new directory for the slice\n" XTRACE_HELP          \
		"      --snapshot N     begin at this snapshot of each stream (default: 0)\n" \
		"  -n, --count N        keep only N instructions of each stream, such as 10M\n"

#define EXPORT_HELP                                                                                                     \
	TRACE_HELP TIME_HELP                                                                                            \
		"      --to FORMAT      perfetto or ctf; xray joins an XRay trace's threads in one file\n"              \
		"  -o, --output PATH    a new directory for CTF, or else a file; .gz and .xz compress it\n" XTRACE_HELP \
		"      --to FORMAT      champsim, bbv for SimPoint's basic-block vectors, or ctf\n"                     \
		"      --pid PID        only this process's instructions\n"                                             \
		"      --interval N     instructions in a vector (default: 1M)\n"

#endif /* KTAPE_READING_HELP_H */
