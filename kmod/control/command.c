// SPDX-License-Identifier: GPL-2.0-or-later
/* Parses the commands that build a session through sysfs. Most are "NAME [KEY=VALUE]...". */
#include <linux/ctype.h>
#include <linux/slab.h>

#include "control/command.h"
#include "control/trigger.h"

#define BLANKS " \t\r\n"
#define SEPARATORS "," BLANKS

#define DEFAULT_BUFFER_SIZE SZ_4M
#define DEFAULT_PACKET_SIZE SZ_256K
#define DEFAULT_MIN_PACKETS 4

struct session_request {
	struct ktape_session_attr attr;
	cpumask_var_t cpus;
	char *cgroup;
};

/* A @value is "" if the word has no '='. */
typedef int (*option_fn)(void *request, const char *key, char *value);

static char *next_word(char **text)
{
	*text = *text ? *text + strspn(*text, BLANKS) : NULL;
	return *text && **text ? strsep(text, BLANKS) : NULL;
}

/* Copies the first word to @name, and gives each further one to @set, which may be NULL. */
static int parse(const char *text, char *name, size_t name_size, option_fn set, void *request)
{
	char *copy = kstrdup(text, GFP_KERNEL), *rest = copy, *word;
	int err = 0;

	if (!copy)
		return -ENOMEM;
	if (strscpy(name, next_word(&rest) ?: "", name_size) <= 0)
		err = -EINVAL;
	while (!err && (word = next_word(&rest))) {
		char *value = strchrnul(word, '=');

		if (*value)
			*value++ = '\0';
		err = set ? set(request, word, value) : -EINVAL;
	}
	kfree(copy);
	return err;
}

static int set_choice(u32 *choice, const char *const *names, size_t nr_names, const char *value)
{
	const int index = match_string(names, nr_names, value);

	*choice = index;
	return min(index, 0);
}

static int set_size(u64 *size, const char *value)
{
	char *end;

	*size = memparse(value, &end);
	return isdigit(*value) && !*end && *size && *size <= KTAPE_MAX_BUFFER_SIZE ? 0 : -EINVAL;
}

static int set_session_option(void *data, const char *key, char *value)
{
	static const char *const clocks[] = { KTAPE_CLOCK_NAMES };
	struct session_request *request = data;

	if (!strcmp(key, "clock"))
		return set_choice(&request->attr.clock, clocks, ARRAY_SIZE(clocks), value);
	if (!strcmp(key, "pid")) {
		request->attr.flags |= KTAPE_SESSION_FOLLOW;
		return kstrtoint(value, 10, &request->attr.pid);
	}
	if (!strcmp(key, "cpus")) {
		if (cpulist_parse(value, request->cpus) || cpumask_empty(request->cpus))
			return -EINVAL;
		return cpumask_subset(request->cpus, cpu_present_mask) ? 0 : -ENXIO;
	}
	if (!strcmp(key, "cgroup") && *value && !request->cgroup) {
		request->attr.flags |= KTAPE_SESSION_CGROUP;
		request->cgroup = kstrdup(value, GFP_KERNEL);
		return request->cgroup ? 0 : -ENOMEM;
	}
	return -EINVAL;
}

int ktape_command_create(const char *text)
{
	struct session_request request = { .attr.flags = KTAPE_SESSION_PERSIST };
	struct ktape_session *session;
	int err;

	if (!alloc_cpumask_var(&request.cpus, GFP_KERNEL))
		return -ENOMEM;
	cpumask_copy(request.cpus, cpu_possible_mask);
	err = parse(text, request.attr.name, sizeof(request.attr.name), set_session_option,
		    &request);
	session = err ? ERR_PTR(err) :
			ktape_session_create(&(struct ktape_session_request){
				request.attr, request.cpus, request.cgroup });
	kfree(request.cgroup);
	free_cpumask_var(request.cpus);
	if (IS_ERR(session))
		return PTR_ERR(session);
	ktape_session_put(session);
	return 0;
}

int ktape_command_destroy(const char *text)
{
	char name[KTAPE_NAME_SIZE];
	const int err = parse(text, name, sizeof(name), NULL, NULL);
	struct ktape_session *session = err ? ERR_PTR(err) : ktape_session_find(name);

	if (IS_ERR(session))
		return PTR_ERR(session);
	ktape_session_destroy(session);
	ktape_session_put(session);
	return 0;
}

