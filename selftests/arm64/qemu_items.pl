#!/usr/bin/perl
# SPDX-License-Identifier: GPL-2.0-or-later
#
# usage: qemu_items.pl DISASSEMBLY LOG
# Prints the items that must lie between the hints, from objdump's text and from
# QEMU's log of the registers before each instruction. No opcode is decoded here.
#
# The log has no memory accesses. An address comes from the operands and the
# registers, a stored value from the register before, and a loaded one from the
# register after. An access that cannot be worked out in that way is an error.
use strict;
use warnings;
no warnings 'portable';
use integer;

my $HINT = 'd503213f';
my %SIZE = (b => 1, h => 2, w => 4, s => 4, x => 8, d => 8, q => 16);
my %UPDATE = (
	swp   => sub { $_[1] },
	ldadd => sub { $_[0] + $_[1] },
	ldclr => sub { $_[0] & ~$_[1] },
	ldeor => sub { $_[0] ^ $_[1] },
	ldset => sub { $_[0] | $_[1] },
);
my (%text, %opcode, $before, $after);

sub item { printf "%s %x %s\n", $_[0], $_[1], $_[2] // '' }

# A register, or an immediate.
sub number {
	my ($state, $name) = @_;

	return 0 if $name =~ /^[wx]zr$/;
	return $state->{SP} if $name eq 'sp';
	return $1 if $name =~ /^#(-?\d+)$/;
	$name =~ /^([wx])(\d+)$/ or die "what is '$name'?\n";
	return $state->{ sprintf 'X%02d', $2 } & ($1 eq 'w' ? 0xffffffff : -1);
}

sub bytes {
	my ($state, $name, $size) = @_;

	return substr pack('q<', number($state, $name)), 0, $size if $name !~ /^[bhsdqv](\d+)/;
	my ($high, $low) = $state->{vectors} =~ /Q0?$1=(\w+):(\w+)/;
	return substr pack('Q<2', hex $low, hex $high), 0, $size;
}

# What is between the brackets.
sub address {
	my ($base, $index, $extend) = split /, /, $_[0];
	my $offset = number($before, $index // '#0');

	$extend //= '';
	$offset = $offset << 32 >> 32 if $extend =~ /^sxtw/;
	$offset <<= $1 if $extend =~ /#(\d)/;
	return number($before, $base) + $offset;
}

sub accesses {
	my ($kind, $at, @values) = @_;

	for (@values) {
		item $kind, $at, unpack 'H*', $_;
		$at += length;
	}
}

sub memory {
	my ($op, $list, $at) = @_;
	my @regs = $list =~ /[\w.]+/g;
	my $status = $op =~ /^stl?x/ ? number($after, shift @regs) : undef;
	my $size = $op =~ /sw$/ ? 4 : $SIZE{ $op =~ /([bh])$/ ? $1 : substr $regs[0], 0, 1 };

	if ($op =~ /^(ld|st)[1-4]/) {
		"$op $list" =~ /^..1 \{[^-]*\.(\d+)(.)\}$/ or die "cannot judge $op $list\n";
		$size = $1 * $SIZE{$2};
	}
	my @old = map { bytes($before, $_, $size) } @regs;
	my @new = map { bytes($after, $_, $size) } @regs;

	if ($op =~ /^casa?l?[bh]?$/) {
		accesses 'LOAD', $at, $new[0];
		accesses 'STORE', $at, $old[1] if $new[0] eq $old[0];
	} elsif (my ($update) = grep { $op =~ /^$_/ } keys %UPDATE) {
		my $result = $UPDATE{$update}->(number($after, $regs[1]), number($before, $regs[0]));

		accesses 'LOAD', $at, $new[1];
		accesses 'STORE', $at, substr pack('q<', $result), 0, $size;
	} elsif ($op =~ /^ld/) {
		accesses 'LOAD', $at, @new;
	} else {
		item 'STXR', $status if defined $status;
		accesses 'STORE', $at, @old unless $status;
	}
}

my $starts_block = 1;

sub instruction {
	my $pc = $before->{PC};
	my ($op, $operands) = @{ $text{$pc} };

	item $starts_block ? 'PCINST' : 'INST', $pc, $opcode{$pc};
	$starts_block = $op =~ /^(b|b\..*|bl|br|blr|ret|[ct]bn?z|svc)$/;
	if ($op =~ /^(ld|st|cas|swp)/) {
		$operands =~ /^(.*), \[(.*)\]/ or die "cannot judge $op $operands\n";
		memory($op, "$1", address("$2"));
	} elsif ($op =~ /^(br|blr|ret)$/) {
		item 'TARGET_B', $after->{PC};
	} elsif ($op =~ /^(f?csel|cs?inc|cs?inv|cs?neg|csetm?)$/) {
		item 'FLAGS', $after->{PSTATE} & 0xf0000000;
	} elsif ($op =~ /^(mrs|msr)$/) {
		item 'MRS', number($after, $operands =~ /\b(x\d+|xzr)\b/);
	} elsif ("$op $operands" =~ /^dc zva, (.*)/) {
		item 'DC', number($before, "$1");
	} elsif ($op eq 'svc') {
		my @all = map { number($after, $_) } (map { "x$_" } 0 .. 30), 'sp';

		item 'SVCARG', number($before, "x$_") for 8, 0 .. 5;
		item 'SVCRET', $all[0];
		item 'ALLGPR', $all[0], unpack 'H*', pack 'q<*', @all;
	}
}

open my $disassembly, '<', $ARGV[0] or die "$ARGV[0]: $!\n";
while (<$disassembly>) {
	$text{ hex $1 } = [ $2, $3 ] if m{^ *(\w+):\t(\S+)\s*(.*?)\s*(//.*)?$};
}

# An opcode is logged once, when it is translated: just before its first registers.
open my $log, '<', $ARGV[1] or die "$ARGV[1]: $!\n";
my ($hints, $record) = (0, '');
while (<$log>) {
	$opcode{ hex $1 } = $2 if /^0x(\w+):  (\w{8}) /;
	$record = '' if /^ PC=/;
	$record .= $_;
	next unless /Q31=/;

	my ($general, $vectors) = split /(?=Q00)/, $record;
	$before = $after;
	$after = { vectors => $vectors };
	$after->{$1} = hex $2 while $general =~ /(\w+)=(\w+)/g;
	instruction() if $hints && $opcode{ $before->{PC} } ne $HINT;
	exit if $opcode{ $after->{PC} } eq $HINT && ++$hints == 2;
}
die "the log has $hints hints\n";
