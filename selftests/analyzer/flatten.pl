#!/usr/bin/perl
# SPDX-License-Identifier: GPL-2.0-or-later
#
# usage: flatten.pl babeltrace|ktape <TEXT
# Brings 'babeltrace2 --clock-seconds --no-delta' and 'ktape dump --json' to one form: a line for
# each event, with its time, name and CPU, and every field's name and value.
use strict;
use warnings;

my $string = qr/"(?:[^"\\]|\\.)*"/;

sub text {
	my ($quoted) = @_;
	my %letters = (n => "\n", t => "\t", r => "\r", a => "\a", b => "\b", e => "\e", f => "\f", v => "\cK");

	$quoted =~ s/\\(?:u00(\w\w)|x(\w\w)|(.))/defined $3 ? $letters{$3} \/\/ $3 : chr hex($1 \/\/ $2)/ge;
	$quoted =~ s/([^!-~])/sprintf('%%%02x', ord $1)/ge;
	return $quoted;
}

# babeltrace2 has six digits of a float, and extends a sign to whole hexadecimal digits.
sub scalar_value {
	my ($value) = @_;

	return lc $1 if $value =~ /^"?(0x[0-9a-fA-F]+)"?$/;
	return text($value) if $value =~ /^"/;
	return $value =~ /^-?\d+$/ && length $value < 7 || $value !~ /[.e]/ ? $value : sprintf('%g', $value);
}

sub from_babeltrace {
	my ($line) = @_;
	my ($time, $name, $rest) = $line =~ /^\[(\d+\.\d+)\] (.*?): ?(\{.*)?$/ or die "not an event: $line";
	my @fields;

	$name =~ s/^\S+ //; # the host
	$time =~ s/^[0.]+|\.//g;
	$rest //= '';
	my $cpu = $rest =~ s/^\{ cpu_id = (\d+),?/{/ ? $1 : 'null';
	while ($rest =~ /\[\d+\] =|(\w+) =|\( (?:($string)[^:]*|<unknown> ): container = (\S+) \)|($string|[-+\w.]+)/g) {
		my ($key, $label, $number, $value) = ($1, $2, $3, $4);

		push @fields, "$key=" if defined $key;
		push @fields, scalar_value($number), text($label // 'null') if defined $number;
		push @fields, scalar_value($value) if defined $value;
	}
	return ($time || 0, $name, $cpu, @fields);
}

sub from_ktape {
	my ($line) = @_;
	my ($time, $cpu, $name, $rest) = $line =~ /^\{"time_ns": (\d+), .*?"cpu": (\w+), .*?"event": "(.*?)", (.*)\}$/
		or die "not an event: $line";
	my @fields;

	$rest =~ s/^"context": //;
	$rest =~ s/(^|\}, )"fields": //;
	while ($rest =~ /\{"value": ("?[-\w]+"?), "label": ($string|null)\}|"(\w+)":|($string|[-+\w.]+)/g) {
		my ($number, $label, $key, $value) = ($1, $2, $3, $4);

		push @fields, "$key=" if defined $key;
		push @fields, scalar_value($number), text($label) if defined $number;
		push @fields, scalar_value($value) if defined $value;
	}
	return ($time, $name, $cpu, @fields);
}

my $flatten = shift eq 'ktape' ? \&from_ktape : \&from_babeltrace;
print join(' ', $flatten->($_)), "\n" while <STDIN>;
