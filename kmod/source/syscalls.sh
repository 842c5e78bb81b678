#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
#
# usage: syscalls.sh COMPILER FLAG...
# Prints the initialisers of syscall_class.c's table of names, from the kernel's headers.
set -eu

native='#include <asm/unistd.h>'
compat='#if defined(CONFIG_COMPAT) && __has_include(<asm/unistd_32.h>)
#include <asm/unistd_32.h>
#elif defined(CONFIG_COMPAT) && __has_include(<asm/unistd32.h>)
#include <asm/unistd32.h>
#endif'
not_calls='^(compat_|compat32_|ia32_|x32_|seccomp_|syscalls$|syscall_max$|arch_specific_syscall$)'

# row BASE INCLUDES COMPILER FLAG...
row() {
	base=$1 includes=$2
	shift 2
	{
		echo "$includes"
		echo "$includes" | "$@" -E -dM -x c - |
			sed -n 's/^#define __NR_\([a-z0-9_]*\) .*/\1/p' | grep -Ev "$not_calls" |
			sort | sed 's/.*/ktape_syscall "&" __NR_&/'
	} | "$@" -E -P -x c - | sed -n 's/^ktape_syscall //p' | while read -r name number; do
		# shellcheck disable=SC2004 # the number is an expression
		echo "$(($number)) $name"
	done | sort -n -u -s | awk -v base="$base" '{ print "[" base " + " $1 "] = " $2 "," }'
}

row 0 "$native" "$@" | grep .
row COMPAT "$compat" "$@"
