// SPDX-License-Identifier: GPL-2.0-or-later
/* The state dump, and what the metadata says of the machine. */
#include "guest/harness.h"

TEST_F(guest, dump_agrees_with_proc)
{
	const pid_t sleeper = sh_start("exec sleep 1000");

	ASSERT_SH(
		0,
		"until grep -q 'sleep.* S ' /proc/%d/stat; do :; done; ktape record -o t -e sync -- true",
		sleeper);
	ASSERT_CLEAN_CTF("t");
	EXPECT_LINE(
		"lttng_statedump_process_state: .* tid = %d, pid = %d, ppid = %d, vtid = %d, vpid = %d, status = 5, prio = 120, cpu = ., name = \"sleep\"",
		sleeper, sleeper, getpid(), sleeper, sleeper);
	EXPECT_MATCH(out, "process_state: .* tid = 2, pid = 2, ppid = 0, .* name = \"kthreadd\"");
	EXPECT_EQ(2, count_matches(out, "statedump_cpu: .* id = [01], online = 1, node = 0, "));
	EXPECT_EQ(1, count_matches(out, "statedump_end"));

	ASSERT_SH(
		0,
		"babeltrace2 t | grep 'memory_map: .* pid = %d,' | tr -d ',\"' | awk '{ print tolower($16 \"-\" $19), $22, $31, $34 }' | sed 's/0x//g' >ours\n"
		"awk '!/vsyscall/ { print $1, $2, $5, $6 == \"\" ? \"[anon]\" : $6 }' /proc/%d/maps | sed 's/^0*//; s/-00*/-/' | diff - ours",
		sleeper, sleeper);
	ASSERT_SH(
		0,
		"grep virtio /proc/interrupts | head -n 1 | awk '{ printf \"irq = %%d, .* name = .%%s.\", $1, $NF }' >want; babeltrace2 t | grep statedump_interrupt | grep -f want");
	kill(sleeper, SIGKILL);
	sh_wait(sleeper);
}

TEST_F(guest, dump_has_its_own_stream_and_only_the_followed_tasks)
{
	ASSERT_SH(0, "ktape record -o t -F -e sync -- sync; mkdir s; cp t/metadata t/state_* s");
	ASSERT_CLEAN_CTF("s");
	EXPECT_EQ(1, count_matches(out, "process_state"));
	EXPECT_EQ(0, count_matches(out, "sys_sync"));
	ASSERT_SH(0, "ktape record -o u --no-state-dump -e sync -- true; ls u");
	EXPECT_EQ(0, count_matches(out, "state"));
}

TEST_F(guest, every_start_dumps_again)
{
	ASSERT_SH(0,
		  "ktape start s -o t -e sync && ktape stop s && ktape start s && ktape destroy s");
	ASSERT_CLEAN_CTF("t");
	EXPECT_EQ(2, count_matches(out, "statedump_end"));
	EXPECT_EQ(2, count_matches(out, "name = \"kthreadd\""));
}

TEST_F(guest, dump_of_many_maps_is_whole)
{
	ASSERT_SH(0, "workload many-maps 8000 ktape record -o t -e sync -- true");
	EXPECT_MATCH(err, " 0 lost");
	ASSERT_CLEAN_CTF("t");
	EXPECT_LT(8000, count_matches(out, "statedump_memory_map"));
}

TEST_F(guest, environment_describes_the_machine)
{
	ASSERT_SH(
		0,
		"ktape record -o t --clock boot -e sync -- true; babeltrace2 -c sink.text.details t >details");
	ASSERT_SH(
		0,
		"grep \"boot_id: $(cat /proc/sys/kernel/random/boot_id)\" details && grep \"kernel_release: $(uname -r)\" details && cat details");
	EXPECT_MATCH(out, " hostname: ktape-guest$");
	EXPECT_MATCH(out, " hypervisor: qemu$");
	EXPECT_MATCH(out, " word_size: 64$");
	EXPECT_MATCH(out, " byte_order: little$");
	EXPECT_MATCH(out, " clock_source: boot$");
	EXPECT_MATCH(out, " order_in_stream: exact$");
	EXPECT_MATCH(out, " state_rule_0: sched_switch: cpu\\[cpu]/thread = next_tid$");
}

/* Every name in a rule must be a field of its event, or one of the grammar's own words. */
TEST_F(guest, state_rules_name_real_fields)
{
	ASSERT_SH(0, "ktape record -o t -e sched,irq,sync -- true");
	ASSERT_SH(
		0,
		"set -f; sed -n 's/.*state_rule_.* = \"\\(.*\\)\";/\\1/p' t/metadata | while IFS=: read -r event rule; do\n"
		"line=$(grep \"^event . name = .${event%%\\*}\" t/metadata | head -n 1); [ -n \"$line\" ] || echo \"no $event\"\n"
		"for name in $(echo \"$rule\" | grep -oE '(\\[|= )[a-z_]+' | tr -d ' =' | sed 's/^[[]//'); do\n"
		"case $name in cpu | none | event) ;; *) echo \"$line\" | grep -q \" _$name[;[]\" && echo good || echo \"no $name\";; esac; done; done");
	EXPECT_LT(40, count_matches(out, "^good"));
	EXPECT_EQ(0, count_matches(out, "^no "))
	TH_LOG("%s", out);
}

TEST_HARNESS_MAIN
