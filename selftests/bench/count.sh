# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# Reads back what each tracer wrote. A broken tracer looks cheap, so no figure counts without this.

# Prints a line per event. Each reader reports losses, on standard error or in a line of its own.
print_events() {
	case $1 in
	ktape | flight | follow | checksum | tcp | udp | *relayd | lttng) babeltrace2 "$2" ;;
	compress) "$TOP/build/ktape" export "$2" --to ctf -o "$2.ctf" 2>/dev/null && babeltrace2 "$2.ctf" ;;
	tracecmd*) trace-cmd report -i "$(find "$2" -type f)" | sed '/^cpus=/d' ;;
	xray)
		"$TOP/build/ktape" export "$2" --to xray -o "$2.xray" 2>/dev/null &&
			llvm-xray convert --symbolize -f=yaml --instr_map="$2/map.elf" "$2.xray" |
			sed -n '/kind: function-/p; s/.*ktape lost.*/EVENTS DROPPED/p'
		;;
	ovni)
		"$TOP/selftests/lanes/ovni_check.pl" "$2" |
			sed -n '/ OM[][] /p; s/.* OHr.*/ping pong/p; s/.* OM= 99 .*/EVENTS DROPPED/p'
		;;
	ftrace)
		trace-cmd restore -i "${2%/*}/../ftrace-formats" -o "$2.dat" "$2" >/dev/null 2>&1 &&
			trace-cmd report -i "$2.dat" | sed '/^cpus=/d'
		;;
	perf) perf script -f -i "$2" -F trace:event,trace --show-lost-events ;;
	esac
}

# count_events TRACER DIR: prints the number of all events, then of the workload's.
count_events() {
	local status=0 earlier=0

	if [ -e "$2/count" ]; then
		awk '{ print $1, $1 }' "$2/count"
		return
	fi
	[ "$1" != flight ] || earlier=$(grep -oP '\d+(?= overwritten)' "$2/summary")
	print_events "$1" "$2/trace" 2>"$2/errors" | awk -v earlier="$earlier" '
		/EVENTS DROPPED|PERF_RECORD_LOST/ { print >"/dev/stderr"; lost = 1 }
		/getppid|probed|ping.*pong|pong.*ping|sys_(enter|exit): .*(id =|NR) 173[, ]/ ||
		/signal_generate: .*sig ?= ?10|net_dev_start_xmit/ { ours++ }
		END { print NR + earlier, ours + earlier; exit lost }' || status=1
	# perf remarks that it could not unwind another architecture's stacks.
	if grep -m 10 -v '^unwind: ' "$2/errors" >&2; then status=1; fi
	return "$status"
}

# is_complete WORKLOAD PRODUCED RECORDED
is_complete() {
	if [ "$1" = rejected ]; then
		[ "$3" -gt 0 ] && [ "$3" -lt 20 ]
	else
		[ "$3" -ge "$2" ]
	fi
}

# add_counts TRACES_DIR: checks each line from guest.sh, and adds the trace's events and bytes.
add_counts() {
	local tracer workload produced costs dir counts all ours bytes

	while read -r tracer workload produced costs; do
		dir=$1/$tracer-$workload-$produced all=0 bytes=0
		if [[ $tracer != @(untraced|idle) ]]; then
			counts=$(count_events "$tracer" "$dir" </dev/null) ||
				die "$tracer lost events, or its trace is unreadable; see $dir"
			read -r all ours <<<"$counts"
			is_complete "$workload" "$produced" "$ours" ||
				die "$tracer recorded $ours of $produced $workload events; see $dir"
		fi
		if [ -e "$dir/trace" ]; then
			bytes=$(find "$dir/trace" -type f -printf '%s\n' |
				awk '{ n += $1 } END { print n }')
		fi
		echo "$tracer $workload $produced $costs $all $bytes"
	done
}
