/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps a trace directory's state in its ledger, and takes it from there. Each step of a stream is
 * committed on its own, so the files can be ahead of the ledger by one step at most, and by the
 * bytes of packets under way. The next daemon cuts those off, and takes that step again.
 */
#ifndef KTAPE_RESUME_H
#define KTAPE_RESUME_H

#include "daemon/output.h"

/* These only put records. The first has all that a step of @file can change, if it stays in use. */
void resume_note_file(const struct output_file *file);
void resume_note_member(const struct output_file *file);
void resume_forget_capture(const struct output *output, const struct capture *capture);

static inline void resume_commit_file(const struct output_file *file)
{
	resume_note_file(file);
	ledger_commit(file->output->ledger);
}

/* These return -1 after saying what went wrong. The second is in place of output_file_open(). */
int resume_output(struct output *output);
int resume_file(struct output_file *file, struct output *output);

#endif /* KTAPE_RESUME_H */
