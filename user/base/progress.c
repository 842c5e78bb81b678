// SPDX-License-Identifier: GPL-2.0-or-later
#include <sys/param.h>
#include <unistd.h>

#include "base/message.h"
#include "base/progress.h"

#define BAR "#########################"
#define BAR_WIDTH ((int)sizeof(BAR) - 1)

static struct {
	const char *activity; /* NULL if nothing is shown */
	uint64_t total;
	uint64_t done;
	int percent;
} progress;

void progress_begin(const char *activity, uint64_t total)
{
	progress.activity = isatty(STDERR_FILENO) ? activity : NULL;
	progress.total = MAX(total, 1);
	progress.done = 0;
	progress.percent = -1;
	progress_add(0);
}

void progress_add(uint64_t amount)
{
	int percent;

	if (!progress.activity)
		return;
	progress.done = MIN(progress.done + amount, progress.total);
	percent = (int)(100 * ((double)progress.done / (double)progress.total));
	if (percent != progress.percent)
		say_progress("%s [%-*.*s] %d%%", progress.activity, BAR_WIDTH,
			     percent * BAR_WIDTH / 100, BAR, percent);
	progress.percent = percent;
}

void progress_end(void)
{
	progress.activity = NULL;
	erase_progress();
}
