# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# Times "ktape recover" on the dumps of guests that panic with full buffers.

# timed LABEL DUMP COMMAND...: from the disk, and then from the page cache.
timed() {
	local label=$1 dump=$2 cold warm peak

	dd if="$dump" iflag=nocache count=0 status=none
	rm -rf "$dump.traces"
	cold=$(command time -f %e -o /dev/stdout "${@:3}" 2>/dev/null)
	rm -rf "$dump.traces"
	read -r warm peak < <(command time -f '%e %M' -o /dev/stdout "${@:3}" 2>/dev/null)
	printf '  %-24s %7s %7s %9s' "$label" "$cold" "$warm" "$((peak / 1024))"
	[ ! -d "$dump.traces" ] ||
		babeltrace2 -c sink.utils.counter -p step=+0 "$dump.traces" |
		awk '/Event messages/ { printf " %9s", $1 }'
	echo
}

# bench_dump DUMP GIB
bench_dump() {
	local dump=$1 recover=("$TOP/build/ktape" recover "$1" -o "$1.traces")

	KTAPE_VM_MEMORY=${2}G "$TOP/selftests/vm/run" --arch x86_64 --dump "$dump" -- '
		ktape start flight --mode overwrite --buffer-size 16M --no-state-dump -e getppid
		taskset 1 workload getppid 1200000
		taskset 2 workload getppid 1200000
		echo c >/proc/sysrq-trigger' >"$dump.log" 2>&1 || true
	[ -s "$dump" ] || { cat "$dump.log" >&2 && die "the guest left no dump"; }
	sync "$dump"

	printf '%-26s %7s %7s %9s %9s\n' "A dump of $2 GiB" 'disk s' 'cache s' 'peak MiB' events
	timed 'read the file' "$dump" dd if="$dump" of=/dev/null bs=1M
	timed 'recover' "$dump" "${recover[@]}"
	timed 'recover, from every page' "$dump" "${recover[@]}" --stale
}

bench_recover() (
	work=$(mktemp -d -p "$TOP/build")
	trap 'rm -rf "$work"' EXIT
	need_host time babeltrace2 "${TOOL_LIBRARIES[@]}"
	need_kernel_tools
	need_guest x86_64 6.1
	build_guest x86_64 6.1 HARNESS="$CACHE/kernel-tools/tools/testing/selftests" \
		build/guest/x86_64/selftests/workload
	MAKEFLAGS='' make -s -j"$(nproc)" -C "$TOP" tools
	for gib in 1 10; do
		bench_dump "$work/core" $gib
		rm "$work/core"
	done
)
