# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash
#
# Completion for ktape. The words come from the program and the module, so they are never out of date.

# _ktape_words PROGRAM CURRENT PREVIOUS
_ktape_words() {
	local command=${COMP_WORDS[1]}

	if [ "$COMP_CWORD" = 1 ]; then
		"$1" --help | sed -n 's/^  \([a-z]*\) .*/\1/p'
	elif [[ $2 = -* ]]; then
		"$1" "$command" --help | grep -oE -- '--[a-z][a-z-]*'
	elif [[ $COMP_CWORD = 2 && $command =~ ^(start|stop|destroy|snapshot|rotate|trigger|enable|disable|status)$ ]]; then
		command ls /sys/kernel/ktape/sessions
	elif [[ $command =~ ^(enable|disable)$ || ($command =~ ^(record|start)$ && $3 =~ ^(-e|--event)$) ]]; then
		"$1" list --names | tr : '\n'
	fi
}

_ktape() {
	mapfile -t COMPREPLY < <(_ktape_words "$@" 2>/dev/null | awk -v start="$2" 'start == "" || index($0, start) == 1' | sort -u)
}

complete -o default -F _ktape ktape