static int set_contexts(u64 *contexts, char *list)
{
	static const char *const names[] = { KTAPE_CONTEXT_NAMES };
	const char *name;
	u32 id;

	while ((name = strsep(&list, ","))) {
		if (set_choice(&id, names, ARRAY_SIZE(names), name))
			return -EINVAL;
		*contexts |= BIT_ULL(id);
	}
	return 0;
}

static int set_channel_option(void *data, const char *key, char *value)
{
	static const char *const modes[] = { KTAPE_MODE_NAMES };
	static const char *const layouts[] = { KTAPE_LAYOUT_NAMES };
	static const char *const formats[] = { KTAPE_FORMAT_NAMES };
	struct ktape_channel_attr *attr = data;
	u64 size;

	if (!strcmp(key, "format"))
		return set_choice(&attr->format, formats, ARRAY_SIZE(formats), value);
	if (!strcmp(key, "threads"))
		return kstrtou32(value, 10, &attr->nr_threads) ?: attr->nr_threads ? 0 : -EINVAL;
	if (!strcmp(key, "loom"))
		return strscpy(attr->loom, value, sizeof(attr->loom)) > 0 ? 0 : -EINVAL;
	if (!strcmp(key, "buffer_size"))
		return set_size(&attr->buffer_size, value);
	if (!strcmp(key, "packet_size"))
		return set_size(&attr->packet_size, value);
	if (!strcmp(key, "mode"))
		return set_choice(&attr->mode, modes, ARRAY_SIZE(modes), value);
	if (!strcmp(key, "layout"))
		return set_choice(&attr->layout, layouts, ARRAY_SIZE(layouts), value);
	if (!strcmp(key, "contexts"))
		return set_contexts(&attr->contexts, value);
	if (!strcmp(key, "max_event_size") && !set_size(&size, value))
		attr->max_event_size = size;
	else if (!strcmp(key, "state_dump") && !*value)
		attr->flags |= KTAPE_CHANNEL_STATE_DUMP;
	else if (!strcmp(key, "no_arguments") && !*value)
		attr->flags |= KTAPE_CHANNEL_NO_ARGUMENTS;
	else
		return -EINVAL;
	return 0;
}

/* A default gives way to whatever the user did choose. */
static void choose_sizes(struct ktape_channel_attr *attr)
{
	const bool has_lanes = ktape_format_has_lanes(attr->format);
	const u64 buffer = has_lanes ? KTAPE_DEFAULT_LANE_BUFFER : DEFAULT_BUFFER_SIZE;
	const u64 packet = has_lanes ? KTAPE_DEFAULT_LANE_PACKET : DEFAULT_PACKET_SIZE;

	if (has_lanes && !attr->nr_threads)
		attr->nr_threads = KTAPE_DEFAULT_LANES;
	if (!attr->buffer_size && !(attr->flags & KTAPE_CHANNEL_STATE_DUMP))
		attr->buffer_size = max(buffer, attr->packet_size * DEFAULT_MIN_PACKETS);
	if (!attr->packet_size && attr->buffer_size)
		attr->packet_size =
			max_t(u64, PAGE_SIZE, min(packet, attr->buffer_size / DEFAULT_MIN_PACKETS));
}

int ktape_command_add_channel(struct ktape_session *session, const char *text)
{
	struct ktape_channel_attr attr = { .format = KTAPE_FORMAT_CTF };
	const int err = parse(text, attr.name, sizeof(attr.name), set_channel_option, &attr);
	int id;

	if (err)
		return err;
	if (attr.format != KTAPE_FORMAT_CTF && !ktape_format_has_lanes(attr.format))
		return -EINVAL;
	choose_sizes(&attr);
	id = ktape_session_add_channel(session, &attr);
	return min(id, 0);
}

int ktape_command_add_function(struct ktape_session *session, u32 channel, const char *text)
{
	struct ktape_function_attr attr = {
		.channel = channel,
		.nr_arguments = KTAPE_MAX_ARGUMENTS,
		.result = { "ret", sizeof(long), KTAPE_VALUE_HEX },
	};
	const int err = parse(text, attr.name, sizeof(attr.name), NULL, NULL);
	int n;

	for (n = 0; n < KTAPE_MAX_ARGUMENTS; n++) {
		attr.arguments[n] = attr.result;
		snprintf(attr.arguments[n].name, sizeof(attr.arguments[n].name), "arg%d", n);
	}
	return err ?: ktape_session_add_function(session, &attr);
}

