# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
#
# usage: sh guest.sh [SCENE...]
# The guest's side of host/lanes_test. Each recording leaves NAME, NAME.err and NAME.status
# in SCENE.tar. Without a SCENE, it runs them all and then panics.
set -u

cp "$(command -v lane_subject)" /tmp/subject
mkdir /tmp/t
cd /tmp/t || exit
S=/tmp/subject

# run NAME COMMAND...
run() {
	local name="$1"

	shift
	"$@" 2>>"$name.err"
	echo $? >>"$name.status"
}

# record NAME FORMAT OPTION...
record() {
	local name="$1"

	shift
	run "$name" ktape record -o "$name" --format "$@"
}

# A small pool is quicker to make.
few() {
	local name="$1" format="$2"

	shift 2
	record "$name" "$format" --threads 4 "$@"
}

# held SCENE COUNT: starts a subject that stops itself, and sets $pid.
held() {
	$S "$@" >/tmp/ready &
	pid=$!
	until grep -q '^State:.T' /proc/$pid/status; do usleep 10000; done
}

let_go() {
	kill -CONT "$pid"
	until [ -s /tmp/ready ]; do usleep 50000; done
}

scene_calls() {
	few long xray --clock monotonic --function $S:lane_nest -- taskset 1 $S long &
	few slept xray --function $S:lane_nest -- $S long &
	date +%s >seconds
	few calls xray --function "$S:lane_[io]*" -e getppid --packet-size 4K --buffer-size 2M -- $S calls 4000
	few tricks xray --function "$S:lane_*" -- $S tricks
	few kernel xray --function 'vfs_rea[d]' --function ksys_read -e read,close -- $S reads 100 </dev/zero
	few filter xray --function vfs_read --filter 'count == 123' --no-arguments -- $S reads 100 </dev/zero
	few usurp xray --function "$S:lane_*" -e 'syscalls:*' -- $S usurp
	few empty xray --function $S:lane_tail -- $S calls 1
	run ctf-glob ktape record -o ctf-glob --no-state-dump --function "$S:lane_[io]*" -- $S calls 3
	record everyone xray --threads 32 --buffer-size 64K --function tick_nohz_idle_enter --duration 300ms
	wait
}

scene_threads() {
	record xray-threads xray --function $S:lane_inner -- $S threads 200
	record ovni-threads ovni -e getppid -- $S threads 200
	ktape record -o pool --format ovni -e getppid -- cat /sys/kernel/ktape/memory_used >memory 2>/dev/null
	few xray-unserved xray --function $S:lane_inner -- $S crowd 10
	few ovni-unserved ovni -- $S crowd 10
}

scene_losses() {
	few xray-flood xray --function "$S:lane_*" --buffer-size 16K -- $S flood 500
	few ovni-flood ovni --buffer-size 16K -- $S flood 500
	few xray-full xray --function "$S:lane_*" --max-size 40K -- $S flood 500
	few ovni-full ovni --max-size 40K -- $S flood 500
	mkdir small
	mount -t tmpfs -o size=96k none small
	run disk-full ktape record -o small/t --format ovni --threads 4 --packet-size 8K -- $S calls 4000
	cp -r small/t disk-full
	umount small
}

scene_ovni() {
	few schedule ovni -- $S schedule
	few ovni-usurp ovni -- $S usurp
	run stranger ktape start all -o stranger --format ovni --threads 128 --buffer-size 32K -e sched_switch
	run stranger $S stranger
	run stranger ktape destroy all
	mkdir /tmp/groups
	mount -t cgroup2 none /tmp/groups
	mkdir /tmp/groups/inside
	# shellcheck disable=SC2016
	few cgroup ovni -e getppid --cgroup /inside -- sh -c 'for group in inside .; do
		echo $$ >/tmp/groups/$group/cgroup.procs; [ $group = . ] || $0 calls 2; done; exec $0 calls 5' $S
	for count in 0 1; do
		held own $count
		run own-$count ktape start own -o own-$count --format ovni --threads 4 --pid "$pid"
		kill -CONT "$pid"
		run own-$count wait "$pid"
		run own-$count ktape destroy own
	done
	# Its types are declared after the reader has begun.
	sh -c "kill -STOP \$\$; exec $S own 0" &
	pid=$!
	until grep -q '^State:.T' /proc/$pid/status; do usleep 10000; done
	run own-chunks ktape start own -o own-chunks --format ovni --threads 4 --pid $pid --rotate
	while grep -q '^State:.[^Z]' /proc/$pid/status 2>/dev/null; do kill -CONT $pid && usleep 50000; done
	run own-chunks ktape destroy own

	for rank in 0 1; do
		OMPI_COMM_WORLD_RANK=$rank OMPI_COMM_WORLD_SIZE=3 few mpi ovni --loom a.example -e sched_switch -- $S rival 3000 &
	done
	wait
	PMI_RANK=2 PMI_SIZE=3 few mpi ovni --loom b -- $S calls 1
	PMI_RANK=2 PMI_SIZE=3 run again ktape record -o mpi --format ovni --threads 4 --loom b -- true
}

