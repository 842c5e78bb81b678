#!/usr/bin/perl
# SPDX-License-Identifier: GPL-2.0-or-later
#
# usage: ovni_check.pl TRACE
# Replays an ovni trace by ovniemu's rules for the models "ovni" and "kernel", and dies at the
# first that is broken. Unlike ovniemu, it refuses a tie between two threads on a CPU whichever
# way it might fall. Prints "NS TID STATE CPU MCV [TYPE VALUE LABEL | PAYLOAD]" for each event.
use strict;
use warnings;
use File::Find;
use JSON::PP;

my (@events, %marks, %looms, %ranks, %threads);

sub slurp {
	my ($path) = @_;

	open(my $file, '<:raw', $path) or die "$path: $!\n";
	local $/;
	return <$file>;
}

sub agree {
	my ($slot, $value, $what) = @_;

	die "two values for $what\n" if defined $$slot && $$slot ne $value;
	$$slot = $value;
}

sub load_metadata {
	my ($dir) = @_;
	my $text = slurp("$dir/stream.json");
	my $json = decode_json($text);
	my $ovni = $json->{ovni};

	die "$dir: not version 3\n" unless $json->{version} == 3;
	die "$dir: not finished\n" unless $text =~ /"finished": 1\b/;
	die "$dir: no $_\n" for grep { !$ovni->{$_} } qw(pid tid app_id loom loom_cpus);
	die "$dir: no lib.$_\n" for grep { !defined $ovni->{lib}{$_} } qw(version commit);
	die "$dir: bad part or models\n" unless $ovni->{part} eq 'thread' &&
		$ovni->{require}{ovni} eq '1.1.0' && $ovni->{require}{kernel} eq '1.0.0';
	my $name = "loom.$ovni->{loom}/proc.$ovni->{pid}/thread.$ovni->{tid}";
	die "$dir: should be $name, and only once\n" if $dir !~ m{/\Q$name\E$} || $threads{$name}++;

	my $index = 0;
	$_->{index} == $index++ or die "$dir: a hole among the CPUs\n" for @{ $ovni->{loom_cpus} };
	agree(\$looms{ $ovni->{loom} }, $index, 'the number of CPUs');
	agree(\$ranks{ $ovni->{loom} }, defined $ovni->{rank}, 'whether a loom has ranks');
	die "$dir: bad rank\n" if defined $ovni->{rank} && $ovni->{rank} >= $ovni->{nranks};
	while (my ($type, $mark) = each %{ $ovni->{mark} }) {
		die "$dir: bad mark type\n" unless $type =~ /^\d\d?$/ && $mark->{chan_type} =~ /^(stack|single)$/;
		agree(\$marks{$type}{$_}, $mark->{$_}, "mark $type") for qw(title chan_type);
		agree(\$marks{$type}{labels}{$_}, $mark->{labels}{$_}, "label $_") for keys %{ $mark->{labels} };
	}
	return { dir => $dir, tid => $ovni->{tid}, loom => $ovni->{loom}, state => 'new', cpu => -1,
		 models => scalar keys %{ $ovni->{require} } };
}

