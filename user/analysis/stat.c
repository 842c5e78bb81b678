// SPDX-License-Identifier: GPL-2.0-or-later
/* The pass over the streams only counts each site. Everything else is added up from those. */
#include <stdlib.h>

#include "analysis/disassembler.h"
#include "analysis/op.h"
#include "analysis/stat.h"
#include "analysis/symbols.h"
#include "base/alloc.h"
#include "base/table.h"
#include "read/xtrace_reader.h"

#define USUAL_ZERO_SIZE 64
#define NR_RECENT_PAGES 64
#define KERNEL_SPACE UINT32_MAX

/* An opcode at an address of a process. */
struct site {
	struct table_key key;
	uint64_t count;
	uint64_t nr_taken; /* times that the next instruction was not the one after it */
	uint64_t nr_bare; /* times that it had no item but TIME */
};

struct page {
	struct table_key key;
	uint64_t lines[USE_DATA];
};

struct process {
	struct table_key pid;
	char *name;
	uint64_t count;
};

/* The sites of one opcode, or of one function. */
struct sum {
	struct table_key key;
	uint64_t count;
	uint64_t nr_bare;
};

struct counter {
	struct statistics *statistics;
	struct table sites;
	struct table pages;
	struct table processes;
	size_t recent_pages[NR_RECENT_PAGES];
};

/* All processes share the upper half. */
static bool is_kernels(uint64_t address)
{
	return (int64_t)address < 0;
}

static void touch(struct counter *counter, uint32_t pid, enum stat_use use, uint64_t address,
		  uint32_t size)
{
	if (is_kernels(address))
		pid = KERNEL_SPACE;
	for (uint32_t done = 0; done < size;
	     done += STAT_LINE_SIZE - (address + done) % STAT_LINE_SIZE) {
		const uint64_t number = (address + done) / STAT_PAGE_SIZE;
		struct page *page =
			table_get_near(&counter->pages, number, pid,
				       &counter->recent_pages[number % NR_RECENT_PAGES]);

		page->lines[use] |= 1ULL << (address + done) % STAT_PAGE_SIZE / STAT_LINE_SIZE;
	}
}

static void count_items(struct counter *counter, const struct xtrace_reader *reader)
{
	struct statistics *statistics = counter->statistics;
	const uint32_t pid = reader->task.pid;

	for_each_xtrace_item(item, &reader->record) {
		if (xtrace_is_load(item)) {
			statistics->nr_loads++;
			statistics->nr_el1_loads += reader->record.is_el1;
			statistics->bytes_loaded += xtrace_access_size(item);
			touch(counter, pid, USE_READ, xtrace_address(item),
			      xtrace_access_size(item));
		} else if (xtrace_is_store(item)) {
			statistics->nr_stores++;
			statistics->nr_el1_stores += reader->record.is_el1;
			statistics->bytes_stored += xtrace_access_size(item);
			touch(counter, pid, USE_WRITTEN, xtrace_address(item),
			      xtrace_access_size(item));
		} else if (*item == KTAPE_XTRACE_DC) {
			const uint64_t size = reader->zero_size ?: USUAL_ZERO_SIZE;

			statistics->bytes_stored += size;
			touch(counter, pid, USE_WRITTEN, xtrace_address(item) & -size, size);
		}
	}
}

/* A process has the name that its main thread had last, which is that after its exec. */
static void name_process(struct counter *counter, const struct xtrace_task_line *task)
{
	struct process *process = table_get(&counter->processes, task->pid, 0);

	if (process->name && task->tid != task->pid)
		return;
	free(process->name);
	process->name = xtrace_task_name(task);
}

static bool is_wanted(const struct xtrace_reader *reader, const struct stat_options *options)
{
	return xtrace_is_executed(&reader->record) &&
	       (!options->pid || reader->task.pid == options->pid) &&
	       options->levels != (reader->record.is_el1 ? STAT_USER : STAT_KERNEL);
}

