#!/usr/bin/perl
# SPDX-License-Identifier: GPL-2.0-or-later
#
# usage: make_xray.pl VERSION le|be
# Prints an XRay log of two threads with every record of that version, and buffers out of order.
use strict;
use warnings;

my ($version, $order) = @ARGV;
my $is_big = $order eq 'be';

sub packed {
	my ($template, @values) = @_;

	return pack($is_big ? "($template)>" : "($template)<", @values);
}

# From version 2 on, the runtime leaves rubbish in the bytes that a record does not use.
sub metadata {
	my ($kind, $template, @values) = @_;
	my $record = chr($is_big ? 0x80 | $kind : 2 * $kind + 1) . packed($template, @values);

	return $record . ($version > 1 ? "\xaa" : "\0") x (16 - length $record);
}

sub call {
	my ($action, $id, $delta) = @_;

	return packed('L2', $is_big ? $action << 28 | $id : $id << 4 | $action << 1, $delta);
}

sub custom {
	my ($text, $tick) = @_;

	return metadata(5, 'L2', length $text, 7) . $text if $version == 5;
	return metadata(5, $version == 4 ? 'LQS' : 'LQ', length $text, $tick, 0) . $text;
}

sub buffer {
	my ($tid, $tick) = @_;
	my $body = metadata(0, $is_big && $version == 1 ? 'S' : 'L', $tid) . metadata(4, 'QL', 1 + $tick / 1e10, $tick / 1e5) .
		($version >= 3 ? metadata(9, 'L', 70) : '') . metadata(2, 'SQ', 1, $tick) .
		call(0, 1, 10) . call(3, 2, 20) . metadata(6, 'Q', $tid) . metadata(6, 'Q', 2**40) .
		custom('8 letter', $tick + 35) . call(2, 2, 30) .
		metadata(2, 'SQ', 3, $tick + 1000) . call(0, 3, 1) . metadata(3, 'Q', $tick + 2**33) . call(1, 3, 2) .
		call(1, 1, 40);

	return $version == 1 ? pack('a256', $body . metadata(1, '')) : metadata(7, 'Q', length $body) . $body;
}

binmode(STDOUT);
print packed('S2 L Q3', $version, 1, $is_big ? 3 << 30 : 3, 1e9, 256, 0), buffer(71, 2e10), buffer(72, 1e9), buffer(71, 2e9);
