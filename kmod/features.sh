#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
#
# usage: features.sh FEATURES.C COMPILER FLAG...
# Prints a definition for each block of features.c that the kernel's headers accept.
set -eu

source=$1
shift
"$@" -fsyntax-only "$source"
sed -n 's/^#ifdef TRY_//p' "$source" | while read -r name; do
	if "$@" -fsyntax-only -Werror=implicit-function-declaration "-DTRY_$name" "$source" 2>/dev/null; then
		echo "#define KTAPE_HAVE_$name 1"
	fi
done