static void count_stream(struct counter *counter, const struct xtrace_stream *stream,
			 const struct stat_options *options)
{
	const struct xtrace_record *record;
	struct xtrace_reader reader;
	struct site *site = NULL;
	size_t index = 0;

	xtrace_reader_open(&reader, stream);
	for (record = &reader.record; xtrace_read(&reader);) {
		if (record->is_new_task)
			name_process(counter, &reader.task);
		if (!is_wanted(&reader, options)) {
			site = NULL;
			continue;
		}
		if (site)
			site->nr_taken += record->pc != site->key.a + OP_SIZE;
		/* Sites were added in the order in which they first ran. */
		index++;
		site = table_get_near(&counter->sites, record->pc,
				      (uint64_t)reader.task.pid << 32 | record->opcode, &index);
		site->count++;
		counter->statistics->nr_el1_instructions += record->is_el1;
		if (record->end - record->items >
		    (record->time == XTRACE_NO_TIME ? 0 : (long)XTRACE_ITEM_HEAD))
			count_items(counter, &reader);
		else
			site->nr_bare += !record->is_cut;
	}
	xtrace_reader_close(&reader);
	counter->statistics->nr_streams++;
}

static void add_row(struct tally *tally, const char *name, const char *detail, uint64_t count)
{
	if (!count)
		return;
	tally->rows = grow(tally->rows, tally->nr_rows, sizeof(*tally->rows));
	tally->rows[tally->nr_rows++] =
		(struct tally_row){ or_exit(strdup(name)), or_exit(strdup(detail)), count };
}

static int compare_names(const void *a, const void *b)
{
	const struct tally_row *first = a, *second = b;

	return strcmp(first->name, second->name) ?: strcmp(first->detail, second->detail);
}

static int compare_counts(const void *a, const void *b)
{
	const struct tally_row *first = a, *second = b;

	return (first->count < second->count) - (first->count > second->count) ?:
										 compare_names(a, b);
}

/* Adds up the rows of one name, and sorts them. */
static void finish_tally(struct tally *tally)
{
	struct tally_row *rows = tally->rows, *last = rows;

	if (!rows)
		return;
	qsort(rows, tally->nr_rows, sizeof(*rows), compare_names);
	for (struct tally_row *row = rows + 1; row < rows + tally->nr_rows; row++) {
		if (compare_names(row, last)) {
			*++last = *row;
			continue;
		}
		last->count += row->count;
		free(row->name);
		free(row->detail);
	}
	tally->nr_rows = last + 1 - rows;
	qsort(rows, tally->nr_rows, sizeof(*rows), compare_counts);
}

static void add_opcode(struct statistics *statistics, const struct sum *sum)
{
	const struct op *op = op_lookup(sum->key.a);
	const uint64_t nr_bare = op->access || op->flow == FLOW_UNKNOWN ? sum->nr_bare : 0;
	struct disassembly text;
	char name[sizeof(text.mnemonic) + sizeof(text.operands)];

	disassemble(op->opcode, &text);
	add_row(&statistics->classes, op_class_name(op->class), "", sum->count);
	snprintf(name, sizeof(name), "(%s)", op_class_name(op->class));
	add_row(&statistics->mnemonics, text.is_known ? text.mnemonic : name, "", sum->count);
	snprintf(name, sizeof(name), "%s %s", text.mnemonic, text.operands);
	add_row(&statistics->without_items, text.is_known ? text.mnemonic : name, "", nr_bare);
	statistics->nr_without_items += nr_bare;
	statistics->nr_instructions += sum->count;
	if (op->flow == FLOW_CONDITIONAL)
		statistics->nr_conditional += sum->count;
	else if (op->flow == FLOW_CALL || op->flow == FLOW_INDIRECT_CALL)
		statistics->nr_calls += sum->count;
	else if (op->flow == FLOW_SVC)
		statistics->nr_syscalls += sum->count;
}

