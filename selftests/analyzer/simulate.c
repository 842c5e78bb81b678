// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * usage: simulate DIR EVENTS [CPUS [lossy]]
 * Writes a trace in ktape's layout, of a busy machine whose every event is known, and prints what
 * the analyzer should find. A third of the way in, a task on CPU 0 is kept waiting.
 */
#include <endian.h>
#include <err.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ktape/ctf.h>

#define PACKET_SIZE (256 << 10)
#define TASKS_PER_CPU 5
#define STALL_NS 20000000
#define LOST_EVENTS 1234
#define CALL_NS 1000 /* of read(), which takes that times 1 to 100 */

enum event_id {
	SWITCH,
	WAKING,
	WAKEUP,
	READ,
	READ_EXIT,
	GETPPID,
	GETPPID_EXIT,
	IRQ,
	IRQ_EXIT,
	SOFTIRQ,
	SOFTIRQ_EXIT,
	PARSE,
	PARSE_EXIT,
	LOAD,
	LOAD_EXIT,
	TASK,
};

#define TASK_FIELDS(prefix) "text8 _" prefix "comm[16]; s32 _" prefix "tid; s32 _" prefix "prio; "

static const uint8_t zeros[16];

static const char *const declarations[][2] = {
	[SWITCH] = { "sched_switch",
		     TASK_FIELDS("prev_") "s32 _prev_state; " TASK_FIELDS("next_") },
	[WAKING] = { "sched_waking", TASK_FIELDS("") "s32 _target_cpu;" },
	[WAKEUP] = { "sched_wakeup", TASK_FIELDS("") "s32 _target_cpu;" },
	[READ] = { "sys_read", "s32 _fd; x64 _buf; u64 _count;" },
	[READ_EXIT] = { "exit_syscall_read", "s32 _ret;" },
	[GETPPID] = { "sys_getppid", "" },
	[GETPPID_EXIT] = { "exit_syscall_getppid", "s32 _ret;" },
	[IRQ] = { "irq_handler_entry", "s32 _irq; string _name;" },
	[IRQ_EXIT] = { "irq_handler_exit", "s32 _irq; s32 _ret;" },
	[SOFTIRQ] = { "softirq_entry", "u32 _vec;" },
	[SOFTIRQ_EXIT] = { "softirq_exit", "u32 _vec;" },
	[PARSE] = { "function:parse_entry", "" },
	[PARSE_EXIT] = { "function:parse_return", "" },
	[LOAD] = { "function:load_entry", "" },
	[LOAD_EXIT] = { "function:load_return", "" },
	[TASK] = { "lttng_statedump_process_state", "s32 _tid; s32 _pid; string _name;" },
};

static const char preamble[] =
	"/* CTF 1.8 */\n"
	"typealias integer { size = 8; align = 8; } := u8;\n"
	"typealias integer { size = 16; align = 8; } := u16;\n"
	"typealias integer { size = 32; align = 8; } := u32;\n"
	"typealias integer { size = 64; align = 8; } := u64;\n"
	"typealias integer { size = 32; align = 8; signed = true; } := s32;\n"
	"typealias integer { size = 64; align = 8; base = 16; } := x64;\n"
	"typealias integer { size = 8; align = 8; encoding = UTF8; } := text8;\n"
	"trace { major = 1; minor = 8; byte_order = le;\n"
	"  packet.header := struct { u32 magic; u8 uuid[16]; u32 stream_id; u64 stream_instance_id; }; };\n"
	"env { tracer_name = \"ktape\"; clock_monotonic_offset_ns = 5000000000; };\n"
	"clock { name = c; freq = 2000000000; offset_s = 1700000000; absolute = true; };\n"
	"typealias integer { size = 64; align = 8; map = clock.c.value; } := time64;\n"
	"stream { id = 0; packet.context := struct { time64 timestamp_begin; time64 timestamp_end;\n"
	"  u64 content_size; u64 packet_size; u64 packet_seq_num; u64 events_discarded; u32 cpu_id; };\n"
	"  event.header := struct {\n"
	"    enum : integer { size = 12; align = 1; } { compact = 0 ... 4094, extended } id;\n"
	"    variant <id> {\n"
	"      struct { integer { size = 20; align = 1; map = clock.c.value; } timestamp; } compact;\n"
	"      struct { u16 id; time64 timestamp; } extended; } v; } align(8); };\n";

