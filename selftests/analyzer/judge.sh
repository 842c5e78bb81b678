# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# What the analyzer's tests share.

# shellcheck source=selftests/host/ktap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../host/ktap.sh"
# shellcheck source=selftests/lanes/judge.sh
. "$TOP/selftests/lanes/judge.sh"

PATH=$TOP/build:$TOP/build/selftests:$TOP/selftests/analyzer:$PATH
export GOLDEN=$TOP/selftests/golden SAMPLES=${KTAPE_SAMPLES:-$TOP/../shared/samples}
export LC_ALL=C TZ=UTC

need_samples() { [ -d "$SAMPLES" ] || skip "no traces of other tools; KTAPE_SAMPLES names their folder"; }

# simulated [EVENTS [CPUS [lossy]]]: into "t".
simulated() { simulate t "${1:-60000}" "${@:2}" >truth; }

# truth KEY [FILE]: a value of what simulate has printed.
truth() { sed -n "s/^$1=//p" "${2:-truth}"; }

# agrees TRACE [TEXT]: ktape has each event of babeltrace2's text, and nothing else, in the order of time.
agrees() {
	ktape dump --json "$1" 2>notes | flatten.pl ktape >ours
	cut -d' ' -f1 ours | sort -cn
	[ $# = 2 ] || babeltrace2 --clock-seconds --no-delta "$1" >text 2>warnings
	zcat -f "${2:-text}" | flatten.pl babeltrace | sort >theirs
	[ -s theirs ]
	sort ours | diff theirs - | cut -c-300 | sed -n 1,6p
}

# same_losses WARNINGS: those of babeltrace2 are the ones in "notes".
same_losses() {
	diff <(sed -n 's/.*discarded \(.*\) between \[\(.*\)\] and \[\([^]]*\)\].*/\1 \2 \3/p' "$1" | sort) \
		<(sed -n 's/.*: lost \(.*\) between \(.*\) and \(.*\)/\1 \2 \3/p' notes | sort)
}

# is_sound TRACE
is_sound() {
	exits 0 ktape verify "$1" || { cat out && false; }
	same OK "$(tail -n 1 out)"
}

# between FIRST LAST: the lines of a dump within those times, which have as many digits as its own.
between() { awk -v first="$1" -v last="$2" '$1 "" >= first "" && $1 "" <= last ""'; }

# time_of LINE FILE
time_of() { sed -n "$1s/ .*//p" "$2"; }

# poke FILE OFFSET BYTES: as printf takes them.
poke() { printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none; }
