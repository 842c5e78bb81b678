# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
#
# usage: sh guest.sh FUNCTION [ARG...]
# What the guests of the crash tests do. The last line of each function panics.
set -e

CRASH=/sys/module/crash/parameters
SYSFS=/sys/kernel/ktape

load_crash() { insmod "/ktape/module-$(cat /job/series)/selftests/kmod/crash.ko"; }

# start NAME OPTION...
start() { ktape start "$@" --no-state-dump --packet-size 16K; }

# One of each layout in each mode. Those that overwrite wrap, and the others have room for all.
start_basic_sessions() {
	for layout in packed aligned; do
		start overwrite-$layout -e crash:tick --layout $layout --buffer-size 64K --mode overwrite
		start discard-$layout -e crash:tick --layout $layout --buffer-size 8M
	done
}

stop_and_destroy() {
	start stopped -e user:mark --buffer-size 64K
	start destroyed -e user:mark --buffer-size 64K
	ktape mark running
	ktape stop stopped
	ktape mark stopped
	ktape destroy destroyed
}

survive_oops() {
	start stop-on-oops -e crash:oops,user:mark --mode overwrite --buffer-size 64K \
		--trigger 'stop on oops'
	start snapshot-on-oops -e crash:oops,user:mark --mode overwrite --buffer-size 64K \
		--trigger 'snapshot on oops' --flight -o snapshots
	echo 0 >/proc/sys/kernel/panic_on_oops
	ktape mark before
	echo 1 >$CRASH/oops
	until [ -d snapshots/snapshot-1 ]; do usleep 100000; done
	ktape mark after
	ktape destroy snapshot-on-oops
}

# panic_in CONTEXT LAYOUT: the layout is that of the record that an interrupt finds half written.
panic_in() {
	rmmod ktape
	insmod /ktape.ko flight=sched,irq,syscalls
	load_crash
	start_basic_sessions
	start torn --channel torn -e crash:tick --layout "$2" --buffer-size 128K --mode overwrite --cpus 0
	start full -e crash:tick --buffer-size 32K
	start stop-on-panic -e crash:tick --buffer-size 64K --mode overwrite --trigger 'stop on panic'
	taskset 2 ktape start daemon -e crash:tick,user:mark --packet-size 16K -o daemon
	taskset 2 ktape mark drained
	ktape stop daemon
	sync # newer kernels keep writes to the share in their cache
	ktape start daemon
	survive_oops
	stop_and_destroy

	# The signal is a landmark for the flight recorder and for xtrace.
	last="kill -0 54321 2>/dev/null; echo $1 >$CRASH/panic"
	[ "$(uname -m)" = aarch64 ] || exec sh -c "$last"
	[ "$1" != task ] || exec ktape record -o /tmp/x --xtrace thread --threads 2 --start now -- busybox sh -c "$last"
	ktape record -o /tmp/x --xtrace core --cpus 0 -- taskset 1 hinted busybox sh -c "$last"
}

# Ballast takes the memory that the next boot will use. A process that ended would free some again.
start_out_of_reach() {
	rmmod ktape
	mount -t ramfs none /root
	dd if=/dev/zero of=/root/ballast bs=1M count=64
	insmod /ktape.ko
	for name in ballast old; do
		echo $name >$SYSFS/create
		echo events >$SYSFS/sessions/$name/add_channel
		echo 1 >$SYSFS/sessions/$name/enable
	done
}

# restart with|without: panics and resets, then panics again with or without ktape.
restart() {
	if [ ! -e restarted ]; then
		touch restarted
		[ "$1" = with ] || touch /job/no-ktape
		start_out_of_reach
		echo -1 >/proc/sys/kernel/panic
	elif [ "$1" = with ]; then
		start new -e user:mark --buffer-size 64K
		ktape mark second boot
	fi
	echo c >/proc/sysrq-trigger
}

# The hook as kdump-tools runs it, then where it cannot write, and with a ktape that hangs.
run_hook() {
	KDUMP_COREDIR=/mnt/debian bin/ktape-kdump
	KDUMP_COREDIR=/proc/nowhere bin/ktape-kdump 2>unwritable.log
	mkdir /tmp/bin
	cp bin/ktape-kdump /tmp/bin
	printf '#!/bin/sh\nexec sleep 999\n' >/tmp/bin/ktape
	chmod +x /tmp/bin/ktape
	KDUMP_COREDIR=/tmp KTAPE_KDUMP_TIMEOUT=1 /tmp/bin/ktape-kdump 2>hung.log
}

# What Fedora's initramfs has: first with a target that is no file system, then with a read-only one.
run_hook_as_in_fedora() {
	touch /etc/initrd-release
	echo 'path /dumps' >/etc/kdump.conf
	bin/ktape-kdump 0 2>remote.log
	mkdir -p /kdumproot/var
	mount -t tmpfs -o ro none /kdumproot/var
	bin/ktape-kdump 1
	cp -r /kdumproot/var/dumps fedora
}

kdump() {
	if [ ! -e /proc/vmcore ]; then
		touch /job/no-ktape
		load_crash
		start_basic_sessions
		bin/ktape-kdump 2>early.log
		kexec -p vmlinuz --initrd initrd \
			--append "$(sed 's/crashkernel=[^ ]*//' /proc/cmdline) nr_cpus=1 irqpoll reset_devices"
		echo task >$CRASH/panic
	fi
	run_hook
	run_hook_as_in_fedora
	if [ "$(uname -m)" = x86_64 ]; then
		makedumpfile --message-level 4 -d 31 -c /proc/vmcore filtered
		makedumpfile --message-level 4 -d 31 -F /proc/vmcore >flattened
	fi
	echo c >/proc/sysrq-trigger
}

"$@"
