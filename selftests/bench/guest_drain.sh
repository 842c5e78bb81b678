# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
#
# Records tapes for drain.sh, and times a live viewer. Exits with 1 if that is late.
set -eu
trap 'exit 125' EXIT

NR_MARKS=20
TARGET_MS=1000
QUERY="create table t(a primary key, b);
	with recursive n(i) as (select 1 union all select i + 1 from n where i < 500)
	insert into t select i * 7919 % 100003, printf('row %d', i) from n"

# tape NAME OPTION...
tape() {
	local name="$1"

	shift
	ktape record -o - "$@" >"/mnt/$name" 2>log || { cat log >&2 && false; }
}

now_ms() { awk '{ printf "%d", $1 * 1000 }' /proc/uptime; }

cd /tmp
head -c 30000 /bin/busybox >input
tape ctf --no-state-dump -e 'sched:*,syscalls:*' --buffer-size 32M -- sh -c "
	find /sys /usr/include -type f | xargs ls -l | sort | gzip | wc -c & sqlite3 db \"$QUERY\"; wait"
tape gzip --xtrace thread --threads 1 --start now -- /bin/gzip input
tape sqlite3 --xtrace thread --threads 1 --start now -- sqlite3 :memory: "$QUERY"

lttng-relayd -C tcp://127.0.0.1:5342 -D tcp://127.0.0.1:5343 -L tcp://127.0.0.1:5344 -o /tmp/relay 2>log &
until netstat -ltn | grep -q ':5344 '; do usleep 100000; done
ktape start s -o net://localhost --live --no-state-dump -e user:mark
babeltrace2 -i lttng-live net://127.0.0.1/host/ktape-guest/s >seen &
until babeltrace2 -i lttng-live net://127.0.0.1 | grep -q '1 client'; do usleep 100000; done
worst=0
for mark in $(seq $NR_MARKS); do
	start=$(now_ms)
	ktape mark "number $mark"
	until grep -q "number $mark" seen; do usleep 20000; done
	delay=$(($(now_ms) - start))
	[ $delay -le $worst ] || worst=$delay
done
trap - EXIT
echo "--live: the slowest of $NR_MARKS marks reached babeltrace2 in $worst ms, under emulation; the target is $TARGET_MS"
[ $worst -le $TARGET_MS ]