static void add_sites(struct counter *counter, struct symbols *symbols)
{
	struct table opcodes = TABLE_OF(struct sum), functions = TABLE_OF(struct sum);
	struct statistics *statistics = counter->statistics;
	struct sum *sum;

	for (size_t i = 0; i < counter->sites.count; i++) {
		const struct site *site = table_at(&counter->sites, i);
		const uint32_t pid = site->key.b >> 32, opcode = site->key.b;
		const struct place place = symbols_find(symbols, pid, site->key.a, opcode);
		struct process *process = table_get(&counter->processes, pid, 0);

		process->count += site->count;
		sum = table_get(&opcodes, opcode, 0);
		sum->count += site->count;
		sum->nr_bare += site->nr_bare;
		sum = table_get(&functions,
				(uintptr_t)(place.function		    ?:
						    is_kernels(site->key.a) ? "[kernel]" :
									      "[unknown]"),
				(uintptr_t)(place.path ?: ""));
		sum->count += site->count;
		if (op_lookup(opcode)->flow == FLOW_CONDITIONAL)
			statistics->nr_taken += site->nr_taken;
		touch(counter, pid, USE_CODE, site->key.a, OP_SIZE);
	}
	for (size_t i = 0; i < opcodes.count; i++)
		add_opcode(statistics, table_at(&opcodes, i));
	for (size_t i = 0; i < functions.count; i++) {
		sum = table_at(&functions, i);
		add_row(&statistics->functions, (const char *)(uintptr_t)sum->key.a,
			(const char *)(uintptr_t)sum->key.b, sum->count);
	}
	table_clear(&opcodes);
	table_clear(&functions);
}

static void add_pages(const struct counter *counter)
{
	for (size_t i = 0; i < counter->pages.count; i++) {
		const struct page *page = table_at(&counter->pages, i);

		for (enum stat_use use = 0; use < NR_USES; use++) {
			const uint64_t lines =
				use == USE_DATA ? page->lines[USE_READ] | page->lines[USE_WRITTEN] :
						  page->lines[use];

			counter->statistics->footprints[use].nr_lines +=
				__builtin_popcountll(lines);
			counter->statistics->footprints[use].nr_pages += !!lines;
		}
	}
}

static void add_processes(const struct counter *counter)
{
	for (size_t i = 0; i < counter->processes.count; i++) {
		struct process *process = table_at(&counter->processes, i);
		char pid[16];

		snprintf(pid, sizeof(pid), "%u", (uint32_t)process->pid.a);
		add_row(&counter->statistics->processes, pid, process->name ?: "[unknown]",
			process->count);
		free(process->name);
	}
}

void xtrace_stat(struct xtrace_trace *trace, const struct stat_options *options,
		 struct statistics *statistics)
{
	struct counter counter = { .statistics = statistics,
				   .sites = TABLE_OF(struct site),
				   .pages = TABLE_OF(struct page),
				   .processes = TABLE_OF(struct process) };
	struct symbols *symbols = symbols_open(trace, options->sysroot);

	*statistics = (struct statistics){};
	for_each_xtrace_stream(stream, trace) {
		if (stream->is_selected)
			count_stream(&counter, stream, options);
	}
	add_sites(&counter, symbols);
	add_pages(&counter);
	add_processes(&counter);
	finish_tally(&statistics->classes);
	finish_tally(&statistics->mnemonics);
	finish_tally(&statistics->functions);
	finish_tally(&statistics->processes);
	finish_tally(&statistics->without_items);
	symbols_close(symbols);
	table_clear(&counter.sites);
	table_clear(&counter.pages);
	table_clear(&counter.processes);
}

static void free_tally(struct tally *tally)
{
	for (size_t i = 0; i < tally->nr_rows; i++) {
		free(tally->rows[i].name);
		free(tally->rows[i].detail);
	}
	free(tally->rows);
}

void statistics_free(struct statistics *statistics)
{
	free_tally(&statistics->classes);
	free_tally(&statistics->mnemonics);
	free_tally(&statistics->functions);
	free_tally(&statistics->processes);
	free_tally(&statistics->without_items);
}
