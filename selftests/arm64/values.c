// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The test program records itself, running one region. It is linked at a fixed
 * address, so the parent has the same code and tables, and the cells as they were
 * before the region ran. The child leaves its cells in a file.
 */
#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "arm64/values.h"
#include "arm64/vector_bits.h"
#include "guest/shell.h"

#define SENDER 100
#define RECEIVER 101
#define MAX_TRIES 5
#define MAX_VECTOR 256
#define CELLS_SIZE ((size_t)(__stop_values_cells - __start_values_cells))

/* The registers at the opening hint. values_enter.S knows the layout. */
struct start {
	uint64_t x[32];
	uint64_t system[4]; /* fpcr, fpsr, nzcv and tpidr_el0 */
	uint8_t z[32][MAX_VECTOR];
	uint8_t p[17][MAX_VECTOR / 8]; /* the last is FFR */
	uint8_t za[MAX_VECTOR][MAX_VECTOR];
} values_start;

static const uint8_t *cells_after;

__attribute__((format(printf, 1, 2))) static const char *wrong(const char *format, ...)
{
	static char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return text;
}

static void choose_start(void)
{
	unsigned int seed = 1;

	for (size_t i = 0; i < sizeof(values_start); i++)
		((uint8_t *)&values_start)[i] = rand_r(&seed);
	values_start.x[31] &= ~15UL;
	values_start.system[0] = 0x03800000;
	values_start.system[1] = 0x08000095;
	values_start.system[2] = 0xb0000000;
	/* FFR can only hold a run of ones from the bottom. */
	memset(values_start.p[16], 0, sizeof(values_start.p[16]));
	memcpy(values_start.p[16], "\xff\xff\x07", 3);
}

static void run(const struct region *region)
{
	int fds[2];

	if (socketpair(AF_UNIX, SOCK_DGRAM, 0, fds) || dup2(fds[0], SENDER) < 0 ||
	    dup2(fds[1], RECEIVER) < 0)
		abort();
	choose_start();
	region->run();
}

/* For "--run REGION": does that and exits. */
void values_run_if_asked(int argc, char **argv)
{
	if (argc != 3 || strcmp(argv[1], "--run"))
		return;
	pin_to_cpu(1);
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
	for (const struct region *const *at = __start_values_regions; at < __stop_values_regions;
	     at++) {
		if (strcmp((*at)->name, argv[2]))
			continue;
		run(*at);
		exit(fwrite(__start_values_cells, CELLS_SIZE, 1, fopen("cells", "we")) != 1);
	}
	exit(2);
}

/* Leaves what ktape said in @err. */
const char *values_record(const struct region *region, struct xtrace *trace)
{
	size_t size;

	/* Seldom, another task gets the CPU. Trying again beats excusing the marks it leaves. */
	for (int i = 0; i < MAX_TRIES; i++) {
		if (sh("rm -rf t; ktape record -o t --xtrace core --cpus 1 -- %s --run %s && cat t/*.tasks",
		       program_invocation_name, region->name))
			return wrong("ktape record failed: %s", err);
		if (count_matches(out, "^[0-9]") > 1)
			continue;
		cells_after = (uint8_t *)read_file("cells", &size);
		return size == CELLS_SIZE ? xtrace_load(trace, "t/xtrace.*.1.hint9") : "no cells";
	}
	return wrong("the region never had the CPU to itself: %s", out);
}

static const uint8_t *before(uint64_t address)
{
	return (const uint8_t *)(address << 8 >> 8);
}

static const uint8_t *after(uint64_t address)
{
	return cells_after + (before(address) - __start_values_cells);
}

static struct item to_item(const struct want *want)
{
	struct item item = { .kind = want->kind, .value = want->value, .size = want->size };

	if (is_instruction(&item))
		item.opcode = *(const uint32_t *)want->value;
	else if (want->kind == ITEM_LOAD)
		item.data = before(want->value);
	else if (want->kind == ITEM_STORE)
		item.data = after(want->value);
	else if (want->kind == ITEM_MRS && want->data)
		item.value = get_u64(after((uint64_t)want->data));
	else
		item.data = want->data;
	return item;
}