static const char names[TASKS_PER_CPU + 1][16] = { "swapper", "hog",	   "victim",
						   "server",  "</script>", "<!--\"\n\xc3\xa9\xff" };

enum {
	IDLE,
	HOG,
	VICTIM,
	SERVER,
};

static struct {
	FILE *file;
	FILE *index;
	uint32_t number;
	struct ktape_packet_desc packet;
	uint64_t offset;
	uint64_t tick;
	uint64_t last_tick;
	unsigned int task;
	uint8_t data[PACKET_SIZE];
} cpu;

static uint64_t nr_events, nr_reads, seed = 1;

static uint32_t below(uint32_t bound)
{
	seed = seed * 6364136223846793005 + 1442695040888963407;
	return (seed >> 33) % bound;
}

static void pass(uint64_t ns)
{
	cpu.tick += 2 * ns;
}

static void put(const void *data, size_t size)
{
	memcpy(cpu.data + cpu.packet.used, data, size);
	cpu.packet.used += size;
}

static void put32(uint32_t value)
{
	put(&value, sizeof(value));
}

static void end_packet(void)
{
	struct ktape_packet_desc *packet = &cpu.packet;
	const struct ktape_ctf_index_entry entry = { htobe64(cpu.offset),
						     htobe64(8 * packet->used),
						     htobe64(8 * packet->used),
						     htobe64(packet->time_begin),
						     htobe64(cpu.tick),
						     htobe64(packet->total_lost),
						     0,
						     htobe64(cpu.number),
						     htobe64(packet->seq) };

	packet->time_end = cpu.tick;
	ktape_ctf_put_packet((void *)cpu.data, packet, zeros, 0, cpu.number);
	fwrite(cpu.data, packet->used, 1, cpu.file);
	fwrite(&entry, sizeof(entry), 1, cpu.index);
	cpu.offset += packet->used;
	packet->seq++;
	packet->used = sizeof(struct ktape_ctf_packet);
	packet->time_begin = cpu.tick;
	cpu.last_tick = cpu.tick;
}

static void begin_event(enum event_id id, uint64_t after_ns)
{
	pass(after_ns);
	if (cpu.packet.used > PACKET_SIZE - 100)
		end_packet();
	if (cpu.tick - cpu.last_tick < 1 << KTAPE_CTF_TIME_BITS)
		put32(id | cpu.tick << KTAPE_CTF_ID_BITS);
	else
		put(&(struct ktape_ctf_extended){ KTAPE_CTF_ID_EXTENDED, id, cpu.tick },
		    sizeof(struct ktape_ctf_extended));
	cpu.last_tick = cpu.tick;
	nr_events++;
}

static void emit(enum event_id id, uint64_t after_ns, uint32_t value)
{
	begin_event(id, after_ns);
	put32(value);
}

static uint32_t tid_of(unsigned int task)
{
	return task ? 100 * (cpu.number + 1) + task : 0;
}

static void put_task(unsigned int task)
{
	put(names[task], sizeof(*names));
	put32(tid_of(task));
	put32(120);
}

static void wake(unsigned int task)
{
	for (enum event_id id = WAKING; id <= WAKEUP; id++) {
		begin_event(id, 500);
		put_task(task);
		put32(cpu.number);
	}
}

static void switch_to(unsigned int task, uint64_t after_ns)
{
	begin_event(SWITCH, after_ns);
	put_task(cpu.task);
	put32(!!cpu.task);
	put_task(task);
	cpu.task = task;
}

static void interrupt(unsigned int woken)
{
	emit(IRQ, 2000 + below(30000), 27);
	put("virtio0", sizeof("virtio0"));
	wake(woken);
	emit(IRQ_EXIT, 1000, 27);
	put32(1);
	emit(SOFTIRQ, 300, 3);
	emit(SOFTIRQ_EXIT, 2000, 3);
}

