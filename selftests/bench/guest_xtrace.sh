# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=dash
#
# Prints what core-mode xtrace costs for each instruction of gzip, the drain included. As in
# guest.sh, the difference between a short and a long run cancels the fixed costs.
set -eu

cp -r bin /tmp/
PATH=/tmp/bin:$PATH
cd /tmp

# A spinner would be traced too, so this takes the kernel's sampled busy time, in units of 10 ms.
busy_ns() { awk '$1 == "cpu" { printf "%.0f", ($2 + $3 + $4 + $7 + $8) * 1e7 }' /proc/stat; }

# measure LINES: prints the guest's instructions, those recorded, and their bytes.
measure() {
	local start end

	seq "$1" >input
	rm -rf trace
	start=$(busy_ns)
	ktape record -o trace --xtrace core -- hinted gzip <input >output 2>log
	end=$(busy_ns)
	gzip -d <output | cmp - input
	echo "$((end - start)) $(sed -n 's/.*recorded \([0-9]*\) instructions, \([0-9]*\) .*/\1 \2/p' log)"
}

measure 10 >/dev/null
short=$(measure 10)
long=$(measure 1000)
echo "$short $long" | awk '$4 <= $1 || $5 <= $2 { exit 1 } {
	printf "Core-mode xtrace of gzip, for each of %d instructions:\n", $5 - $2
	printf "  about %d guest instructions (a count under emulation) and %.1f bytes\n",
		int(($4 - $1) / ($5 - $2) / 10 + 0.5) * 10, ($6 - $3) / ($5 - $2)
}'
