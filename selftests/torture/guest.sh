# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
#
# usage: sh guest.sh SECONDS
# In each round, one session records writers whose events are counted, while chaos.sh goes on.
set -eu

INJECT=/sys/module/inject/parameters
NR_CALLS=2000

options() {
	case $(($1 % 5)) in
	0) echo --buffer-size 1M ;;
	1) echo --buffer-size 32K ;;
	2) echo --buffer-size 64K --context tid,sequence --layout aligned ;;
	3) echo --buffer-size 64K --live --checksum ;;
	4) echo --buffer-size 64K --compress zstd --rotate-size 64K ;;
	esac
}

injected() { awk '{ print $1 + $2 + $3 }' $INJECT/burst; }

# The module's writers stay on the first CPUs, and the others run wherever there still is one.
run_round() {
	local before n

	# The module may be out, or the daemon killed before it is ready.
	# shellcheck disable=SC2046
	until ktape start audit -o "/tmp/round-$1" --no-state-dump -e sys_enter_unknown --packet-size 16K \
		--max-event-size 64 $(options "$1") 2>>/tmp/refusals; do
		rm -rf "/tmp/round-$1"
	done
	before=$(injected)
	for n in 1 2 3; do
		workload nameless ${n}0000 $NR_CALLS &
		taskset 1 sh -c "echo 5000 >$INJECT/burst"
		wait $!
	done
	echo "$1 $(($(injected) - before + 3 * NR_CALLS))" >>rounds
	ktape destroy audit 2>"round-$1.log" || { cat "round-$1.log" >&2 && false; }
	mv "/tmp/round-$1" . 2>/dev/null
}

insmod "/ktape/module-$(cat /job/series)/selftests/kmod/inject.ko" pmu=1
sh chaos.sh >/tmp/chaos 2>&1 &
chaos=$! round=0 end=$(($(date +%s) + $1))
while [ "$(date +%s)" -lt $end ]; do
	run_round $((round += 1))
done
touch /tmp/enough
wait $chaos
cp $INJECT/burst contexts
cp /tmp/deeds /tmp/chaos .
ktape status | grep -qx 'no sessions'
[ "$(cat /sys/kernel/ktape/memory_used)" = 0 ]
rmmod ktape
