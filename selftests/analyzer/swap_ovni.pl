#!/usr/bin/perl
# SPDX-License-Identifier: GPL-2.0-or-later
#
# usage: swap_ovni.pl FILE...
# Rewrites little-endian ovni streams as a big-endian machine would have written them.
use strict;
use warnings;

my %payloads = (OHx => 'l2 Q', OHC => 'l Q', OAs => 'l', map { ("OM$_" => 'q l') } qw([ ] =));

for my $path (@ARGV) {
	open(my $file, '+<:raw', $path) or die "$path: $!\n";
	my $data = do { local $/; <$file> };

	seek($file, 0, 0);
	print $file "ovni\0\0\0\1";
	for (my $at = 8; $at < length $data;) {
		my ($flags, $mcv, $extra) = unpack("\@$at C a3 x8 L<", $data . "\0" x 4);
		my $template = 'C a3 Q ' . ($flags > 15 ? "L a$extra" : $payloads{$mcv} // 'a' . ($flags && $flags + 1));
		my $event = pack("($template)>", unpack("($template)<", substr($data, $at)));

		print $file $event;
		$at += length $event;
	}
}