sub load_events {
	my ($thread) = @_;
	my $data = slurp("$thread->{dir}/stream.obs");
	my ($at, $last) = (8, 0);

	die "$thread->{dir}: bad header, or no events\n" unless $data =~ /^ovni\x01\0\0\0./s;
	while ($at < length $data) {
		my ($flags, $mcv, $clock, $extra) = unpack("\@$at C a3 Q< L<", $data);
		my ($head, $size) = $flags == 0x13 ? (16, $extra) : (12, $flags ? $flags + 1 : 0);

		die "$thread->{dir}: bad event at $at\n" if ($flags > 15 && $flags != 0x13) ||
			$at + $head + ($size // 0) > length $data || $clock < $last;
		$thread->{first} //= $clock;
		push @events, [ $clock, scalar @events, $thread, $mcv, substr($data, $at + $head, $size) ];
		($at, $last) = ($at + $head + $size, $clock);
	}
}

# What each event may follow, and what follows it.
my %states = (
	OHx => [ 'new|dead', 'running' ], OHe => [ 'running', 'dead' ], OHp => [ 'running', 'paused' ],
	OHr => [ 'paused|warming', 'running' ], OHw => [ 'paused', 'warming' ], OAs => ['running|warming'],
);
my %sizes = (OHx => 16, OAs => 4, OHC => 12, 'OM[' => 12, 'OM]' => 12, 'OM=' => 12);
my (%owners, %left);

sub leave_cpu {
	my ($thread, $clock) = @_;
	my $cpu = "$thread->{loom} $thread->{cpu}";

	delete $owners{$cpu};
	$left{$cpu} = [ $clock, $thread ];
}

sub take_cpu {
	my ($thread, $clock) = @_;
	my $cpu = "$thread->{loom} $thread->{cpu}";

	return if $thread->{cpu} == -1;
	die "no CPU $cpu\n" if $thread->{cpu} < 0 || $thread->{cpu} >= $looms{ $thread->{loom} };
	die "two threads run on $cpu\n" if $owners{$cpu}++ ||
		($left{$cpu} && $left{$cpu}[0] == $clock && $left{$cpu}[1] != $thread);
}

sub mark {
	my ($thread, $mcv, $payload) = @_;
	my ($value, $type) = unpack('q< l<', $payload);
	my $stack = $thread->{stacks}{$type} //= [];

	die "mark $type is 0, or not of that kind\n" unless $value &&
		($marks{$type}{chan_type} // '') eq ($mcv eq 'OM=' ? 'single' : 'stack');
	die "the stack is too deep\n" if $mcv eq 'OM[' && push(@$stack, $value) > 512;
	die "$value is not on top\n" if $mcv eq 'OM]' && (pop(@$stack) // 0) != $value;
	return "$type $value " . ($marks{$type}{labels}{$value} // '');
}

sub play {
	my ($clock, $thread, $mcv, $payload) = @_;

	die "bad payload\n" if $sizes{$mcv} && length $payload != $sizes{$mcv};
	if ($mcv =~ /^KC([IO])$/) {
		die "switched that way already\n" if !$thread->{is_out} == ($1 eq 'I');
		$thread->{is_out} = $1 eq 'O';
		return '';
	}
	die "out of CPU\n" if $thread->{is_out};
	return mark($thread, $mcv, $payload) if $mcv =~ /^OM[][=]$/;
	return unpack('H*', $payload) if $mcv =~ /^(OU[][]|OB\.|OHC)$/ || ($mcv !~ /^[OK]/ && $thread->{models} > 2);
	die "unknown, or not allowed while $thread->{state}\n" unless $states{$mcv} &&
		$thread->{state} =~ /^($states{$mcv}[0])$/;
	leave_cpu($thread, $clock) if $thread->{state} eq 'running';
	$thread->{cpu} = unpack('l<', $payload) if $sizes{$mcv};
	$thread->{state} = $states{$mcv}[1] // $thread->{state};
	take_cpu($thread, $clock) if $thread->{state} eq 'running';
	return '';
}

my @dirs;
find(sub { push @dirs, $File::Find::dir if $_ eq 'stream.json' }, $ARGV[0]);
die "no streams\n" unless @dirs;
my @threads = map { load_metadata($_) } sort @dirs;
load_events($_) for @threads;
abs($_->{first} - $threads[0]{first}) <= 3600e9 or die "$_->{dir} starts too late\n" for @threads;

binmode(STDOUT, ':utf8');
@events = sort { $a->[0] <=> $b->[0] || $a->[1] <=> $b->[1] } @events;
for my $event (@events) {
	my ($clock, undef, $thread, $mcv, $payload) = @$event;
	my $more = eval { play($clock, $thread, $mcv, $payload) } // die "$thread->{dir}: $mcv at $clock: $@";

	print $clock - $events[0][0], " $thread->{tid} $thread->{state} $thread->{cpu} $mcv $more\n";
}
$_->{state} eq 'dead' or die "$_->{dir}: the thread does not end\n" for @threads;
