/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Triggers, as --trigger and 'ktape trigger' describe them. */
#ifndef KTAPE_TRIGGERS_H
#define KTAPE_TRIGGERS_H

#include "cli/selection.h"

#define TRIGGER_HELP                                                                                \
	"\nA TRIGGER is 'ACTION on CAUSE [keep TIME] [times N] [if EXPR]':\n"                       \
	"  ACTION     start, stop or snapshot\n"                                                    \
	"  CAUSE      a list of events, 'function F', oops, panic, sysfs, hint, hint9 or hint13\n"  \
	"  keep TIME  record for this long afterwards, then stop or take the snapshot\n"            \
	"  times N    fire at most N times; 0 for no limit (default: 100 snapshots, or no limit)\n" \
	"  if EXPR    only for the events where EXPR holds, as with --filter\n"

struct trigger {
	struct ktape_trigger attr;
	struct selection selection;
	bool has_cause;
};

/* Returns -1 after saying what is wrong. Either way, the caller frees the selection. */
int trigger_parse(struct trigger *trigger, const char *text);

/* Says what is wrong, and returns an exit status. */
int trigger_add(const struct trigger *trigger, int session);

/* As it could be typed, less any events and filter. */
struct trigger_text {
	char text[128];
};

struct trigger_text trigger_describe(const struct ktape_trigger *attr);
const char *trigger_action_name(const struct ktape_trigger *attr);
const char *trigger_cause_name(const struct ktape_trigger *attr);

/* Starts from a zeroed @attr. Returns false after the last. */
bool trigger_next(int session, struct ktape_trigger *attr);

static inline bool trigger_uses_hints(const struct trigger *trigger)
{
	return trigger->attr.cause >= KTAPE_CAUSE_HINT &&
	       trigger->attr.cause <= KTAPE_CAUSE_HINT_13;
}

#endif /* KTAPE_TRIGGERS_H */
