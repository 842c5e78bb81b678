# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# Writers on 1, 2, 4 and 8 guest CPUs: what they share, and whether all their events arrive.

SCALING_CALLS=50000

# The first run has no reader, whose work is no writer's. The second must share its counter's line.
scaling_guest() {
	cat <<-END
		set -e
		cp every_cpu /tmp
		options='--no-state-dump -e getppid,sched_switch --packet-size 64K'
		for more in '' '--context sequence'; do
			ktape start s --flight --buffer-size 256K \$options \$more 2>/dev/null
			/tmp/every_cpu $SCALING_CALLS
			ktape destroy s 2>/dev/null
		done
		ktape record -o /tmp/t \$options -- /tmp/every_cpu $SCALING_CALLS
		cp -r /tmp/t .
	END
}

# Returns 1 if a line is shared or an event is missing.
bench_scaling() {
	local share=$BUILD/scaling cpus writers lines shared control events status=0

	need_host babeltrace2
	need_guest arm64 6.1
	need_new_qemu
	build_programs common
	# shellcheck disable=SC2046
	cc -O2 -Wall -Werror -shared -fPIC -isystem "$NEW_QEMU/include" $(pkgconf --cflags glib-2.0) \
		-o "$BUILD/sharing.so" "$BENCH/sharing.c" || die "the plugin did not build"
	echo 'Cache lines that the module wrote, with a writer on every guest CPU:'
	printf '%5s %8s %7s %22s %10s %10s\n' CPUs written shared 'with a shared counter' produced recorded
	for cpus in 1 2 4 8; do
		rm -rf "$share"
		mkdir "$share"
		cp "$BUILD/bin/every_cpu" "$share"
		KTAPE_VM_NEW_QEMU=1 KTAPE_VM_APPEND=nokaslr KTAPE_VM_QEMU_ARGS="-plugin $BUILD/sharing.so" \
			"$TOP/selftests/vm/run" --cpus $cpus --share "$share" -- "$(scaling_guest)" 2>"$share/log" ||
			die "the measurement failed; see $share/log"
		read -r _ writers lines shared _ _ _ control _ < <(grep '^sharing:' "$share/log" | xargs)
		events=$(babeltrace2 "$share/t" | grep -c getppid)
		printf '%5d %8d %7d %22d %10d %10d\n' $cpus "$lines" "$shared" "$control" \
			$((2 * cpus * SCALING_CALLS)) "$events"
		[[ $writers = "$cpus" && ($cpus = 1 || $control -gt 0) ]] || die "the plugin did not see the writers"
		[[ $shared = 0 && $events = $((2 * cpus * SCALING_CALLS)) ]] || status=1
	done
	return $status
}
