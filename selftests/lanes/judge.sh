# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# Judges XRay and ovni traces with their real readers.

# xray_file FILE MAP: every command of llvm-xray takes it.
xray_file() {
	local command

	for command in stack graph 'convert -f=trace_event' account; do
		# shellcheck disable=SC2086
		exits 0 llvm-xray $command --instr_map="$2" "$1"
	done
}

# xray_trace DIR [MOST]: so do its first files, each one buffer of the stated size, and their export.
xray_trace() {
	local file

	for file in $(find "$1" -name 'thread.*.xray' | sort | sed -n "1,${2:-4}p"); do
		xray_file "$file" "$1/map.elf"
		same $(($(stat -c %s "$file") - 32)) $(($(od -An -tu8 -j16 -N8 "$file")))
		same 3 $(($(tail -c 16 "$file" | od -An -tu8 -N8)))
	done
	exits 0 ktape export "$1" --to xray -o joined
	xray_file joined "$1/map.elf"
	same 0 $((($(stat -c %s joined) - 32) % $(od -An -tu8 -j16 -N8 joined)))
}

# counts DIR: "NAME COUNT" for the whole calls in "joined", on one line.
counts() {
	llvm-xray account --format=csv --instr_map="$1/map.elf" joined |
		awk -F, 'NR > 1 { gsub(/"/, ""); print $NF, $2 }' | sort | xargs
}

# records DIR [FILE]: "KIND NAME CPU TICK [ARGUMENT...]" or "custom TEXT" for each of a thread's.
records() {
	# shellcheck disable=SC2086 # FILE may be a pattern
	llvm-xray convert --symbolize -f=yaml --instr_map="$1/map.elf" "$1"/${2:-thread.*.xray} | sed -nE \
		-e "s/.*custom-event.*data: ['\"]?([^'\"\\]*).*/custom \\1/p" \
		-e 's/.*function: ([^,]*), (args: \[ (.*) \], )?cpu: ([0-9]*).*kind: function-([^,]*), tsc: ([0-9]*).*/\5 \1 \4 \6 \3/p' |
		tr -d , | tr -s ' ' | sed 's/ $//'
}

# ovni_trace DIR: leaves its events in "events". ovniemu adds its Paraver files to DIR.
ovni_trace() {
	"$TOP/selftests/lanes/ovni_check.pl" "$1" >events
	! command -v ovniemu >/dev/null || exits 0 ovniemu -l "$1"
}

# summary DIR KEY: from the last lines of its summary.
summary() { sed -n "s/^  \"$2\": \([0-9a-z]*\).*/\1/p" "$1"/{xray,ovni}*.json 2>/dev/null || true; }

said() { grep -qF -- "$2" "$1" || { echo "not said: $2" && cat "$1" && false; }; }
