# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
#
# The guest's half of the benchmark: sh guest.sh TRACER...
#
# Every tracer records each workload twice, in a short and a long run. A run is metered from just
# before the workload until the tracer has put everything in $OUT and gone. Whatever does not grow
# with the number of events is the same in both runs, and report.awk cancels it.
#
# Prints "TRACER WORKLOAD EVENTS INSTRUCTIONS OF_THOSE_IN_THE_WORKLOAD" for each run, and leaves
# its output in traces/TRACER-WORKLOAD-EVENTS.
set -eu

SHORT=2000
# Nothing drains while a SCHED_FIFO workload runs, so this many must fit in a 64 MiB buffer.
LONG=202000
# For the tracepoints that have no probe of their own, whose workloads and events are larger.
MEDIUM=22000
# The workload's process has an id above this, and the shell that runs it has one below. The shell
# calls getppid too, which shows that a filter that rejects the workload still lets events through.
PID_LINE=30000
OUT=/tmp/out
TRACEFS=/sys/kernel/tracing

# Each record_TRACER WORKLOAD COMMAND... returns when its drain has finished.

record_untraced() {
	shift
	"$@"
}

record_idle() { record_untraced "$@"; }

record_ktape() {
	local workload="$1"

	shift
	set -- -- "$@"
	[ "$workload" != rejected ] || set -- --filter "tid < $PID_LINE" "$@"
	ktape record -o $OUT/trace -e "$(tracefs_events "$workload")" --no-state-dump \
		--buffer-size 64M --packet-size 256K "$@"
}

# The buffer is small, so that most packets replace an older one.
record_flight() {
	local events

	events=$(tracefs_events "$1")
	shift
	ktape record --flight -o $OUT/trace -e "$events" --no-state-dump \
		--buffer-size 512K --packet-size 256K -- "$@" 2>$OUT/summary
}

record_empty() {
	insmod /tmp/bin/empty_probe.ko workload="$1"
	record_untraced "$@"
	rmmod empty_probe
}

count_empty() {
	insmod /tmp/bin/empty_probe.ko workload="$1" count=1
	workload "$1" "$2" >/dev/null
	cat /sys/module/empty_probe/parameters/nr_events >$OUT/count
	rmmod empty_probe
}

record_bpf() {
	local workload="$1"

	shift
	bpf_record /tmp/bin/probes.bpf.o "$workload" $OUT/trace "$@" >$OUT/count
}

tracefs_events() {
	case $1 in
	sched_switch) echo sched:sched_switch ;;
	raw_syscalls) echo 'raw_syscalls:*' ;;
	signal_generate) echo signal:signal_generate ;;
	net_dev_start_xmit) echo net:net_dev_start_xmit ;;
	*) echo syscalls:sys_enter_getppid,syscalls:sys_exit_getppid ;;
	esac
}

record_ftrace() {
	local filter=0

	[ "$1" != rejected ] || filter="common_pid < $PID_LINE"
	echo "$filter" | tee $TRACEFS/events/syscalls/sys_*_getppid/filter >/dev/null
	tracefs_events "$1" | tr , '\n' >$TRACEFS/set_event
	record_untraced "$@"
	: >$TRACEFS/set_event
	ftrace_drain <$TRACEFS/per_cpu/cpu0/trace_pipe_raw >$OUT/trace
}

record_perf() {
	local events

	events=$(tracefs_events "$1")
	shift
	# Without --no-buildid, perf reads the whole trace again when it ends.
	perf record -o $OUT/trace -e "$events" -a -m 64M --no-buildid --no-bpf-event -- "$@"
}

record_lttng() {
	lttng create bench -o $OUT/trace
	lttng enable-channel -k --subbuf-size 256K --num-subbuf 256 bench
	if [ "$1" = sched_switch ]; then
		lttng enable-event -k -c bench sched_switch
	elif [ "$1" = rejected ]; then
		lttng enable-event -k -c bench --syscall getppid --filter "\$ctx.tid < $PID_LINE"
	else
		lttng enable-event -k -c bench --syscall getppid
	fi
	lttng start
	record_untraced "$@"
	lttng stop
	lttng destroy
}

set_up() {
	case $1 in
	ktape | flight | idle) [ -d /sys/module/ktape ] || insmod /ktape.ko ;;
	*) [ ! -d /sys/module/ktape ] || rmmod ktape ;;
	esac
	case $1 in
	ftrace)
		echo 65536 >$TRACEFS/buffer_size_kb
		# The host needs the events' formats to read the raw pages.
		trace-cmd restore -c -k /dev/null -o traces/ftrace-formats >/dev/null
		;;
	lttng)
		mount -o bind "lib/modules/$(uname -r)" "/lib/modules/$(uname -r)"
		lttng-sessiond --daemonize --kmod-probes=sched
		;;
	esac
}

tear_down() {
	local daemon

	[ "$1" = lttng ] || return 0
	daemon=$(cat /var/run/lttng/lttng-sessiond.pid)
	kill "$daemon"
	while [ -e "/proc/$daemon/exe" ]; do usleep 100000; done
}

workloads() {
	echo getppid sched_switch
	case $1 in
	untraced | ktape | ftrace) echo rejected raw_syscalls signal_generate net_dev_start_xmit ;;
	lttng) echo rejected ;;
	esac
}

# measure TRACER WORKLOAD EVENTS
measure() {
	local spinner start in_workload end

	rm -rf $OUT
	mkdir $OUT
	meter spin &
	spinner=$!
	"record_$1" "$2" sh -ec "exec >/tmp/times; echo $PID_LINE >/proc/sys/kernel/ns_last_pid
		meter read $spinner; workload $2 $3 & wait \$!" >/tmp/log 2>&1
	echo 1 >/proc/sys/kernel/ns_last_pid
	end=$(meter read $spinner)
	kill $spinner
	wait $spinner 2>/dev/null || true
	{ read -r start && read -r in_workload; } </tmp/times
	rm /tmp/times /tmp/log
	echo "$1 $2 $3 $((end - start)) $in_workload"
}

# If a tracer fails, show what it said. It has taken our standard error, so keep a copy.
exec 3>&2
trap '[ ! -e /tmp/log ] || cat /tmp/log >&3' EXIT

cp -r bin /tmp/
PATH=/tmp/bin:$PATH
mount -t tracefs none $TRACEFS
echo -1 >/proc/sys/kernel/sched_rt_runtime_us
# While ksoftirqd waits behind the workload, every switch retries its softirq: 66 instructions more.
meter boost "$(pidof ksoftirqd/0)"
mkdir traces

for tracer; do
	echo "ktape: measuring $tracer" >&2
	set_up "$tracer"
	for workload in $(workloads "$tracer"); do
		case "$workload" in
		getppid | sched_switch | rejected) long=$LONG ;;
		*) long=$MEDIUM ;;
		esac
		# The first run also pays for reading the tracer's files from the host.
		measure "$tracer" "$workload" $SHORT >/dev/null
		for events in $SHORT $long; do
			measure "$tracer" "$workload" "$events"
			[ "$tracer" != empty ] || count_empty "$workload" "$events"
			cp -r $OUT "traces/$tracer-$workload-$events"
		done
	done
	tear_down "$tracer"
done
