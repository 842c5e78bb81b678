// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "trace/driver.h"
#include "trace/json.h"

struct walker {
	char *text; /* strings are unescaped in place */
	char *at;
	struct json_value value;
	void (*visit)(void *data, const struct json_value *value);
	void *data;
};

static bool take(struct walker *walker, const char *token)
{
	walker->at += strspn(walker->at, " \t\r\n");
	if (strncmp(walker->at, token, strlen(token)))
		return false;
	walker->at += strlen(token);
	return true;
}

static bool take_unit(struct walker *walker, uint32_t *unit)
{
	char digits[5] = "";

	if (strncmp(walker->at, "\\u", 2))
		return false;
	for (int i = 0; i < 4; i++) {
		digits[i] = walker->at[2 + i];
		if (!isxdigit((unsigned char)digits[i]))
			return false;
	}
	*unit = strtoul(digits, NULL, 16);
	walker->at += 6;
	return true;
}

static char *put_utf8(char *to, uint32_t code)
{
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);

	*to++ = more ? 0xff80 >> more | code >> 6 * more : code;
	while (more--)
		*to++ = 0x80 | (code >> 6 * more & 0x3f);
	return to;
}

static char *take_escape(struct walker *walker, char *to)
{
	static const char letters[] = "\"\\/bfnrt", values[] = "\"\\/\b\f\n\r\t";
	const char *letter = walker->at[1] ? strchr(letters, walker->at[1]) : NULL;
	uint32_t code, low;

	if (letter) {
		walker->at += 2;
		*to = values[letter - letters];
		return to + 1;
	}
	if (!take_unit(walker, &code))
		return NULL;
	if ((code & 0xfc00) == 0xd800 && take_unit(walker, &low))
		code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
	return put_utf8(to, code);
}

static const char *take_string(struct walker *walker)
{
	char *string, *to;

	if (!take(walker, "\""))
		return NULL;
	for (string = to = walker->at; to && *walker->at != '"';) {
		if (!*walker->at)
			return NULL;
		if (*walker->at == '\\')
			to = take_escape(walker, to);
		else
			*to++ = *walker->at++;
	}
	if (!to)
		return NULL;
	walker->at++;
	*to = '\0';
	return string;
}

static bool take_number(struct walker *walker)
{
	const size_t length = strspn(walker->at, "+-.0123456789eE");
	char *end;

	errno = 0;
	walker->value.integer = strtoll(walker->at, &end, 10);
	walker->value.kind = !errno && end == walker->at + length ? JSON_INTEGER : JSON_OTHER;
	walker->at += length;
	return length;
}

static bool take_value(struct walker *walker);

static bool take_members(struct walker *walker, enum json_kind kind)
{
	const char *end = kind == JSON_OBJECT ? "}" : "]";
	struct json_value *value = &walker->value;

	if (value->depth++ == MAX_JSON_DEPTH)
		return false;
	for (bool is_first = true; !take(walker, end); is_first = false) {
		const char *key = "";

		if (!is_first && !take(walker, ","))
			return false;
		if (kind == JSON_OBJECT)
			key = take_string(walker);
		value->keys[value->depth - 1] = key;
		if (!key || (kind == JSON_OBJECT && !take(walker, ":")) || !take_value(walker))
			return false;
	}
	value->depth--;
	value->kind = kind;
	return true;
}

static bool take_value(struct walker *walker)
{
	struct json_value *value = &walker->value;
	const size_t start = (take(walker, ""), walker->at - walker->text);
	bool is_whole = true;

	if (take(walker, "{")) {
		is_whole = take_members(walker, JSON_OBJECT);
	} else if (take(walker, "[")) {
		is_whole = take_members(walker, JSON_ARRAY);
	} else if (*walker->at == '"') {
		value->kind = JSON_STRING;
		value->string = take_string(walker);
		is_whole = value->string;
	} else if (take(walker, "true") || take(walker, "false") || take(walker, "null")) {
		value->kind = JSON_OTHER;
	} else {
		is_whole = take_number(walker);
	}
	value->start = start;
	value->end = walker->at - walker->text;
	if (is_whole)
		walker->visit(walker->data, value);
	return is_whole;
}

bool json_walk(struct trace_set *set, const char *path,
	       void (*visit)(void *data, const struct json_value *value), void *data)
{
	struct walker walker = { .visit = visit, .data = data };
	bool is_whole;
	size_t size;

	walker.text = read_whole_file(set, path, MAX_JSON_FILE, &size);
	walker.at = walker.text;
	if (!walker.text)
		return false;
	take(&walker, BYTE_ORDER_MARK);
	is_whole = take_value(&walker) && take(&walker, "") && walker.at == walker.text + size;
	if (!is_whole)
		set_problem(set, path, "offset", walker.at - walker.text,
			    walker.at == walker.text + size ? "the JSON ends too soon" :
							      "this is not JSON");
	free(walker.text);
	return is_whole;
}

bool json_is(const struct json_value *value, enum json_kind kind, const char *path)
{
	for (unsigned int i = 0; value->kind == kind && i < value->depth; i++) {
		const size_t length = strcspn(path, "/");

		if (*path != '*' &&
		    (strncmp(value->keys[i], path, length) || value->keys[i][length]))
			return false;
		if (!path[length])
			return i + 1 == value->depth;
		path += length + 1;
	}
	return false;
}
