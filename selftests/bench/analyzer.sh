# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# Times the analyzer and babeltrace2 on simulated traces of 1 GB and of over 10 GB.

EVENTS_PER_GB=74000000

# measure LABEL EVENTS COUNTER COMMAND...: a line for report_analyzer. COUNTER reads its output.
measure() {
	local found

	found=$(command time -f '%U %S %M' -o cost "${@:4}" 2>log | "$3") || { cat log >&2 && die "$1 failed"; }
	[ "$found" = "$2" ] || die "$1 gave $found events, of $2"
	echo "$size|$1|$2|$(tr ' ' '|' <cost)"
}

count_lines() { wc -l; }
first_number() { awk 'NR == 1 { print $1 }'; }
page_events() { grep -o '"events":[0-9]*' | cut -d: -f2; }
# The sink counts nothing, and the text has shown that it reads them all.
no_count() { echo "$events"; }
finds_stall() { awk -v events="$events" '/^victim.102 waited 20.000 ms/ { print events }'; }

# first_event LABEL: the worst of three places, from the disk and from the page cache.
first_event() {
	local cache share start worst length

	length=$(($(wc -c <t/events_0) * 7000 / 13))
	for cache in disk cache; do
		worst=0
		for share in 13 50 91; do
			[ $cache = cache ] || find t -type f -exec dd if={} iflag=nocache count=0 status=none \;
			[ $cache = disk ] || "$ktape" dump t --begin "+$((length * share / 100))ns" -n 1 >/dev/null
			start=${EPOCHREALTIME/./}
			[ "$("$ktape" dump t --begin "+$((length * share / 100))ns" -n 1 | wc -l)" = 1 ] || die "--begin gave no event"
			worst=$((${EPOCHREALTIME/./} - start > worst ? ${EPOCHREALTIME/./} - start : worst))
		done
		echo "seek|$1, from the $cache|$worst|$cache"
	done
}

measure_size() {
	local size=$1 events

	rm -rf t
	events=$("$TOP/build/selftests/simulate" t $((size * EVENTS_PER_GB)) 4 | sed -n 's/^events=//p')
	sync -f t
	say "reading $events events, in $(du -sb t | cut -f1) bytes"
	if [ "$size" = 1 ]; then
		measure 'babeltrace2, text' "$events" count_lines babeltrace2 t
		measure 'babeltrace2, dummy sink' "$events" no_count babeltrace2 -o dummy t
	fi
	measure verify "$events" first_number "$ktape" verify t
	measure dump "$events" count_lines "$ktape" dump t
	measure stat "$events" first_number "$ktape" stat t
	measure latency "$events" finds_stall "$ktape" latency t
	measure view "$events" page_events "$ktape" view t -o -
	[ "$size" != 1 ] || return 0
	first_event 'With the index'
	rm -r t/index
	first_event 'Without'
}

report_analyzer() {
	awk -F'|' 'function judge(is_met, text) {
		verdicts = verdicts sprintf("%-8s %s\n", is_met ? "met" : "MISSED", text)
		missed += !is_met
	}
	BEGIN { printf "%-32s %8s %18s %9s\n", "Reading a trace", "CPU s", "million events/s", "peak MiB" }
	$1 == "seek" {
		printf "%-32s %8.3f s to the first event of --begin\n", $2, $3 / 1e6
		if ($4 == "cache")
			judge($3 < 100000, sprintf("%s: %.0f ms; the target is 100", $2, $3 / 1000))
		next
	}
	{
		rate[$1, $2] = $3 / ($4 + $5)
		printf "%2d GB  %-25s %8.1f %18.2f %9.0f\n", $1, $2, $4 + $5, rate[$1, $2] / 1e6, $6 / 1024
		if ($1 > 1)
			judge($6 < 256 * 1024 && rate[$1, $2] > 0.8 * rate[1, $2],
				sprintf("%s: %.0f MiB, and %.2f of the rate at 1 GB; the targets are 256 and 0.8",
					$2, $6 / 1024, rate[$1, $2] / rate[1, $2]))
	}
	END {
		gain = rate[1, "verify"] / rate[1, "babeltrace2, dummy sink"]
		judge(gain >= 15, sprintf("verify: %.1f times the dummy sink; the target is 15", gain))
		gain = rate[1, "dump"] / rate[1, "babeltrace2, text"]
		judge(gain >= 8, sprintf("dump: %.1f times the text; the target is 8", gain))
		printf "\n%s", verdicts
		exit missed > 0
	}'
}

bench_analyzer() (
	ktape=$TOP/build/ktape
	need_host time babeltrace2 "${TOOL_LIBRARIES[@]}"
	MAKEFLAGS='' make -s -j"$(nproc)" -C "$TOP" tools build/selftests/simulate
	work=$(mktemp -d -p "$TOP/build")
	trap 'rm -rf "$work"' EXIT
	cd "$work" || exit
	[ "$(df -BG --output=avail . | tail -n 1 | tr -dc 0-9)" -gt 12 ] || die "the traces need 12 GB in $TOP/build"
	measure_size 1 >results
	measure_size 10 >>results
	report_analyzer <results
)
