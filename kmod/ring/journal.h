/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a crash dump needs to know of a session, laid out as <ktape/dump.h> says. */
#ifndef KTAPE_JOURNAL_H
#define KTAPE_JOURNAL_H

#include <ktape/dump.h>

struct ktape_journal;

int ktape_journals_init(void);
void ktape_journals_exit(void);

/* These may sleep. Their lock is taken after every other. */
struct ktape_journal *ktape_journal_create(void);
int ktape_journal_add(struct ktape_journal *journal, enum ktape_dump_type type, const void *fixed,
		      u32 fixed_size, const void *extra, u32 extra_size);
void ktape_journal_link(struct ktape_journal *journal);
void ktape_journal_unlink(struct ktape_journal *journal);
void ktape_journal_free(struct ktape_journal *journal);

#endif /* KTAPE_JOURNAL_H */
