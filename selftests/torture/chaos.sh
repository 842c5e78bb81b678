# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash disable=SC3028 # busybox has RANDOM
#
# Does each of these over and over, side by side, until /tmp/enough exists. They spoil each
# other's work, so a failure means nothing; each success is a line in /tmp/deeds.

SMALL='--buffer-size 128K --packet-size 32K'

did() { echo "$1" >>/tmp/deeds; }

# pick WORD...
pick() { shift $((RANDOM % $#)) && echo "$1"; }

nap() { usleep $((RANDOM % $1 * 100000)); }

events() {
	pick sched irq syscalls signal timer kmem:kmalloc 'user:*' 'sched_switch --filter prev_prio>100' \
		'getppid --function ksys_sync'
}

# shellcheck disable=SC2046,SC2086
sessions() {
	set -f
	ktape record -o /tmp/sessions $SMALL --max-size 1M $(pick "-e $(events)" "-F -e $(events) --context comm,kernel-stack" \
		'--format ovni --threads 4' '--format xray --threads 4 -e syscalls --function ksys_sync') \
		-- workload family 20 && did sessions
	rm -rf /tmp/sessions
}

# shellcheck disable=SC2046,SC2086
switches() {
	set -f
	ktape start w $SMALL --mode overwrite -o /tmp/switches -e irq --rotate-size 256K --keep 1 || true
	for _ in 1 2 3; do
		ktape enable w $(events) && ktape disable w "$(pick sched irq syscalls '*')" && did switches
		ktape "$(pick stop start start)" w
	done
	ktape destroy w || echo w >/sys/kernel/ktape/destroy
	rm -rf /tmp/switches
}

# shellcheck disable=SC2086
snapshots() {
	ktape start f --flight $SMALL --trigger 'snapshot on sched_process_exit times 3'
	for _ in 1 2 3; do
		ktape snapshot f -o /tmp/snapshots && did snapshots
		rm -rf /tmp/snapshots
	done
	ktape destroy f
}

hotplugs() {
	local online

	online=/sys/devices/system/cpu/cpu$(pick 2 3)/online
	echo 0 >"$online" && nap 20 && echo 1 >"$online" && did hotplugs
	nap 40
}

# shellcheck disable=SC2046,SC2086
captures() {
	local recorder

	ktape record -o /tmp/captures $SMALL --xtrace $(pick core 'thread --threads 2') -- subject regions 2000 2000 &
	recorder=$!
	if [ $((RANDOM % 3)) = 0 ]; then
		until ls /tmp/captures/xtrace.* || [ ! -e /proc/$recorder/exe ]; do usleep 100000; done
		kill -9 $recorder && did killed_recorders
	fi
	wait $recorder && did captures
	rm -rf /tmp/captures
}

kills() {
	nap 100
	# shellcheck disable=SC2046
	kill -9 $(pidof ktaped) && did killed_daemons
}

removals() {
	nap 30
	did removals
	! rmmod ktape || insmod /ktape.ko
}

for deed in sessions switches snapshots hotplugs captures kills removals; do
	until [ -e /tmp/enough ]; do $deed; done &
done
wait
