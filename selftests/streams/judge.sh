# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2034
#
# For tests that play the golden tapes, and receive them.

# shellcheck source=selftests/lanes/judge.sh
. "$TOP/selftests/lanes/judge.sh"

PATH=$TOP/build:$TOP/build/selftests:$PATH
GOLDEN=$TOP/selftests/golden/frames-1
DRAINED=(ctf xray ovni cores threads)

# Into $T.
unpack_tapes() {
	T=$(mktemp -d)
	trap 'rm -rf "$T"' EXIT
	cp "$GOLDEN"/*.gz "$T"
	gunzip "$T"/*
}

# digest DIR: of the bytes of its streams, wherever they are and whatever they are called.
digest() {
	find "$1" -type f \( -name '*_[0-9]' -o -name '*.xray' -o -name '*.obs' -o -name '*.bin' \) \
		-exec sha256sum {} + | cut -d' ' -f1 | sort | sha256sum | cut -c1-16
}

golden_digest() { sed -n "s/^$1 //p" "$GOLDEN/digests"; }

# play TAPE OPTION...
play() { exits 0 replay "$T/$1" "${@:2}"; }

# edit TAPE CODE
edit() { "$TOP/selftests/streams/frames.pl" "$2" <"$T/$1"; }

events() { babeltrace2 --no-delta --clock-cycles "$1" 2>/dev/null; }

# Ends the test's own background jobs with it.
clear_up_later() { trap 'jobs -p | xargs -r kill 2>/dev/null || true' EXIT; }

# listen SOURCE OPTION...: starts $RECEIVER, which is at $ADDRESS.
listen() {
	: >heard
	timeout 120 ktape receive "$@" >heard 2>&1 &
	RECEIVER=$!
	clear_up_later
	until ADDRESS=$(sed -n 's/.*listening on //p' heard) && [ -n "$ADDRESS" ]; do
		kill -0 $RECEIVER
		sleep 0.02
	done
}

# heard STATUS [TEXT]: how the receiver ended.
heard() {
	local status=0

	wait "$RECEIVER" || status=$?
	same "$1" $status || { cat heard && false; }
	[ $# = 1 ] || said heard "$2"
}

# meddle ARGUMENT...: starts meddle.pl, which is at $MEDDLER.
meddle() {
	: >meddler
	"$TOP/selftests/streams/meddle.pl" "$@" >meddler 2>&1 &
	clear_up_later
	until read -r MEDDLER <meddler; do sleep 0.02; done
}
