// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The module does the work of the memory copy and set instructions itself, so this
 * compares their results with the CPU's as well as their items. host/sve_test runs it.
 */
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "arm64/xtrace_reader.h"
#include "guest/harness.h"

#define HAS_MOPS (1UL << 43)
#define PART 4096
#define PAGE 16384 /* a multiple of every guest's */
#define AREA (4 * PAGE)
#define TAG (0x5aUL << 56)
#define FILL 0x1234567890abcdefUL

enum operation {
	FORWARD,
	MOVE,
	SET
};

/* What the second and third page of the area are like. */
enum pages {
	PRESENT,
	UNTOUCHED,
	READ_ONLY,
	NO_ACCESS
};

static const struct job {
	enum operation operation;
	uint64_t to, from;
	uint32_t size;
	enum pages pages;
} jobs[] = {
	{ FORWARD, 100, 1000, 0 },
	{ FORWARD, 100, 1000, 1 },
	{ FORWARD, 101, 1007, 63 },
	{ FORWARD, 100, 103, 500 },
	{ FORWARD, TAG + 100, 1000, 40 },
	{ FORWARD, PAGE - 15, 2 * PAGE - 30, PART },
	{ FORWARD, 5, 2 * PAGE + 3, 5 * PART + 7 },
	{ FORWARD, PAGE - 9, 0, 3 * PART, UNTOUCHED },
	{ FORWARD, 0, PAGE - 9, 3 * PART, UNTOUCHED },
	{ FORWARD, PAGE - 9, 0, 100, READ_ONLY },
	{ FORWARD, PAGE, 0, 100, READ_ONLY },
	{ FORWARD, 0, PAGE - 9, 100, READ_ONLY },
	{ FORWARD, 0, PAGE - 9, 100, NO_ACCESS },
	{ FORWARD, PAGE, PAGE + 64, 0, NO_ACCESS },

	{ MOVE, 100, 1000, 0 },
	{ MOVE, 100, 100, 50 },
	{ MOVE, 100, 101, 500 },
	{ MOVE, 101, 100, 500 },
	{ MOVE, 600, 100, 500 },
	{ MOVE, 599, 100, 500 },
	{ MOVE, 107, TAG + 100, 500 },
	{ MOVE, 3, 10, 3 * PART },
	{ MOVE, 10, 3, 3 * PART },
	/* Long before these end, what is left no longer overlaps. */
	{ MOVE, 3 * PART, 1, 3 * PART + 100 },
	{ MOVE, 1, 3 * PART, 3 * PART + 100 },
	{ MOVE, PAGE + 77, PAGE - 5, 2 * PAGE, UNTOUCHED },
	{ MOVE, 3 * PAGE - 200, 3 * PAGE - 500, 400, READ_ONLY },

	{ SET, 100, 0, 0 },
	{ SET, 101, 0, 31 },
	{ SET, TAG + PAGE - 3, 0, 3 * PART + 5 },
	{ SET, PAGE - 3, 0, PAGE + 6, UNTOUCHED },
	{ SET, PAGE - 3, 0, 100, READ_ONLY },
};

#define NR_JOBS (sizeof(jobs) / sizeof(*jobs))

struct outcome {
	uint64_t to, from, size, nzcv;
	uint64_t nr_signals;
};

static struct world {
	uint8_t areas[NR_JOBS][AREA];
	struct outcome outcomes[NR_JOBS];
} *const world = (void *)0x90000000UL;

static void allow_access(int number, siginfo_t *info, void *context)
{
	const size_t i = (((uint64_t)info->si_addr << 8 >> 8) - (uint64_t)world) / AREA;

	if (i >= NR_JOBS || world->outcomes[i].nr_signals++)
		abort();
	mprotect(world->areas[i], AREA, PROT_READ | PROT_WRITE);
}

