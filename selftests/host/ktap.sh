# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# For tests that are shell functions. A test fails at its first failing command.

# shellcheck source=selftests/vm/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../vm/lib.sh"

# same EXPECTED ACTUAL
same() {
	[ "$1" = "$2" ] && return
	printf 'expected: %s\n     got: %s\n' "$1" "$2"
	return 1
}

# exits STATUS COMMAND...: leaves what it printed in the files out and err.
exits() {
	local status=0

	"${@:2}" >out 2>err || status=$?
	same "$1" "$status" || { cat err && false; }
}

# skip REASON: ends the test.
skip() {
	echo " # SKIP $1" >skipped
	exit 0
}

# run_tests [NAME...]: runs those functions test_NAME, or all, each in an empty directory.
run_tests() {
	local names name dir n=0 failed=0 status note

	mapfile -t names < <(compgen -A function test_)
	[ $# = 0 ] || names=("${@/#/test_}")
	echo 'KTAP version 1'
	echo "1..${#names[@]}"
	for name in "${names[@]}"; do
		dir=$(mktemp -d)
		(
			set -eEo pipefail
			trap 'echo "failed at line $LINENO: $BASH_COMMAND"' ERR
			cd "$dir"
			"$name"
		) 2>&1 | sed 's/^/# /'
		status=${PIPESTATUS[0]}
		note=$(cat "$dir/skipped" 2>/dev/null)
		rm -rf "$dir"
		[ "$status" = 0 ] || { failed=1 && printf 'not '; }
		echo "ok $((n += 1)) ${name#test_}$note"
	done
	return $failed
}
