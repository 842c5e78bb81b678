// SPDX-License-Identifier: GPL-2.0-or-later
/* Does each instruction follow from the one before, or else from a marked break? */
#include <inttypes.h>

#include "analysis/checker.h"

static bool is_reachable(const struct flow *flow, uint64_t pc)
{
	if (flow->kind == FLOW_CONDITIONAL && pc == flow->pc + OP_SIZE)
		return true;
	return pc == flow->target || (flow->kind == FLOW_REPEAT && pc == flow->pc);
}

static void check_arrival(struct stream_checker *checker)
{
	const struct xtrace_record *record = &checker->reader.record;
	const struct flow *flow = &checker->flow;
	const bool has_pc = record->token == KTAPE_XTRACE_PCINST;

	if (flow->needs_allgpr) {
		complain(checker, "ALLGPR is missing after a system call");
	} else if (flow->is_broken) {
		if (!has_pc)
			complain(checker, "PCINST is required after a break in the flow");
	} else if (record->is_new_task || record->is_el1 != flow->is_el1) {
		complain(checker, "ALLGPR is missing at a change of %s",
			 record->is_new_task ? "task" : "exception level");
	} else if (flow->kind >= FLOW_JUMP && !has_pc) {
		complain(checker, "PCINST is required after a branch");
	} else if (flow->kind != FLOW_UNKNOWN && !is_reachable(flow, record->pc) &&
		   !record->is_el1 /* where an exception changes no level, and has no mark */) {
		complain(checker,
			 "the instruction before, at %#" PRIx64 ", leads to %#" PRIx64
			 ", and no ALLGPR marks a break",
			 flow->pc, flow->target);
	} else {
		return;
	}
	replay_forget(&checker->replay);
}

void check_flow(struct stream_checker *checker, const struct op *op)
{
	const struct xtrace_record *record = &checker->reader.record;
	struct flow *flow = &checker->flow;

	if (record->pc % OP_SIZE && record->token == KTAPE_XTRACE_PCINST)
		complain(checker, "the address is not a multiple of %d", OP_SIZE);
	if (record->number)
		check_arrival(checker);
	*flow = (struct flow){ .kind = op->flow,
			       .is_el1 = record->is_el1,
			       .needs_allgpr = op->flow == FLOW_SVC,
			       .pc = record->pc,
			       .target = record->pc + OP_SIZE };
	if (op->flow < FLOW_JUMP)
		return;
	if (op->value_token != KTAPE_XTRACE_TARGET_B)
		flow->target = record->pc + op->offset;
	else if (record->items < record->end && *record->items == KTAPE_XTRACE_TARGET_B)
		flow->target = xtrace_address(record->items);
	else
		flow->kind = FLOW_UNKNOWN;
}

void check_break(struct stream_checker *checker)
{
	const struct xtrace_record *record = &checker->reader.record;
	struct flow *flow = &checker->flow;
	const bool is_return = record->token == KTAPE_XTRACE_SVCRET;

	if (is_return && !record->number)
		complain(checker, "SVCRET comes before the first instruction");
	else if (is_return && flow->is_broken && flow->needs_allgpr)
		complain(checker, "ALLGPR is missing after SVCRET");
	else if (!is_return && flow->is_broken && flow->needs_allgpr &&
		 xtrace_word(record->items, 0) != flow->target)
		complain(checker, "X0 is %#" PRIx64 " in ALLGPR, but SVCRET was %#" PRIx64,
			 xtrace_word(record->items, 0), flow->target);
	flow->is_broken = true;
	flow->needs_allgpr = is_return;
	flow->target = xtrace_word(record->items, 0);
}
