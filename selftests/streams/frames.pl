#!/usr/bin/perl
# SPDX-License-Identifier: GPL-2.0-or-later
#
# usage: frames.pl CODE <FRAMES >FRAMES
# Reads and writes frames by Documentation/frames.rst alone. CODE runs for each message, and may
# change $head, $data, $sender and $version, or set $drop. What it writes is not compressed.
use strict;
use warnings;
use File::Temp;

use constant { MAGIC => "\x9bTFR", FIRST => 1, LAST => 2, MOST => 256 << 10 };
use constant { DESCRIPTION => 1, TEXT => 2, PACKET => 3, TURN => 4, PIECE => 5, THE_END => 6 };

our ($type, $head, $data, $sender, $version, $drop);

my @table = map {
	my $crc = $_;
	$crc = $crc >> 1 ^ ($crc & 1 ? 0x82f63b78 : 0) for 1 .. 8;
	$crc;
} 0 .. 255;

sub crc32c {
	my $crc = 0xffffffff;
	$crc = $crc >> 8 ^ $table[($crc ^ $_) & 255] for unpack 'C*', $_[0];
	return $crc ^ 0xffffffff;
}

# word OFFSET [VALUE]: 32 bits of the head.
sub word {
	substr($head, $_[0], 4) = pack 'V', $_[1] if @_ > 1;
	return unpack 'V', substr $head, $_[0], 4;
}

sub stream { return word(16) }
sub number { return word(24) }

sub expand {
	my $file = File::Temp->new;
	print {$file} $_[0];
	close $file;
	open my $zstd, '-|', 'zstd', '-dcq', $file->filename or die "zstd: $!";
	local $/;
	return scalar <$zstd>;
}

my $sequence = 0;

sub write_message {
	substr($head, 1, 1) = "\0";
	word(8, length $data);
	my @parts = unpack '(a' . MOST . ')*', $head . $data;
	for my $i (0 .. $#parts) {
		my $flags = ($i ? 0 : FIRST) | ($i == $#parts ? LAST : 0);
		my $header = pack 'a4 C C v a8 V V V', MAGIC, $version, $flags, 0, $sender, $sequence++,
		  length $parts[$i], crc32c($parts[$i]);
		print $header, pack('V', crc32c($header)), $parts[$i];
	}
	return;
}

my $code = eval "sub { $ARGV[0] }" or die $@;    ## no critic
my $message;
binmode $_ for *STDIN, *STDOUT;
while (read(STDIN, my $header, 32)) {
	(my $magic, $version, my $flags, $sender, my $length, my $payload_crc, my $own_crc) =
	  unpack 'a4 C C x2 a8 x4 V V V', $header;
	read(STDIN, my $payload, $length);
	die 'a frame is damaged'
	  if $magic ne MAGIC || $own_crc != crc32c(substr $header, 0, 28) || $payload_crc != crc32c($payload);
	$message = ($flags & FIRST ? '' : $message) . $payload;
	next unless $flags & LAST;

	($type, my $is_compressed, my $head_size) = unpack 'C C v', $message;
	($head, $data) = unpack "a$head_size a*", $message;
	$data = expand($data) if $is_compressed;
	$drop = 0;
	$code->();
	if ($drop) { $sequence++ } else { write_message() }
}
