// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "read/text.h"
#include "read/xtrace_summary.h"

#define MAX_SUMMARY_SIZE (64 << 20)
#define MAX_DEPTH 16

struct parser {
	struct text text;
	struct xtrace_summary *summary;
	uint64_t version;
	char mode[XTRACE_END_SIZE];
	unsigned int depth;
};

static bool skip_value(struct parser *parser);

/* Takes what lies between two brackets, with commas between. */
static bool take_list(struct parser *parser, const char *open, const char *close,
		      bool (*take_one)(struct parser *parser))
{
	if (!text_take(&parser->text, open) || parser->depth == MAX_DEPTH)
		return false;
	if (text_take(&parser->text, close))
		return true;
	parser->depth++;
	do {
		if (!take_one(parser))
			return false;
	} while (text_take(&parser->text, ","));
	parser->depth--;
	return text_take(&parser->text, close);
}

static bool skip_member(struct parser *parser)
{
	return text_skip_string(&parser->text) && text_take(&parser->text, ":") &&
	       skip_value(parser);
}

static bool skip_value(struct parser *parser)
{
	struct text *text = &parser->text;
	const char *start;

	if (text_is_over(text))
		return false;
	if (*text->at == '"')
		return text_skip_string(text);
	if (*text->at == '{')
		return take_list(parser, "{", "}", skip_member);
	if (*text->at == '[')
		return take_list(parser, "[", "]", skip_value);
	for (start = text->at; text->at < text->end; text->at++) {
		if (!isalnum((unsigned char)*text->at) && *text->at != '+' && *text->at != '-' &&
		    *text->at != '.')
			break;
	}
	return text->at > start;
}

static bool take_name(struct text *text, char name[XTRACE_END_SIZE])
{
	struct text word;

	if (!text_take(text, "\"") || !text_take_word(text, &word) ||
	    word.end - word.at >= XTRACE_END_SIZE)
		return false;
	*(char *)mempcpy(name, word.at, word.end - word.at) = '\0';
	return text_take(text, "\"");
}

static bool take_boolean(struct text *text, bool *value)
{
	*value = text_take(text, "true");
	return *value || text_take(text, "false");
}

static bool take_stream_member(struct parser *parser)
{
	struct xtrace_summary *summary = parser->summary;
	struct xtrace_summary_stream *stream = &summary->streams[summary->nr_streams - 1];
	struct text *text = &parser->text;

	if (text_take(text, "\"cpu\" :") || text_take(text, "\"tid\" :"))
		return text_take_number(text, UINT32_MAX, &stream->id);
	if (text_take(text, "\"instructions\" :"))
		return text_take_number(text, UINT64_MAX, &stream->nr_instructions);
	if (text_take(text, "\"from\" :"))
		return text_take_number(text, UINT64_MAX, &stream->from);
	if (text_take(text, "\"main\" :"))
		return take_boolean(text, &stream->is_main);
	if (text_take(text, "\"end\" :"))
		return take_name(text, stream->end);
	if (!text_take(text, "\"skipped\" :"))
		return skip_member(parser);
	summary->is_tail = true;
	return skip_value(parser);
}

static bool take_stream(struct parser *parser)
{
	struct xtrace_summary *summary = parser->summary;
	struct xtrace_summary_stream *stream;

	summary->streams = grow(summary->streams, summary->nr_streams, sizeof(*stream));
	stream = &summary->streams[summary->nr_streams++];
	*stream = (struct xtrace_summary_stream){ .id = UINT64_MAX };
	return take_list(parser, "{", "}", take_stream_member) && stream->id != UINT64_MAX;
}

static bool take_member(struct parser *parser)
{
	struct xtrace_summary *summary = parser->summary;
	struct text *text = &parser->text;

	if (text_take(text, "\"version\" :"))
		return text_take_number(text, UINT64_MAX, &parser->version);
	if (text_take(text, "\"mode\" :"))
		return take_name(text, parser->mode);
	if (text_take(text, "\"end\" :"))
		return take_name(text, summary->end);
	if (text_take(text, "\"together\" :"))
		return take_boolean(text, &summary->is_together);
	if (text_take(text, "\"partial\" :"))
		return take_boolean(text, &summary->is_partial);
	if (text_take(text, "\"cpus\" :") || text_take(text, "\"threads\" :"))
		return take_list(parser, "[", "]", take_stream);
	return skip_member(parser);
}

static int compare_streams(const void *a, const void *b)
{
	const struct xtrace_summary_stream *first = a, *second = b;

	return (first->id > second->id) - (first->id < second->id);
}

/* Returns what is wrong, or NULL. */
static const char *parse(struct xtrace_summary *summary, const char *bytes, size_t size)
{
	struct parser parser = { .text = { bytes, bytes + size }, .summary = summary };

	if (!take_list(&parser, "{", "}", take_member) || !text_is_over(&parser.text))
		return "it is not the JSON of a summary";
	if (parser.version != XTRACE_SUMMARY_VERSION)
		return "its version is unknown to this ktape";
	summary->is_core = !strcmp(parser.mode, "core");
	if (!summary->is_core && strcmp(parser.mode, "thread"))
		return "its mode is neither core nor thread";
	if (summary->streams)
		qsort(summary->streams, summary->nr_streams, sizeof(*summary->streams),
		      compare_streams);
	return NULL;
}

void xtrace_summary_read(struct xtrace_summary *summary, const struct xtrace_capture *capture)
{
	const struct xtrace_stream *first = capture->streams;
	const char *fault = "it is too large, or cannot be read";
	off_t size;
	int fd;

	*summary = (struct xtrace_summary){};
	if (!first->has_id)
		return;
	fd = xtrace_open_file(first->trace, "capture.%" PRIu64 ".json", first->time);
	if (fd < 0)
		return;
	size = lseek(fd, 0, SEEK_END);
	if (size >= 0 && size <= MAX_SUMMARY_SIZE) {
		char *bytes = or_exit(malloc(size + 1));

		if (pread(fd, bytes, size, 0) == size)
			fault = parse(summary, bytes, size);
		free(bytes);
	}
	close(fd);
	summary->exists = true;
	if (!fault)
		return;
	problem(&first->trace->problems, "capture.%" PRIu64 ".json: %s", first->time, fault);
	xtrace_summary_free(summary);
}

void xtrace_summary_free(struct xtrace_summary *summary)
{
	free(summary->streams);
	*summary = (struct xtrace_summary){};
}

const struct xtrace_summary_stream *xtrace_summary_find(const struct xtrace_summary *summary,
							uint32_t id)
{
	const struct xtrace_summary_stream key = { .id = id };

	if (!summary->streams)
		return NULL;
	return bsearch(&key, summary->streams, summary->nr_streams, sizeof(key), compare_streams);
}

bool xtrace_summary_has_gaps(const struct xtrace_summary *summary)
{
	return summary->is_tail || !strcmp(summary->end, "cut") ||
	       !strcmp(summary->end, "running") || !strcmp(summary->end, "damaged");
}
