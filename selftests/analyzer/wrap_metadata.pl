#!/usr/bin/perl
# SPDX-License-Identifier: GPL-2.0-or-later
#
# usage: wrap_metadata.pl V|N <TEXT
# Puts CTF's metadata into packets, as LTTng does, in little-endian or big-endian.
use strict;
use warnings;

my $word = shift;
binmode(STDOUT);
while (read(STDIN, my $text, 900)) {
	print pack("a1024", pack("$word x16 ${word}3 x3 C2", 0x75d11d57, 0, 8 * (37 + length $text), 8 * 1024, 1, 8) . $text);
}