static void work(void)
{
	begin_event(PARSE, 200);
	for (int i = 1 + below(4); i--;) {
		begin_event(LOAD, below(3000));
		emit(READ, 100, 3);
		put((uint64_t[]){ 0xffffd2c41000 + 64 * below(1000), 4096 }, 2 * sizeof(uint64_t));
		emit(READ_EXIT, CALL_NS * (1 + nr_reads++ % 100), below(4097));
		begin_event(LOAD_EXIT, below(9000));
	}
	begin_event(PARSE_EXIT, below(20000));
	for (int i = below(8); i--;) {
		begin_event(GETPPID, below(2000));
		emit(GETPPID_EXIT, 150, 1);
	}
}

static void stall(void)
{
	interrupt(SERVER);
	switch_to(SERVER, 1000);
	wake(HOG);
	wake(VICTIM);
	printf("stall_ns=%" PRIu64 "\n", cpu.tick / 2);
	switch_to(HOG, 2000);
	switch_to(VICTIM, STALL_NS - 2000);
	switch_to(IDLE, 5000);
}

static void lose(void)
{
	end_packet();
	interrupt(SERVER);
	switch_to(SERVER, 1000);
	emit(READ, 100, 3);
	put(zeros, sizeof(zeros));
	pass(STALL_NS * 2);
	cpu.packet.total_lost += LOST_EVENTS;
	end_packet();
	emit(READ_EXIT, 100, 0);
	switch_to(IDLE, 1000);
}

static FILE *create(const char *format)
{
	char name[64];
	FILE *file;

	snprintf(name, sizeof(name), format, cpu.number);
	file = fopen(name, "w");
	if (!file)
		err(1, "%s", name);
	return file;
}

static void simulate(uint32_t number, uint64_t count, bool is_lossy)
{
	const struct ktape_ctf_index_header header = {
		htobe32(KTAPE_CTF_INDEX_MAGIC), htobe32(1), htobe32(1),
		htobe32(sizeof(struct ktape_ctf_index_entry))
	};
	const uint64_t first = nr_events;
	bool is_due = !number || is_lossy;

	memset(&cpu, 0, sizeof(cpu));
	cpu.number = number;
	cpu.file = create("events_%u");
	cpu.index = create("index/events_%u.idx");
	cpu.packet.used = sizeof(struct ktape_ctf_packet);
	fwrite(&header, sizeof(header), 1, cpu.index);
	/* Only the first switch says whose this is. */
	cpu.task = SERVER;
	begin_event(GETPPID, number);
	emit(GETPPID_EXIT, 150, 1);
	for (unsigned int task = HOG; task <= TASKS_PER_CPU; task++) {
		emit(TASK, 10, tid_of(task));
		put32(tid_of(task < SERVER ? task : SERVER));
		put(names[task], strlen(names[task]) + 1);
	}
	emit(TASK, 10, 2);
	put32(2);
	put("kthreadd", sizeof("kthreadd"));
	switch_to(IDLE, 1000);
	while (nr_events - first < count) {
		const unsigned int task = VICTIM + below(TASKS_PER_CPU - 1);

		if (is_due && nr_events - first > count / (number ? 2 : 3)) {
			(number ? lose : stall)();
			is_due = false;
		}
		interrupt(task);
		switch_to(task, 1000 + below(4000));
		work();
		switch_to(IDLE, below(10000));
	}
	end_packet();
	if (fclose(cpu.file) | fclose(cpu.index))
		err(1, "cannot write the trace");
}

int main(int argc, char **argv)
{
	const uint32_t nr_cpus = argc > 3 ? strtoul(argv[3], NULL, 10) : 2;
	FILE *metadata;

	if (argc < 3 || !nr_cpus)
		errx(2, "usage: simulate DIR EVENTS [CPUS [lossy]]");
	if (mkdir(argv[1], ACCESSPERMS) || chdir(argv[1]) || mkdir("index", ACCESSPERMS))
		err(1, "%s", argv[1]);
	metadata = create("metadata");
	fputs(preamble, metadata);
	for (enum event_id id = 0; id <= TASK; id++)
		fprintf(metadata,
			"event { name = \"%s\"; id = %d; stream_id = 0; fields := struct { %s }; };\n",
			declarations[id][0], id, declarations[id][1]);
	for (uint32_t number = 0; number < nr_cpus; number++)
		simulate(number, strtoull(argv[2], NULL, 10) / nr_cpus, argc > 4 && number == 1);
	printf("events=%" PRIu64 "\nreads=%" PRIu64 "\n", nr_events, nr_reads);
	return !!fclose(metadata);
}
