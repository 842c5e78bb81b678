# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# The daemon's loop on one real core, with packets that a guest has recorded; how well they
# compress; and how soon a live viewer has an event.

DRAIN_SIZE=2G
DRAIN_TARGET=5 # GB a minute

drain_seconds() { awk -v start="$1" -v end="$EPOCHREALTIME" 'BEGIN { print end - start }'; }

stream_bytes() { find "$1" -maxdepth 1 -type f \( -name '*_[0-9]' -o -name '*xinsndata*' \) -printf '%s\n' | awk '{ n += $1 } END { printf "%.0f", n }'; }

# drain_row LABEL TARGET OPTION...: the time ends when the disk has it all.
drain_row() {
	local start=$EPOCHREALTIME bytes written

	taskset 1 "$TOP/build/selftests/fast_replay" ctf --loop $DRAIN_SIZE "${@:3}" 2>log || die "$(cat log)"
	wait
	sync -f t
	set -- "$1" "$2" "$(drain_seconds "$start")"
	bytes=$(sed -n 's/.* 0 unsaved, \([0-9]*\) bytes/\1/p' log)
	written=$(stream_bytes t)
	[[ $1 != *zstd ]] || written=$(cat t/*_[0-9] | zstd -dc | wc -c)
	[ "$bytes" = "$written" ] || die "$1 wrote $written of $bytes bytes"
	rm -r t
	sync -f .
	awk -v label="$1" -v target="$2" -v seconds="$3" -v bytes="$bytes" 'BEGIN {
		rate = bytes / 1e9 * 60 / seconds
		printf "%-32s %6.1f%s\n", label, rate, !target ? "" : rate < target ? "  MISSED " target : "  met " target
		exit rate < target
	}'
}

drain_ratio() {
	"$TOP/build/ktape" receive "$1" -o plain 2>log || die "$(cat log)"
	"$TOP/build/selftests/fast_replay" "$1" -o packed --compress zstd 2>log || die "$(cat log)"
	"$TOP/build/ktape" verify packed >log 2>&1 || die "$(cat log)"
	awk -v label="$2" -v plain="$(stream_bytes plain)" -v packed="$(stream_bytes packed)" \
		'BEGIN { printf "%-32s %6.1f  of %.1f MB\n", label, plain / packed, plain / 1e6 }'
	rm -r plain packed
}

# Returns 1 if a target is missed.
bench_drain() (
	local status=0 address work

	need_host zstd "${TOOL_LIBRARIES[@]}"
	MAKEFLAGS='' make -s -j"$(nproc)" -C "$TOP" tools build/selftests/fast_replay || exit 125
	work=$(mktemp -d -p "$TOP/build")
	trap 'rm -rf "$work"' EXIT
	cd "$work" || exit 125
	cp "$TOP/selftests/bench/guest_drain.sh" .
	"$TOP/selftests/vm/run" --share . -- 'sh guest_drain.sh' || status=$?
	[ $status -le 1 ] || die "the guest could not record"

	printf '\n%-32s %6s\n' 'Compression with zstd' ratio
	drain_ratio ctf 'CTF: scheduler and system calls'
	drain_ratio gzip 'xtrace: gzip'
	drain_ratio sqlite3 'xtrace: sqlite3'

	printf '\n%-32s %s\n' 'The drain on one real core' "GB a minute, to $(stat -fc %T .), with the last sync"
	drain_row splice $DRAIN_TARGET -o t || status=1
	drain_row --direct 0 -o t --direct
	drain_row --checksum 0 -o t --checksum
	drain_row --checksum=xxh64 0 -o t --checksum=xxh64
	drain_row '--compress zstd' 0 -o t --compress zstd
	taskset 1 "$TOP/build/ktape" receive tcp://:0 -o t 2>heard &
	until address=$(sed -n 's/.*listening on //p' heard) && [ -n "$address" ]; do sleep 0.05; done
	drain_row 'tcp://, with the receiver' 0 -o "$address"
	exit $status
)
