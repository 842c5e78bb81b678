# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
#
# Prints what xtrace costs for each instruction, the drain included. As in guest.sh, the
# difference between a short and a long run cancels the fixed costs. Exits with 1 after a miss.
set -eu

TARGET=150

cp -r bin /tmp/
PATH=/tmp/bin:$PATH
cd /tmp
meter spin &
spinner=$!

# run WORKLOAD SIZE TRACER...
run() {
	local workload="$1" size="$2"

	shift 2
	case $workload in
	gzip) "$@" /bin/gzip <input ;;
	integers) "$@" integers "$size" ;;
	some-integers) STEPS=$size "$@" integers 500 ;;
	sqlite3)
		"$@" sqlite3 :memory: "create table t(a primary key, b);
		with recursive n(i) as (select 1 union all select i + 1 from n where i < $size)
		insert into t select i * 7919 % 100003, printf('row %d', i) from n;
		select count(*), max(b) from t where b like '%7%' and a in (select a + 1 from t)"
		;;
	esac
}

# measure WORKLOAD SIZE TRACER...: prints the guest's instructions, those recorded, their
# bytes and the steps among them.
measure() {
	local start end

	seq "$2" >input
	run "$1" "$2" >plain
	start=$(meter read $spinner)
	run "$@" >traced 2>log || { cat log >&2 && exit 125; }
	end=$(meter read $spinner)
	cmp plain traced >&2 || exit 125
	[ ! -d trace ] || rm -r trace
	sed -n 's/.*recorded \([0-9]*\) instructions, \([0-9]*\) .* \([0-9.]*\)% stepped.*/\1 \2 \3/p' log |
		awk -v work=$((end - start)) '{ print work, $1, $2, $1 * $3 / 100 }'
}

# row LABEL TARGET WORKLOAD SHORT LONG TRACER...
row() {
	local label=$1 target=$2 workload=$3 short=$4 long=$5 runs

	shift 5
	runs="$(measure "$workload" "$short" "$@") $(measure "$workload" "$long" "$@")"
	echo "$runs" | awk -v label="$workload, $label" -v target="$target" '
		NF != 8 || $6 <= $2 { exit 125 }
		{
			count = $6 - $2
			cost = ($5 - $1) / count
			missed = target && cost > target
			printf "%-30s %8.0f %7.1f %8.2f%% %10d%s\n", label, cost, ($7 - $3) / count,
				100 * $8 / $6, count, missed ? "  MISSED " target : ""
			exit missed
		}' || { [ $? = 1 ] && status=1; } || exit 125
}

# fast LABEL TARGET WORKLOAD SHORT LONG [OPTION]
fast() {
	row "$1" "$2" "$3" "$4" "$5" ktape record -o trace --xtrace thread --threads 1 --start now ${6:+"$6"} --
}

status=0
measure integers 1 ktape record -o trace --xtrace thread --start now -- >/dev/null
printf '%-30s %8s %7s %9s %10s\n' 'xtrace, guest instructions' each bytes stepped counted
fast thread $TARGET gzip 100 10000
fast thread $TARGET sqlite3 10 2000
fast thread $TARGET integers 1 200
fast --memory-order 0 integers 1 200 --memory-order
fast --step-only 0 integers 0 1 --step-only
row ptrace 0 some-integers 1000 21000 ptrace_step
kill $spinner
exit $status
