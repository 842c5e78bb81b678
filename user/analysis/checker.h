/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parts of verify share. */
#ifndef KTAPE_ANALYSIS_CHECKER_H
#define KTAPE_ANALYSIS_CHECKER_H

#include "analysis/replay.h"
#include "analysis/shadow.h"
#include "analysis/syscalls.h"
#include "analysis/verify.h"
#include "base/table.h"
#include "read/xtrace_maps.h"
#include "read/xtrace_summary.h"

#define MAX_VDSOS 4 /* each exec brings one */

struct space {
	struct shadow shadow;
	bool is_used;
	uint32_t tid; /* the first that the task lists have */
	const struct xtrace_stream *stream; /* likewise */
	bool has_several_streams;
	bool has_threads;
	bool has_other_writers;
	bool has_shared_views; /* which it cannot write, but others may */
	bool is_all_traced; /* every thread, all the time */
	bool is_born_traced; /* so it has no mapping that we have not seen made */
	unsigned int nr_vdsos;
	const struct xtrace_mapping *vdsos[MAX_VDSOS];
};

struct capture_checker {
	const struct xtrace_capture *capture;
	struct xtrace_summary summary;
	enum verify_writers writers;
	struct verify_totals *totals;
	bool is_core;
	bool is_ordered; /* the streams are read together, by TIME */
	bool is_whole; /* nothing that was traced is missing from what is read */
	uint64_t next_time;
	struct table spaces;
	struct space **used_spaces; /* those that have a shadow to free */
	size_t nr_used_spaces;
};

/* Where the next instruction must be. */
struct flow {
	enum op_flow kind;
	bool is_broken; /* nowhere in particular */
	bool is_el1;
	bool needs_allgpr;
	uint64_t pc;
	uint64_t target; /* or, after an SVCRET, its value */
};

struct memory_checker {
	struct space *space;
	uint64_t thread_pointer;
	bool is_in_call;
	struct syscall call;
	struct syscall_effect late; /* to be applied again at the next TIME */
	struct trial *trial;
};

struct stream_checker {
	struct xtrace_reader reader;
	struct capture_checker *capture;
	struct xtrace_snapshots snapshots;
	struct xtrace_snapshot snapshot; /* the next; its offset is UINT64_MAX after the last */
	uint64_t snapshot_index;
	uint32_t next_part;
	bool has_time;
	uint64_t next_time; /* or more */
	struct flow flow;
	struct replay replay;
	struct memory_checker memory;
};

#define complain(checker, ...) \
	xtrace_complain((checker)->reader.stream, &(checker)->reader.record, __VA_ARGS__)

/* Says how the trace has just contradicted the replay. */
void complain_of_replay(struct stream_checker *checker);

/* Each looks at the current record. check_items() returns whether they fit @op. */
bool check_items(struct stream_checker *checker, const struct op *op);
void check_flow(struct stream_checker *checker, const struct op *op);
void check_break(struct stream_checker *checker);

void sides_begin(struct stream_checker *checker);
void check_snapshot(struct stream_checker *checker);
void sides_end(struct stream_checker *checker);
void check_summary(const struct capture_checker *checker);

void spaces_survey(struct capture_checker *checker, const struct xtrace_maps *maps);
struct space *spaces_enter(struct capture_checker *checker, uint32_t pid);
void spaces_forget(struct capture_checker *checker);
void spaces_free(struct capture_checker *checker);
bool space_may_be_vdso(const struct space *space, uint64_t pc);

void memory_switch_task(struct stream_checker *checker);
void memory_snapshot(struct stream_checker *checker);
/* Before the replay has taken the instruction, and after. */
void memory_before(struct stream_checker *checker, const struct op *op);
void memory_after(struct stream_checker *checker, const struct op *op);
/* The record is an SVCRET or an ALLGPR, or an instruction that cannot be followed. */
void memory_break(struct stream_checker *checker);
void memory_end(struct stream_checker *checker);

#endif /* KTAPE_ANALYSIS_CHECKER_H */
