#!/usr/bin/perl
# SPDX-License-Identifier: GPL-2.0-or-later
#
# Stands between a sender and a receiver on this machine, and prints its own port or devices first.
#
#   meddle.pl udp PORT SKIP EVERY   swaps and doubles datagrams; drops the first SKIP and each EVERYth
#   meddle.pl tcp PORT BYTES        cuts each connection after BYTES; every other one, in place of the next answer
#   meddle.pl line SKIP EVERY       two terminals; drops the first SKIP bytes, and spoils each EVERYth
use strict;
use warnings;
use Fcntl;
use IO::Select;
use IO::Socket::INET;

use constant { LOOPBACK => '127.0.0.1', SHUFFLED => 5, TIOCSPTLCK => 0x40045431, TIOCGPTN => 0x80045430 };

$| = 1;
$SIG{PIPE} = 'IGNORE';

sub udp {
	my ($port, $skip, $every) = @_;
	my $in = IO::Socket::INET->new(LocalAddr => LOOPBACK, Proto => 'udp') or die $@;
	my $out = IO::Socket::INET->new(PeerAddr => LOOPBACK, PeerPort => $port, Proto => 'udp') or die $@;
	my ($count, @held) = (0);

	print $in->sockport, "\n";
	while (1) {
		my $has_more = IO::Select->new($in)->can_read(@held ? 0.01 : undef);
		if ($has_more) {
			sysread($in, my $datagram, 65536);
			$count++;
			push @held, $datagram if $count > $skip && (!$every || $count % $every);
		}
		next if $has_more && @held < SHUFFLED;
		syswrite $out, $_ for reverse(@held), @held ? $held[-1] : ();
		@held = ();
	}
}

sub tcp {
	my ($port, $bytes) = @_;
	my $listener = IO::Socket::INET->new(LocalAddr => LOOPBACK, Listen => 4) or die $@;
	my $count = 0;

	print $listener->sockport, "\n";
	while (my $in = $listener->accept) {
		my $out = IO::Socket::INET->new(PeerAddr => LOOPBACK, PeerPort => $port) or die $@;
		my ($left, $loses_answer) = ($bytes, $count++ % 2 == 0);
		CONNECTION: while ($left > 0 || $loses_answer) {
			for my $from (IO::Select->new($in, $out)->can_read) {
				my $part;
				my $size = sysread($from, $part, $from == $in && !$loses_answer ? $left : 4096) or last CONNECTION;
				last CONNECTION if $from == $out && $left <= 0;
				$left -= $size if $from == $in;
				print { $from == $in ? $out : $in } $part;
			}
		}
	}
}

sub terminal {
	my $number = pack 'i', 0;
	sysopen(my $master, '/dev/ptmx', O_RDWR | O_NOCTTY) or die $!;
	ioctl($master, TIOCSPTLCK, $number) && ioctl($master, TIOCGPTN, $number) or die $!;
	my $name = '/dev/pts/' . unpack 'i', $number;
	sysopen(my $kept_open, $name, O_RDWR | O_NOCTTY) or die $!;
	return [ $master, $name, $kept_open ];
}

sub line {
	my ($skip, $every) = @_;
	my ($in, $out, $count) = (terminal(), terminal(), 0);
	my @faults = (sub { '' }, sub { $_[0] ^ "\x10" }, sub { "$_[0]\x9bTFR login: \r\n" });

	print "$in->[1] $out->[1]\n";
	$out->[0]->autoflush;
	while (sysread($in->[0], my $part, 4096)) {
		print { $out->[0] } map {
			++$count <= $skip ? '' : $every && $count % $every == 0 ? $faults[ $count / $every % 3 ]->($_) : $_
		} split //, $part;
	}
}

my %ways = (udp => \&udp, tcp => \&tcp, line => \&line);
my $way = shift;
$ways{$way}->(@ARGV);