static bool is_same(const struct item *a, const struct item *b)
{
	return a->kind == b->kind && a->value == b->value && a->opcode == b->opcode &&
	       a->size == b->size &&
	       (!a->data || !b->data ? !a->size : !memcmp(a->data, b->data, a->size));
}

struct description {
	char text[160];
};

static struct description describe(const struct item *item)
{
	struct description to;
	int length = sprintf(to.text, "token %#04x, %#lx, opcode %08x, %u bytes ", item->kind,
			     item->value, item->opcode, item->size);

	for (uint32_t i = 0; i < item->size && i < 32; i++)
		length += sprintf(to.text + length, "%02x", item->data[i]);
	return to;
}

const char *values_check_items(const struct region *region, const struct xtrace *trace)
{
	const size_t count = region->end - region->wants;
	const char *last = "the hint";

	for (size_t i = 0; i < count || i < trace->nr_items; i++) {
		const struct item want = i < count ? to_item(&region->wants[i]) : (struct item){};
		const struct item got = i < trace->nr_items ? trace->items[i] : (struct item){};

		if (!is_same(&want, &got))
			return wrong("item %zu, after '%s': expected %s; got %s", i, last,
				     describe(&want).text, describe(&got).text);
		if (is_instruction(&want))
			last = region->wants[i].data;
	}
	return "";
}

/* Every byte of snapshot 0. Whatever is not set here must be zero. */
const char *values_check_snapshot(const struct region *region, const struct xtrace *trace)
{
	const size_t length = trace->vector_bits / 8, predicate = (length / 8 + 15) / 16 * 16;
	const size_t sve = region->is_sve_live ? prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK : 0;
	const size_t sme = region->svcr ? prctl(PR_SME_GET_VL) & PR_SME_VL_LEN_MASK : 0;
	const size_t z = region->svcr & STREAMING ? sme : sve, za = region->svcr & ZA_ON ? sme : 0;
	uint8_t want[trace->snapshot_size], *at = want + 4 * 8;
	uint64_t ttbr0;

	choose_start();
	memset(want, 0, sizeof(want));
	at = mempcpy(at, values_start.x, sizeof(values_start.x));
	for (int i = 0; i < 32; i++, at += length)
		memcpy(at, values_start.z[i], z ?: 16);
	for (int i = 0; i < 17; i++, at += predicate)
		memcpy(at, values_start.p[i], z / 8);
	for (size_t i = 0; i < length; i++, at += length)
		memcpy(at, values_start.za[i], i < za ? za : 0);
	memcpy(at, values_start.system, sizeof(values_start.system));
	/* Only the kernel knows where the page table is, but there is one. */
	ttbr0 = get_u64(trace->snapshots + (at - want) + 5 * 8);
	if (!ttbr0)
		return "no ttbr0_el1";
	memcpy(at + 5 * 8, &ttbr0, sizeof(ttbr0));
	memcpy(at + 11 * 8, &trace->vector_bits, sizeof(trace->vector_bits));

	for (size_t i = 0; i < sizeof(want); i += 8) {
		if (get_u64(want + i) != get_u64(trace->snapshots + i))
			return wrong("snapshot offset %zu: expected %#lx, got %#lx", i,
				     get_u64(want + i), get_u64(trace->snapshots + i));
	}
	return "";
}

/*
 * The region stores the same when nothing traces it, and the table has all of those
 * stores. This uses up the cells.
 */
const char *values_check_untraced(const struct region *region)
{
	uint8_t *listed = malloc(CELLS_SIZE);
	const char *verdict = "";

	memcpy(listed, __start_values_cells, CELLS_SIZE);
	for (const struct want *want = region->wants; want < region->end; want++) {
		if (want->kind == ITEM_STORE)
			memcpy(listed + (after(want->value) - cells_after), after(want->value),
			       want->size);
	}
	run(region);
	if (memcmp(cells_after, __start_values_cells, CELLS_SIZE))
		verdict = "tracing changed what the region stores";
	else if (memcmp(cells_after, listed, CELLS_SIZE))
		verdict = "the region stores more than its table says";
	free(listed);
	return verdict;
}
