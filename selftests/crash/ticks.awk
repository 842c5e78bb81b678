# SPDX-License-Identifier: GPL-2.0-or-later
#
# usage: babeltrace2 TRACE | awk -f ticks.awk [-v CHECK=1]... LEDGER -
# Prints how a trace's crash:tick events differ from the ledger, which has a line
# "CPU CONTEXT BEGUN FINISHED" for each writer. Each must count up to its last finished
# event, or to the one that it had begun.
#
#   whole     and from 0
#   torn      the trace is CPU 0's, and must lack the event that its task had begun

NR == FNR {
	if (!torn || $1 == 0) {
		begun[$1 " " $2] = $3
		finished[$1 " " $2] = $4
	}
	next
}

sub(/.* crash:tick: /, "") {
	gsub(/[{}",=]/, "")
	writer = $2 " " $4
	if ((writer in count || whole) && $6 != count[writer] + 0)
		print writer ": event " $6 " in place of " count[writer] + 0
	if ($8 != substr("abcdefg", $6 % 7 + 1))
		print writer ": event " $6 " has the filler '" $8 "'"
	count[writer] = $6 + 1
}

END {
	if (torn && begun["0 task"]-- == finished["0 task"])
		print "no event was half written"
	for (writer in begun) {
		if (count[writer] < finished[writer] || count[writer] > begun[writer])
			print writer ": " count[writer] + 0 " events of " finished[writer]
	}
}