static void create_world(void)
{
	uint64_t seed = 1;

	if (mmap(world, sizeof(*world), PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != world)
		abort();
	for (size_t i = 0; i < NR_JOBS; i++) {
		for (size_t at = 0; at < AREA; at += sizeof(seed)) {
			seed = seed * 6364136223846793005 + 1442695040888963407;
			memcpy(world->areas[i] + at, &seed, sizeof(seed));
		}
		if (jobs[i].pages == UNTOUCHED)
			madvise(world->areas[i] + PAGE, 2 * PAGE, MADV_DONTNEED);
	}
}

static void protect_world(void)
{
	const struct sigaction action = { .sa_sigaction = allow_access, .sa_flags = SA_SIGINFO };

	sigaction(SIGSEGV, &action, NULL);
	for (size_t i = 0; i < NR_JOBS; i++) {
		if (jobs[i].pages >= READ_ONLY)
			mprotect(world->areas[i] + PAGE, 2 * PAGE,
				 jobs[i].pages == READ_ONLY ? PROT_READ : PROT_NONE);
	}
}

/* The flags begin as 0110, which no prologue leaves. */
#define THREE_STAGES(name, operands)                                                           \
	({                                                                                     \
		asm volatile(".arch_extension mops\n"                                          \
			     "	cmp	xzr, xzr\n"                                                 \
			     ".irp stage, p, m, e\n"                                           \
			     "	" name "\\stage " operands "\n"                                \
			     ".endr\n"                                                         \
			     "	mrs	%3, nzcv"                                                   \
			     : "+&r"(outcome->to), "+&r"(outcome->from), "+&r"(outcome->size), \
			       "=r"(outcome->nzcv)                                             \
			     :                                                                 \
			     : "cc", "memory");                                                \
	})

static void run_job(const struct job *job, uint64_t area, struct outcome *outcome)
{
	outcome->to = area + job->to;
	outcome->from = job->operation == SET ? FILL : area + job->from;
	outcome->size = job->size;
	if (job->operation == FORWARD)
		THREE_STAGES("cpyf", "[%0]!, [%1]!, %2!");
	else if (job->operation == MOVE)
		THREE_STAGES("cpy", "[%0]!, [%1]!, %2!");
	else
		THREE_STAGES("set", "[%0]!, %2!, %1");
}

static void run_jobs(void)
{
	create_world();
	protect_world();
	asm volatile("hint #9" ::: "memory");
	for (size_t i = 0; i < NR_JOBS; i++)
		run_job(&jobs[i], (uint64_t)world->areas[i], &world->outcomes[i]);
	asm volatile("hint #9" ::: "memory");
	mprotect(world, sizeof(*world), PROT_READ | PROT_WRITE);
}

enum stage {
	PROLOGUE,
	MAIN,
	EPILOGUE,
	OTHER
};

static enum stage stage_of(const struct item *item)
{
	const unsigned int op1 = item->opcode >> 22 & 3;

	if (!is_instruction(item) || (item->opcode & 0xfb200c00) != 0x19000400)
		return OTHER;
	return op1 == 3 ? item->opcode >> 14 & 3 : op1;
}

static void *memory_of(const struct item *item)
{
	return (void *)(item->value << 8 >> 8);
}

/* Does in the world what the items of one prologue say, and counts the bytes in @moved. */
static const char *replay(const struct item *item, size_t i, uint64_t *moved)
{
	const uint64_t area = (uint64_t)world->areas[i], most = *moved + PART;
	const struct job *job = &jobs[i];

	for (; item->kind == ITEM_LOAD || item->kind == ITEM_STORE; item++) {
		const struct item *load = job->operation == SET ? NULL : item++;
		const uint64_t offset = item->value - area - job->to;

		if (item->kind != ITEM_STORE || item->size > 16 || offset >= job->size)
			return "no STORE of up to 16 bytes to the destination";
		if (load && (load->kind != ITEM_LOAD || load->size != item->size ||
			     load->value != area + job->from + offset))
			return "a STORE without its LOAD";
		if (load && memcmp(memory_of(load), load->data, load->size))
			return "a LOAD of what memory does not hold";
		memcpy(memory_of(item), item->data, item->size);
		*moved += item->size;
	}
	return *moved > most ? "more than 4 KiB in one part" : "";
}

static void expect_items(struct __test_metadata *_metadata, const struct xtrace *trace)
{
	uint64_t moved = 0;
	size_t i = 0;

	for (const struct item *item = trace->items; item < trace->items + trace->nr_items;
	     item++) {
		if (stage_of(item) == PROLOGUE) {
			ASSERT_GT(NR_JOBS, i);
			ASSERT_STREQ("", replay(item + 1, i, &moved)) TH_LOG("job %zu", i);
		} else if (stage_of(item) != OTHER) {
			EXPECT_EQ(0, item[1].kind == ITEM_LOAD || item[1].kind == ITEM_STORE);
			EXPECT_EQ(jobs[i].size, moved) TH_LOG("job %zu", i);
		}
		if (stage_of(item) == EPILOGUE) {
			moved = 0;
			i++;
		}
	}
	EXPECT_EQ(NR_JOBS, i);
}

TEST_F(guest, copies_and_sets_give_the_untraced_results_and_every_item)
{
	const struct world *traced;
	struct xtrace trace;
	size_t size;

	if (!(getauxval(AT_HWCAP2) & HAS_MOPS))
		SKIP(return, "the CPU or the kernel has no memory copy and set instructions");
	ASSERT_SH(0, "taskset 2 ktape record -o t --xtrace core --cpus 1 -- %s --run",
		  program_invocation_name);
	EXPECT_EQ(0, count_matches(err, "items are missing")) TH_LOG("%s", err);
	ASSERT_SH(0, "ktape verify t");
	traced = (void *)read_file("world", &size);
	ASSERT_EQ(sizeof(*world), size);

	run_jobs();
	for (size_t i = 0; i < NR_JOBS; i++) {
		EXPECT_EQ(0, memcmp(world->areas[i], traced->areas[i], AREA)) TH_LOG("job %zu", i);
		EXPECT_EQ(0,
			  memcmp(&world->outcomes[i], &traced->outcomes[i], sizeof(struct outcome)))
		TH_LOG("job %zu", i);
	}

	ASSERT_STREQ("", xtrace_load(&trace, "t/xtrace.*.1.hint9"));
	create_world();
	expect_items(_metadata, &trace);
	EXPECT_EQ(0, memcmp(world->areas, traced->areas, sizeof(world->areas)));
}

int main(int argc, char **argv)
{
	if (argc != 2 || strcmp(argv[1], "--run"))
		return test_harness_run(argc, argv);
	run_jobs();
	return fwrite(world, sizeof(*world), 1, fopen("world", "we")) != 1;
}
