/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a daemon's thread leaves for the next daemon, in case it is killed: a file of records, each
 * of which replaces any earlier one of its kind and id. Every function takes NULL for no ledger.
 */
#ifndef KTAPE_LEDGER_H
#define KTAPE_LEDGER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum ledger_kind {
	LEDGER_STREAM = 1,
	LEDGER_LOAN,
	LEDGER_CHUNKS,
	LEDGER_OUTPUT,
	LEDGER_FILE,
	LEDGER_MENDER,
	LEDGER_LIFE,
	LEDGER_CAPTURE,
	LEDGER_MEMBER,
	LEDGER_DIRECTORY,
	LEDGER_SENDER,
};

struct ledger;

/* These return NULL and set errno if they fail. @dir and @name outlive what they return. */
struct ledger *ledger_create(int dir, const char *name);
struct ledger *ledger_resume(int dir, const char *name);
/* Until this, a new ledger leaves the old one of its name as it is. Returns -1 and sets errno. */
int ledger_install(struct ledger *ledger);
void ledger_close(struct ledger *ledger);

/* A size of 0 removes the record. */
void ledger_put(struct ledger *ledger, enum ledger_kind kind, uint64_t id, const void *data,
		size_t size);
/* The next daemon sees all that was put since the last commit, or none of it. */
void ledger_commit(struct ledger *ledger);

/* The rest is about what the daemon before has left. */
bool ledger_is_resumed(const struct ledger *ledger);
/* Copies up to @size bytes of a record, if there is one. */
bool ledger_get(const struct ledger *ledger, enum ledger_kind kind, uint64_t id, void *data,
		size_t size);
/* Raises *@id to that of a record, if it can. */
bool ledger_find(const struct ledger *ledger, enum ledger_kind kind, uint64_t *id);

#endif /* KTAPE_LEDGER_H */
