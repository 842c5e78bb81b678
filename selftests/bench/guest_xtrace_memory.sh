# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
#
# Prints the memory of the reader and of the kernel while xtrace records 100 million instructions.
set -eu

kib() { awk -v key="$1:" '$1 == key { print $2 }' "$2"; }

ktape record -o /tmp/trace --xtrace thread --start now --instructions 101M --split 32M -- \
	bin/integers 3000 >/dev/null 2>/tmp/log &
reader=$!
counter=/sys/kernel/ktape/sessions/record-$reader/channels/xtrace/events_written

printf '%-30s %12s %12s %12s\n' 'xtrace, KiB after' reader buffers 'kernel slab'
for millions in 5 50 95; do
	until [ "$(cat $counter 2>/dev/null || echo 0)" -ge ${millions}000000 ]; do
		kill -0 $reader
		find /tmp/trace -name '*.xinsndata.*' -size +30000k -delete 2>/dev/null || true
		usleep 200000
	done
	printf '%-30s %12d %12d %12d\n' "$millions million instructions" "$(kib VmHWM /proc/$reader/status)" \
		$(($(cat /sys/kernel/ktape/memory_used) / 1024)) "$(kib SUnreclaim /proc/meminfo)"
done
wait $reader
grep -q 'recorded 101000000 instructions' /tmp/log