static int switch_each(struct ktape_session *session, u32 channel, const char *list,
		       bool only_checks)
{
	const struct ktape_selection *selection = ktape_session_selection(session, channel);
	int err = selection ? 0 : -EINVAL;

	while (!err) {
		char word[KTAPE_PATTERN_SIZE];
		struct ktape_switch request;
		size_t length;

		list += strspn(list, SEPARATORS);
		length = strcspn(list, SEPARATORS);
		if (!length)
			break;
		if (length >= KTAPE_PATTERN_SIZE)
			return -ENAMETOOLONG;
		strscpy(word, list, length + 1);
		list += length;

		request =
			(struct ktape_switch){ .pattern = word + (word[0] == '!' || word[0] == '+'),
					       .enables = word[0] != '!',
					       .may_be_pending = word[0] == '+' };
		if (only_checks)
			err = ktape_selection_would_take(selection, &request) ? 0 : -ENOENT;
		else
			err = ktape_session_switch(session, channel, &request);
	}
	return err;
}

/* A list with one bad pattern changes nothing. */
int ktape_command_switch(struct ktape_session *session, u32 channel, const char *text)
{
	return switch_each(session, channel, text, true) ?:
							   switch_each(session, channel, text, false);
}

struct trigger_request {
	struct ktape_trigger attr;
	bool has_cause;
	bool has_limit;
	char *patterns;
};

static int set_time(u64 *ns, const char *value)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	const char *unit = value + strspn(value, "0123456789");
	int power = match_string(units, ARRAY_SIZE(units), unit);
	unsigned int number;

	if (power < 0 || unit - value > 9 || sscanf(value, "%u", &number) != 1)
		return -EINVAL;
	for (*ns = number; power; power--)
		*ns *= 1000;
	return 0;
}

static int set_trigger_option(void *data, const char *key, char *value)
{
	static const char *const causes[] = { KTAPE_CAUSE_NAMES };
	struct trigger_request *request = data;

	if (!strcmp(key, "keep"))
		return set_time(&request->attr.keep_ns, value);
	if (!strcmp(key, "times")) {
		request->has_limit = true;
		return kstrtou64(value, 10, &request->attr.limit);
	}
	if (strcmp(key, "on") || !*value || request->has_cause)
		return -EINVAL;
	request->has_cause = true;
	request->attr.cause = max(match_string(causes, ARRAY_SIZE(causes), value), 0);
	if (request->attr.cause != KTAPE_CAUSE_EVENT)
		return 0;
	request->patterns = kstrdup(value, GFP_KERNEL);
	return request->patterns ? 0 : -ENOMEM;
}

/* The caller frees @request->patterns. */
static int parse_trigger(const char *text, struct trigger_request *request)
{
	static const char *const actions[] = { KTAPE_ACTION_NAMES };
	char action[KTAPE_NAME_SIZE];

	return parse(text, action, sizeof(action), set_trigger_option, request) ?:
		       set_choice(&request->attr.action, actions, ARRAY_SIZE(actions), action);
}

static int add_trigger(struct ktape_session *session, struct trigger_request *request)
{
	int number, err;

	if (!request->has_limit && request->attr.action == KTAPE_ACTION_SNAPSHOT)
		request->attr.limit = KTAPE_DEFAULT_SNAPSHOTS;
	number = request->has_cause ? ktape_trigger_add(session, &request->attr) : -EINVAL;
	if (number < 0 || !request->patterns)
		return min(number, 0);
	err = ktape_command_switch(session, KTAPE_TRIGGER_CHANNEL(number), request->patterns);
	if (err)
		ktape_trigger_remove(session, number);
	return err;
}

int ktape_command_add_trigger(struct ktape_session *session, const char *text)
{
	struct trigger_request request = {};
	const int err = parse_trigger(text, &request) ?: add_trigger(session, &request);

	kfree(request.patterns);
	return err;
}

int ktape_command_remove_trigger(struct ktape_session *session, const char *text)
{
	u32 number;

	return kstrtou32(text, 10, &number) ?: ktape_trigger_remove(session, number);
}

/* "1" fires the triggers that wait for it. An action is carried out at once. */
int ktape_command_trigger(struct ktape_session *session, const char *text)
{
	struct trigger_request request = {};
	int err;

	if (sysfs_streq(text, "1"))
		return ktape_triggers_write(session);
	err = parse_trigger(text, &request);
	kfree(request.patterns);
	if (!err && (request.has_cause || request.has_limit))
		return -EINVAL;
	return err ?: ktape_trigger_request(session, &request.attr, "sysfs");
}
