#!/usr/bin/perl
# SPDX-License-Identifier: GPL-2.0-or-later
#
# usage: random_ctf.pl SEED DIR
# Writes a CTF trace of random types and values, in either byte order, with losses and padding.
use strict;
use warnings;

my ($seed, $dir) = @ARGV;
srand($seed);

sub below { return int rand $_[0]; }
sub any { return $_[below(scalar @_)]; }

my $order = any('le', 'be');
my $bits; # of the packet so far, as a text of 0 and 1
my $names = 0;

sub pad { $bits .= '0' x (-length($bits) % $_[0]); }

sub put {
	my ($value, $size, $byte_order) = @_;
	my $digits = substr(sprintf('%064b', $value), -$size);

	$digits = join('', reverse $digits =~ /.{8}/g) if ($byte_order // $order) ne $order;
	$bits .= $order eq 'le' ? reverse $digits : $digits;
}

# A type is its TSDL, its alignment, and a function that writes a value.
sub integer {
	my ($size, $extra, $choose) = @_;
	my $align = $size % 8 ? 1 : any(1, 8, 8, 32, 64);
	my $own = $align >= 8 ? any('le', 'be') : $order;

	return [ "integer { size = $size; align = $align; byte_order = $own; $extra }", $align, sub {
		my $value = $choose ? $choose->() : any(0, ~0, below(2**32) << 32 | below(2**32));

		pad($align);
		put($value, $size, $own);
	} ];
}

sub text { return join('', map { any('a' .. 'z', ' ', '"', '\\', '<', "\t") } 0 .. below(6)); }

sub scalar_type {
	my $kind = below(10);

	return integer(1 + below(64), 'signed = ' . any('true', 'false', 1) . ';') if $kind < 4;
	return integer(any(8, 16, 32, 64), any('base = 16;', 'signed = TRUE;')) if $kind < 7;
	return [ 'string', 8, sub { pad(8); put($_, 8) for unpack('C*', text() . "\0"); } ] if $kind < 9;
	my ($size, $digits, $letter, $word) = @{ any([ 32, 24, 'f', 'L' ], [ 64, 53, 'd', 'Q' ]) };
	return [ "floating_point { mant_dig = $digits; exp_dig = @{[ $size - $digits ]}; align = 8; }", 8,
		 sub { pad(8); put(unpack($word, pack($letter, (2 * below(999) - 999) / 8)), $size); } ];
}

# A member is its declarations, its alignment and its function.
sub member {
	my ($depth) = @_;
	my ($name, $kind, $chosen) = ('_f' . $names++, below($depth < 3 ? 10 : 5));
	my $type = $kind == 5 || $kind == 6 ? structure($depth + 1) : scalar_type();

	if ($kind == 6 || $kind == 7) {
		my $length = integer(any(3, 8, 16), '', sub { $chosen = below(4) });

		return [ "$length->[0] ${name}n; $type->[0] ${name}[${name}n];", $length->[1] > $type->[1] ? $length->[1] : $type->[1],
			 sub { $length->[2]->(); pad($type->[1]); $type->[2]->() for 1 .. $chosen; } ];
	}
	if ($kind == 8) {
		my $tag = integer(any(3, 8), '', sub { $chosen = any(0, 1, 2, 5) });
		my @types = ($type, structure($depth + 1));

		return [ "enum : $tag->[0] { one = 0 ... 2, \"two\" = 5, } ${name}t; " .
			 "variant <${name}t> { $types[0][0] one; $types[1][0] two; } $name;", $tag->[1],
			 sub { $tag->[2]->(); $types[$chosen == 5][2]->(); } ];
	}
	return [ "$type->[0] ${name}[2];", $type->[1], sub { $type->[2]->() for 1 .. 2 } ] if $kind == 9;
	return [ "typedef $type->[0] t$name; t$name $name;", @$type[ 1, 2 ] ] if $kind == 0;
	return [ "$type->[0] $name;", @$type[ 1, 2 ] ];
}

sub structure {
	my @members = map { member($_[0]) } 0 .. below(3);
	my $least = any(1, 1, 8, 64);
	my ($align) = sort { $b <=> $a } $least, map { $_->[1] } @members;

	return [ "struct { @{[ map { $_->[0] } @members ]} } align($least)", $align,
		 sub { pad($align); $_->[2]->() for @members; } ];
}

my ($id_bits, $time_bits) = @{ any([ 5, 27 ], [ 16, 32 ], [ 3, 9 ], [ 12, 20 ]) };
my $escape = 2**$id_bits - 1;
my @events = map { structure(1) } 0 .. 3;
my $context = below(2) ? structure(2) : undef;
my $frequency = any(1e9, 25e6, 2596123000);

mkdir $dir;
open(my $metadata, '>', "$dir/metadata") or die "$dir: $!\n";
print $metadata <<"END", map { "event { name = \"e$_\"; id = $_; fields := $events[$_][0]; };\n" } 0 .. $#events;
/* CTF 1.8 */
typealias integer { size = 32; align = 8; } := unsigned int;
typealias integer { size = 64; align = 8; } := u64;
trace { major = 1; minor = 8; byte_order = $order; packet.header := struct { unsigned int magic; }; };
clock { name = c; freq = $frequency; offset_s = 1700000000; offset = @{[ below(2**33) ]}; };
typealias integer { size = 64; align = 8; map = clock.c.value; } := time; // a comment
stream {
	packet.context := struct {
		time timestamp_begin; time timestamp_end; u64 content_size; u64 packet_size;
		u64 packet_seq_num; u64 events_discarded; unsigned int cpu_id;
	};
	event.header := struct {
		enum : integer { size = $id_bits; align = 1; } { compact = 0 ... @{[ $escape - 1 ]}, extended } id;
		variant <id> {
			struct { integer { size = $time_bits; align = 1; map = clock.c.value; } timestamp; } compact;
			struct { unsigned int id; time timestamp; } extended;
		} v;
	} align(8);
	@{[ $context ? "event.context := $context->[0];" : '' ]}
};
END

sub put_event {
	my ($tick, $gap) = @_;
	my $id = below(scalar @events);

	pad(8);
	if ($gap < 2**$time_bits) {
		put($id, $id_bits);
		put($tick, $time_bits);
	} else {
		put($escape, $id_bits);
		pad(8);
		put($id, 32);
		put($tick, 64);
	}
	$context->[2]->() if $context;
	$events[$id][2]->();
}

for my $cpu (0 .. 2) {
	my ($tick, $sequence, $lost) = (below(1e6), below(3), 0);

	open(my $file, '>:raw', "$dir/chan_$cpu") or die "$dir: $!\n";
	for my $packet (0 .. 2 + below(6)) {
		my $begin = $tick += below(1000);

		$bits = '0' x 448;
		for (0 .. below(8)) {
			my $gap = 3 + any(below(100), below(2**$time_bits), 2**$time_bits - 3);

			put_event($tick += $gap, $gap);
		}
		my ($content, $body) = (length $bits, substr($bits, 448));
		my $size = 8 * (int(($content + 7) / 8) + any(0, below(9000)));

		$sequence += 1 + (below(6) ? 0 : 1 + below(3));
		$lost += $packet && !below(4) ? 1 + below(50) : 0;
		$bits = '';
		put(0xc1fc1fc1, 32);
		put($_, 64) for $begin, $tick += below(50), $content, $size, $sequence, $lost;
		put($cpu, 32);
		print $file pack($order eq 'le' ? 'b*' : 'B*', $bits . $body . '0' x ($size - $content));
	}
}
