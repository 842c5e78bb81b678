// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>
#include <string.h>

#include "base/message.h"
#include "cli/arguments.h"
#include "lib/nearest.h"

static int refuse_option(const char *word, const struct option *options)
{
	char typed[KTAPE_PATTERN_SIZE];
	struct nearest nearest = { .typed = typed };

	if (!strcmp(word, "--help") || optopt == 'h')
		return fail("%s goes first, as in 'ktape record --help'", word);
	if (strncmp(word, "--", 2))
		return fail("unknown option '-%c'; --help lists the options", optopt);
	snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(word + 2, "="), word + 2);
	for (; options->name; options++)
		ktape_nearest_offer(&nearest, options->name);
	return fail("unknown option '%s'; did you mean '--%s'? --help lists the options", word,
		    nearest.name);
}

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
	const char *word = argv[optind];
	const int option = getopt_long(argc, argv, letters, options, NULL);

	if (option == ':')
		return fail("%s needs a value; --help lists the options", word);
	if (option == '?')
		return refuse_option(word, options);
	return option == -1 ? 0 : option;
}

const char *option_name(const struct option *options, int option)
{
	while (options->name && options->val != option)
		options++;
	return options->name;
}

int find_choice(const char *option, const char *text, const char *const *names)
{
	char list[512] = "";

	for (int i = 0; names[i]; i++) {
		const size_t length = strlen(list);

		if (!names[i][0])
			continue;
		if (!strcmp(text, names[i]))
			return i;
		snprintf(list + length, sizeof(list) - length, "%s%s",
			 !length      ? "" :
			 names[i + 1] ? ", " :
					" or ",
			 names[i]);
	}
	return fail("%s '%s' is not supported; use %s %s", option, text, option, list);
}
