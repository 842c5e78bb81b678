// SPDX-License-Identifier: GPL-2.0-or-later
/* ktape export: a trace in another tool's format. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ktape/xtrace.h>

#include "analysis/export.h"
#include "analysis/export_xray.h"
#include "base/message.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "cli/sink.h"
#include "timeline/reports.h"

enum format {
	CHAMPSIM,
	BBV,
	XRAY,
	CTF,
	PERFETTO,
};

struct request {
	int format; /* or -1 */
	const char *path; /* or NULL for the standard output */
	struct export_options options;
};

static int check(struct request *request)
{
	if (request->format < 0)
		return fail("export needs a format; add --to perfetto, ctf, xray, champsim or bbv");
	if (request->format != BBV && request->options.interval)
		return fail("--interval is for --to bbv; 'ktape slice' cuts a trace shorter");
	if (!request->path && request->format == CTF)
		return fail("a CTF trace is a directory; add -o DIR");
	if (!request->path && request->format != BBV && isatty(STDOUT_FILENO))
		return fail("%s's records are not text; add -o FILE, or a pipe",
			    request->format == XRAY	? "XRay" :
			    request->format == PERFETTO ? "Perfetto" :
							  "ChampSim");
	if (!request->options.interval)
		request->options.interval = KTAPE_XTRACE_SNAPSHOT_INTERVAL;
	return 0;
}

static int parse(struct reading *reading, struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		STREAM_OPTIONS,
		TIME_OPTIONS,
		VALUED("pid", OPTION_PID),
		{ "to", required_argument, NULL, 't' },
		{ "output", required_argument, NULL, 'o' },
		{ "interval", required_argument, NULL, 'i' },
		{},
	};
	static const char *const formats[] = {
		[CHAMPSIM] = "champsim", [BBV] = "bbv",		  [XRAY] = "xray",
		[CTF] = "ctf",		 [PERFETTO] = "perfetto", NULL
	};
	uint64_t *interval = &request->options.interval;
	int option;

	while ((option = reading_next_option(reading, argc, argv, "-:o:", options)) > 0) {
		if (option == 'o')
			request->path = strcmp(optarg, "-") ? optarg : NULL;
		if (option == 't')
			request->format = find_choice("--to", optarg, formats);
		if ((option == 't' && request->format < 0) ||
		    (option == 'i' && reading_count("--interval", optarg, interval)))
			return -1;
		if (option == 'i' && !*interval)
			return fail("--interval cannot be 0; try 1M");
	}
	request->options.pid = reading->pid;
	return option ?: check(request);
}

static int export(const struct xtrace_stream *stream, const struct request *request)
{
	struct export_totals totals;
	struct sink sink;

	if (sink_open(&sink, request->path))
		return -1;
	totals = (request->format == BBV ? export_bbv : export_champsim)(stream, &request->options,
									 sink.file);
	if (sink_close(&sink, request->path))
		return -1;
	if (!totals.nr_instructions)
		return fail("%s has no instructions%s; 'ktape stat' shows what the trace has",
			    stream->label, request->options.pid ? " of that process" : "");
	say("exported %" PRIu64 " instructions as %" PRIu64 " %s%s", totals.nr_instructions,
	    totals.nr_records, request->format == BBV ? "vector" : "record",
	    totals.nr_records == 1 ? "" : "s");
	return 0;
}

static bool is_among(const struct xray_trace *trace, const char *path)
{
	struct stat st;

	for (size_t i = 0; path && i < trace->count && (i || !stat(path, &st)); i++) {
		if (st.st_dev == trace->files[i].identity.st_dev &&
		    st.st_ino == trace->files[i].identity.st_ino)
			return true;
	}
	return false;
}

static int join(const struct xray_trace *trace, const char *path)
{
	uint64_t nr_calls = 0, nr_threads = 0;
	struct sink sink;

	if (is_among(trace, path) || (path && xray_is_trace_name(basename(path))))
		return fail("'%s' is named like a file of a trace, or is one; give -o another",
			    path);
	if (sink_open(&sink, path))
		return -1;
	export_xray(trace, sink.file);
	if (sink_close(&sink, path))
		return path ? -1 : fail("cannot write the standard output: %s", strerror(errno));
	for (size_t i = 0; i < trace->count; i++) {
		nr_calls += trace->files[i].nr_calls;
		nr_threads += !i || trace->files[i].tid != trace->files[i - 1].tid;
	}
	say("exported %" PRIu64 " call%s of %" PRIu64
	    " thread%s; the trace's map.elf has their names",
	    nr_calls, nr_calls == 1 ? "" : "s", nr_threads, nr_threads == 1 ? "" : "s");
	return 0;
}

/* Returns an exit status. */
static int export_threads(const struct reading *reading, const struct request *request)
{
	struct xray_trace trace = {};
	int status = EXIT_USAGE;

	if (reading->has_capture || request->options.pid)
		say("--capture and --pid are for instruction traces; --stream chooses threads");
	else if (reading->for_events || reading->query.paths.count > 1)
		say("--to xray joins all of one trace; 'ktape slice' cuts a part out first");
	else if (!xray_open(&trace, reading->path, reading->streams, reading->nr_streams))
		status = join(&trace, request->path) || trace.is_damaged ? EXIT_FAILURE :
									   EXIT_SUCCESS;
	xray_close(&trace);
	return status;
}

static int export_events(struct reading *reading, const struct request *request)
{
	if (reading->pid) {
		say("--pid is for --to champsim and --to bbv; leave it out");
		return reading_free(reading, EXIT_USAGE);
	}
	if (request->format == CTF)
		return reading_copy(reading, request->path, true);
	if (reading_open_timeline(reading))
		return reading_free(reading, EXIT_USAGE);
	return reading_close_events(reading,
				    sink_write(&reading->walk, request->path, write_perfetto));
}

int cmd_export(int argc, char **argv)
{
	struct request request = { .format = -1 };
	const struct xtrace_stream *stream;
	struct reading reading = {};

	if (parse(&reading, &request, argc, argv))
		return reading_free(&reading, EXIT_USAGE);
	if (request.format == XRAY)
		return reading_free(&reading, export_threads(&reading, &request));
	if (request.format == CTF || request.format == PERFETTO)
		return export_events(&reading, &request);
	if (reading_open(&reading))
		return reading_free(&reading, EXIT_USAGE);
	stream = reading_only_stream(&reading);
	if (stream)
		return reading_close(&reading, export(stream, &request));
	xtrace_close(&reading.trace);
	return reading_free(&reading, EXIT_USAGE);
}