# A session is stopped and started, and its daemon is replaced in the middle of a thread.
scene_restart() {
	local format

	for format in xray ovni; do
		sh -c 'while :; do usleep 1000; done' &
		pid=$!
		run $format-restart ktape start r -o $format-restart --format $format --threads 8 --pid $pid --packet-size 4K
		usleep 200000
		echo 0 >/sys/kernel/ktape/sessions/r/enable
		usleep 100000
		echo 1 >/sys/kernel/ktape/sessions/r/enable
		usleep 200000
		run $format-restart ktape destroy r

		run $format-first ktape start r -o $format-first --format $format --threads 8 --pid $pid --packet-size 4K
		until [ "$(find $format-first -type f -path "*/thread.${pid}[./]*" -size +5k)" ]; do usleep 50000; done
		daemon=$(ktape status r | sed -n 's/.*read by process //p')
		kill -KILL "$daemon"
		while [ -e "/proc/$daemon/exe" ]; do usleep 20000; done
		run $format-second ktaped -o $format-second r
		run $format-second ktape destroy r
		kill $pid
		echo $pid >$format-restart.pid
	done
}

refuse() {
	ktape record -o refused "$@" -- true 2>&1 | sed "s|^|$*: |"
}

scene_refusals() {
	{
		refuse --format xray -e 'irq:*'
		refuse --format xray --function 'no_such_*'
		refuse --format xray --function '*'
		refuse --format xray --function "$S:no_such_*"
		refuse --format xray --cpus 0
		refuse --format xray --context tid
		refuse --format xray --loom a
		refuse --format xray --filter 'ret < 0'
		refuse --format ovni --function vfs_read
		refuse --format ovni --loom a/b
		refuse --format ovni --threads 4096 --buffer-size 1G
		PMI_RANK=3 PMI_SIZE=3 refuse --format ovni
	} >refusals
}

# One of the two is made through sysfs alone.
scene_flight() {
	local sessions=/sys/kernel/ktape/sessions

	few trigger ovni --buffer-size 16K --trigger 'snapshot on getppid times 1' -- $S calls 10
	taskset -p 1 $$ >/dev/null
	held linger 600
	run flight ktape start xray --flight --format xray --threads 4 --buffer-size 16K --pid "$pid" --function "$S:lane_*"
	run flight ktape start few --flight --format xray --threads 1 --buffer-size 16K --pid "$pid" -e getppid
	echo "ovni pid=$pid" >/sys/kernel/ktape/create
	echo 'events format=ovni threads=4 buffer_size=64K packet_size=4K mode=overwrite loom=crashed' >$sessions/ovni/add_channel
	echo 'syscalls:* user:mark' >$sessions/ovni/channels/events/events
	echo 1 >$sessions/ovni/enable
	let_go
	usleep 300000
	run xray-snapshot ktape snapshot xray -o xray-snapshot
	run ovni-snapshot ktape snapshot ovni -o ovni-snapshot
	cat $sessions/few/channels/events/format $sessions/few/channels/events/threads_unserved >sysfs
	echo "$pid" >flight.pid
}

[ $# -gt 0 ] || set -- calls threads losses ovni restart refusals flight
for scene; do
	start=$(date +%s)
	"scene_$scene"
	# Each by itself, since the flight recorders go on recording while the last is packed.
	tar -cf "/mnt/$scene.tar" . && rm -r ./*
	echo "$scene: $(($(date +%s) - start)) s"
done
sync
[ "$scene" != flight ] || echo c >/proc/sysrq-trigger
