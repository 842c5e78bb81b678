#!/usr/bin/perl
# SPDX-License-Identifier: GPL-2.0-or-later
#
# usage: script_ctf.pl DIR <SCRIPT
# Writes a CTF trace from lines of "FILE SEQUENCE BEGIN END LOST: EVENT, ...", one for each packet.
# FILE is sched_CPU or calls_CPU, with any suffix. An event is "MS switch FROM STATE TO",
# "MS wakeup TID CPU", "MS migrate TID CPU", "MS task TID" or "MS call". Task N is called tN.
use strict;
use warnings;

my $dir = shift;
my %ids = (switch => 0, wakeup => 1, migrate => 2, task => 3, call => 4);

mkdir $dir;
open(my $metadata, '>', "$dir/metadata") or die "$dir: $!\n";
print $metadata <<'END';
typealias integer { size = 64; } := u;
trace { byte_order = le; packet.header := struct { u stream_id, stream_instance_id; }; };
struct packet { u timestamp_begin, timestamp_end, packet_size, packet_seq_num, events_discarded, cpu_id; };
stream { id = 0; packet.context := struct packet; event.header := struct { u id, timestamp; }; };
stream { id = 1; packet.context := struct packet; event.header := struct { u id, timestamp; }; };
event { name = sched_switch; id = 0; stream_id = 0;
	fields := struct { string prev_comm; u prev_tid, prev_state; string next_comm; u next_tid; }; };
event { name = sched_wakeup; id = 1; stream_id = 0; fields := struct { string comm; u tid, target_cpu; }; };
event { name = sched_migrate_task; id = 2; stream_id = 0; fields := struct { string comm; u tid, dest_cpu; }; };
event { name = lttng_statedump_process_state; id = 3; stream_id = 0; fields := struct { string name; u tid; }; };
event { name = sys_getppid; id = 4; stream_id = 0; };
event { name = sys_getppid; id = 4; stream_id = 1; };
END

sub event {
	my ($ms, $name, @numbers) = split(' ', $_[0]);
	my $bytes = pack('Q<2', $ids{$name} // die("no event '$name'\n"), $ms * 1e6);

	$bytes .= pack('Z* Q<*', "t$numbers[0]", splice(@numbers, 0, 2)) while @numbers;
	return $bytes;
}

while (<STDIN>) {
	my ($file, $channel, $cpu, $sequence, $begin, $end, $lost, $events) =
		/^\s*((sched|calls)_(\d+)\S*) (\d+) (\d+) (\d+) (\d+):(.*)/ or die "not a packet: $_";
	my $body = join('', map { event($_) } split(',', $events));

	open(my $stream, '>>:raw', "$dir/$file") or die "$dir: $!\n";
	print $stream pack('Q<8', $channel eq 'calls', $cpu, $begin * 1e6, $end * 1e6, 8 * (64 + length $body), $sequence, $lost, $cpu), $body;
}
