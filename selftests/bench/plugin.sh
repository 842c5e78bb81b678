# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# Times one guest without the QEMU plugin, while that waits for a hint, and while it captures.
# All of QEMU has one core of the host.

PLUGIN_TARGET=10 # million instructions a second

# plugin_times REPEATS WRAPPER RUNNER_OPTION...: prints the seconds of each workload, by the guest's clock.
plugin_times() {
	KTAPE_VM_NEW_QEMU=1 taskset 1 "$TOP/selftests/vm/run" --cpus 1 "${@:3}" -- "
		cd /tmp; cp /bin/gzip /bin/busybox \$(which hinted) .; head -c 500000 busybox >input
		for work in './gzip -c input' './busybox dd if=input of=copy bs=32'; do
			\$work >/dev/null 2>&1
			read -r start _ </proc/uptime
			for i in \$(seq $1); do $2 \$work >/dev/null 2>&1 || exit; done
			read -r end _ </proc/uptime
			echo \$start \$end | awk '{ print (\$2 - \$1) / $1 }'
		done" 2>log || die "$(cat log)"
}

# Returns 1 if the target is missed.
bench_plugin() (
	local work summary

	need_guest arm64 6.1
	build_guest arm64 6.1 build/guest/arm64/selftests/hinted
	build_plugin tools
	work=$(mktemp -d -p "$TOP/build")
	trap 'rm -rf "$work"' EXIT
	cd "$work" || exit 125
	plugin_times 5 '' >plain
	plugin_times 5 '' --xtrace-plugin none >waiting
	plugin_times 1 ./hinted --xtrace-plugin t >capturing
	for summary in t/capture.*.json; do
		"$TOP/build/ktape" verify t --capture "$(cut -d. -f2 <<<"$summary")" >log || die "$(cat log)"
		awk 'NR == 1 { print $1 }' log
	done >counts
	paste <(printf '%s\n' gzip 'dd, in the kernel') plain waiting capturing counts | awk -F'\t' -v target=$PLUGIN_TARGET '
		BEGIN { printf "%-20s %22s %12s %12s %12s\n", "The QEMU plugin", "million instructions/s", "waiting", "capturing", "counted" }
		{
			rate = $5 / $4 / 1e6
			missed += rate < target
			printf "%-20s %22.1f %11.2fx %11.1fx %12d  %s %d\n", $1, rate, $3 / $2, $4 / $2, $5, rate < target ? "MISSED" : "met", target
		}
		END { exit missed > 0 }'
)
