/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What -e, --function and --filter ask of one channel. */
#ifndef KTAPE_SELECTION_H
#define KTAPE_SELECTION_H

#include <ktape/ktape.h>

#define SELECTION_OPTIONS_HELP                                                             \
	"  -e, --event LIST     names or group:names, with globs; see 'ktape list'.\n"     \
	"                       !PATTERN disables; +PATTERN waits for a module's events\n" \
	"      --function F     entry and return of the kernel's NAME or of PATH:SYMBOL; globs too\n"

#define FILTER_OPTION_HELP \
	"      --filter EXPR    only where EXPR holds, such as 'fd > 2 && comm ~ \"sh*\"'\n"

struct selection {
	char *patterns; /* separated by commas; NULL for none */
	char **functions;
	unsigned int nr_functions;
	const char *filter;
	bool is_default; /* the default events, in place of patterns and functions */
};

static inline bool selection_is_empty(const struct selection *selection)
{
	return !selection->patterns && !selection->nr_functions && !selection->is_default;
}

/* These return -1 after saying what is wrong. */
int selection_add_patterns(struct selection *selection, const char *list);
int selection_add_function(struct selection *selection, const char *function);
int selection_set_filter(struct selection *selection, const char *filter);
void selection_free(struct selection *selection);

/* These say what is wrong too, and return an exit status. */
int selection_check(const struct selection *selection, int device);
int selection_enable(const struct selection *selection, int session, uint32_t channel);
int selection_disable(const struct selection *selection, int session, uint32_t channel);

void say_lines(const struct ktape_message *message);

#endif /* KTAPE_SELECTION_H */
