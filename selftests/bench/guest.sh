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
KERNEL_FUNCTION=__arm64_sys_getppid

# Each record_TRACER WORKLOAD COMMAND... returns when its drain has finished.

record_untraced() {
	shift
	"$@"
}

record_idle() { record_untraced "$@"; }

# The option that selects a workload's events.
choice() {
	case $1 in
	kernel_function) echo "--function=$KERNEL_FUNCTION" ;;
	user_function) echo --function=/tmp/bin/workload:probed ;;
	*) echo "--event=$(tracefs_events "$1")" ;;
	esac
}

# record_lanes FORMAT WORKLOAD COMMAND...
record_lanes() {
	local format="$1" option

	option=$(choice "$2")
	shift 2
	ktape record -o $OUT/trace --format "$format" "$option" --threads 8 --buffer-size 16M \
		--packet-size 256K -- "$@"
}

record_xray() { record_lanes xray "$@"; }
record_ovni() { record_lanes ovni "$@"; }

# CTF, for the same threads as those two.
record_follow() {
	local option

	option=$(choice "$1")
	shift
	ktape record -o $OUT/trace -F "$option" --no-state-dump --buffer-size 64M --packet-size 256K -- "$@"
}

record_ktape() {
	local workload="$1"

	shift
	set -- -- "$@"
	[ "$workload" != rejected ] || set -- --filter "tid < $PID_LINE" "$@"
	ktape record -o $OUT/trace "$(choice "$workload")" --no-state-dump \
		--buffer-size 64M --packet-size 256K "$@"
}

# deliver OPTIONS WORKLOAD COMMAND...
deliver() {
	local options="$1" option

	option=$(choice "$2")
	shift 2
	# shellcheck disable=SC2086
	ktape record $options "$option" --no-state-dump --buffer-size 64M --packet-size 256K -- "$@"
}

record_checksum() { deliver "-o $OUT/trace --checksum" "$@"; }
record_compress() { deliver "-o $OUT/trace --compress zstd" "$@"; }

await_port() { until netstat -ltun | grep -q ":$1 "; do usleep 10000; done; }

# A receiver runs in the same guest, and its work counts.
receive() {
	local scheme="$1" receiver

	shift
	ktape receive "$scheme://" -o $OUT/trace &
	receiver=$!
	await_port 5345
	deliver "-o $scheme://localhost" "$@"
	wait $receiver
}

record_tcp() { receive tcp "$@"; }
record_udp() { receive udp "$@"; }

# with_relayd COMMAND...
with_relayd() {
	local relayd

	lttng-relayd -C tcp://127.0.0.1:5342 -D tcp://127.0.0.1:5343 -L tcp://127.0.0.1:5344 -o $OUT/trace &
	relayd=$!
	await_port 5343
	"$@"
	kill $relayd
	wait $relayd
}

record_relayd() { with_relayd deliver '-o net://localhost' "$@"; }
record_lttng_relayd() { with_relayd lttng_session --set-url=net://127.0.0.1 "$@"; }
record_lttng() { lttng_session --output=$OUT/trace "$@"; }

# trace_cmd OPTIONS WORKLOAD COMMAND...
trace_cmd() {
	local options="$1"

	shift 2
	# shellcheck disable=SC2086
	trace-cmd record $options -b 65536 -e sched_switch "$@"
}

record_tracecmd() { trace_cmd "-o $OUT/trace --compression none" "$@"; }

record_tracecmd_tcp() {
	local listener

	mkdir $OUT/trace
	trace-cmd listen -p 5346 -d $OUT/trace &
	listener=$!
	await_port 5346
	trace_cmd '-N 127.0.0.1:5346 -t --compression none' "$@"
	while [ "$(pidof trace-cmd)" != $listener ]; do usleep 250000; done
	kill $listener
	wait $listener || true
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
	*_function) echo "$1:*" ;;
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

# lttng_session OUTPUT_OPTION WORKLOAD COMMAND...
lttng_session() {
	lttng create bench "$1"
	shift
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

# With the fields that ktape records.
add_function_events() {
	local place

	place=/tmp/bin/workload:$(cat probed_offset)
	cat >$TRACEFS/kprobe_events <<-END
		p:kernel_function/probed_entry $KERNEL_FUNCTION \$arg1
		r:kernel_function/probed_return $KERNEL_FUNCTION \$retval
	END
	cat >$TRACEFS/uprobe_events <<-END
		p:user_function/probed_entry $place %x0 %x1 %x2 %x3 %x4 %x5
		r:user_function/probed_return $place \$retval
	END
}

set_up() {
	case $1 in
	ktape | flight | follow | xray | ovni | checksum | compress | tcp | udp | relayd | idle)
		[ -d /sys/module/ktape ] || insmod /ktape.ko
		;;
	*) [ ! -d /sys/module/ktape ] || rmmod ktape ;;
	esac
	case $1 in
	ftrace)
		echo 65536 >$TRACEFS/buffer_size_kb
		add_function_events
		# The host needs the events' formats to read the raw pages.
		trace-cmd restore -c -k /dev/null -o traces/ftrace-formats >/dev/null
		;;
	tracecmd_tcp) echo 127.0.0.1 localhost >/etc/hosts ;;
	lttng*)
		mount -o bind "lib/modules/$(uname -r)" "/lib/modules/$(uname -r)"
		lttng-sessiond --daemonize --kmod-probes=sched
		;;
	esac
}

tear_down() {
	local daemon

	[ "${1%_relayd}" = lttng ] || return 0
	daemon=$(cat /var/run/lttng/lttng-sessiond.pid)
	kill "$daemon"
	while [ -e "/proc/$daemon/exe" ]; do usleep 100000; done
}

workloads() {
	# These differ only in their drains, which large events show best.
	case $1 in
	checksum | compress | *tcp | udp | *relayd | tracecmd) ;;
	*) echo getppid ;;
	esac
	[ "$1" = xray ] || echo sched_switch
	case $1 in
	untraced | ktape | ftrace) echo rejected raw_syscalls signal_generate net_dev_start_xmit ;;
	lttng) echo rejected ;;
	esac
	case $1 in
	untraced | ktape | ftrace | follow | xray) echo kernel_function user_function ;;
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
		# trace-cmd's listener loses a recording that ends at once.
		[ "$tracer" = tracecmd_tcp ] && short=$MEDIUM || short=$SHORT
		# The first run also pays for reading the tracer's files from the host.
		measure "$tracer" "$workload" $SHORT >/dev/null
		for events in $short $long; do
			measure "$tracer" "$workload" "$events"
			[ "$tracer" != empty ] || count_empty "$workload" "$events"
			cp -r $OUT "traces/$tracer-$workload-$events"
		done
	done
	tear_down "$tracer"
done
