// SPDX-License-Identifier: GPL-2.0-or-later
/* printf() would take most of the time, so it only sees each instruction once. */
#include <inttypes.h>
#include <stdlib.h>

#include "analysis/disassembler.h"
#include "analysis/dump_record.h"
#include "analysis/op.h"
#include "base/alloc.h"

#define INDENT "\t\t"
#define NUMBER_WIDTH 10
#define STREAM_WIDTH 7
#define REGISTERS_IN_A_LINE 4

/* What is printed for an instruction wherever it runs. */
struct site {
	struct table_key key;
	char *text;
};

static void put(const char *text)
{
	fputs_unlocked(text, stdout);
}

static void put_decimal(uint64_t number, int width)
{
	char digits[24], *end = digits + sizeof(digits), *at = end;

	do
		*--at = '0' + number % 10;
	while (number /= 10);
	while (end - at < width)
		*--at = ' ';
	fwrite_unlocked(at, 1, end - at, stdout);
}

/* As one little-endian number. */
static void put_bytes(const uint8_t *bytes, size_t size, bool is_json)
{
	char text[sizeof("\"0x\"") + (2 << XTRACE_MAX_SCALE)],
		*to = stpcpy(text, &"\"0x"[!is_json]);

	while (size--) {
		*to++ = "0123456789abcdef"[bytes[size] >> 4];
		*to++ = "0123456789abcdef"[bytes[size] & 15];
	}
	*to = '"';
	fwrite_unlocked(text, 1, to - text + is_json, stdout);
}

static void put_word(const uint8_t *item, size_t index, bool is_json)
{
	put_bytes(item + 1 + index * sizeof(uint64_t), sizeof(uint64_t), is_json);
}

static char *instruction_text(struct printer *printer, const struct xtrace_record *record)
{
	struct disassembly code;
	struct place place;
	char *name, *text;
	uint64_t target;

	disassemble(record->opcode, &code);
	if (!op_target(op_lookup(record->opcode), record->pc, &target))
		return format_text("%s%s%s", code.mnemonic, *code.operands ? " " : "",
				   code.operands);
	place = symbols_find_target(printer->symbols, target);
	name = place_text(&place);
	text = format_text("%s %s%#" PRIx64 "%s%s%s", code.mnemonic, code.operands, target,
			   *name ? " <" : "", name, *name ? ">" : "");
	free(name);
	return text;
}

static char *site_text(struct printer *printer, const struct xtrace_reader *reader)
{
	const struct xtrace_record *record = &reader->record;
	const struct place place =
		symbols_find(printer->symbols, reader->task.pid, record->pc, record->opcode);
	char *name = place_text(&place), *code = instruction_text(printer, record), *text;

	if (!printer->is_json)
		text = format_text("  %012" PRIx64 "  %-28s %08x  %s", record->pc, name,
				   record->opcode, code);
	else if (place.path)
		text = format_text(
			", \"pc\": \"0x%" PRIx64
			"\", \"opcode\": \"0x%08x\", \"text\": \"%s\", \"symbol\": \"%s\", \"file\": \"%s\"",
			record->pc, record->opcode, code, name, place.path);
	else
		text = format_text(", \"pc\": \"0x%" PRIx64
				   "\", \"opcode\": \"0x%08x\", \"text\": \"%s\"",
				   record->pc, record->opcode, code);
	free(name);
	free(code);
	return text;
}

static const char *get_site(struct printer *printer, const struct xtrace_reader *reader)
{
	struct site *site = table_get(&printer->sites, reader->record.pc,
				      (uint64_t)reader->task.pid << 32 | reader->record.opcode);

	if (!site->text)
		site->text = site_text(printer, reader);
	return site->text;
}

static void put_text_item(const uint8_t *item)
{
	put(xtrace_token_name(*item));
	if (*item != KTAPE_XTRACE_ALLGPR)
		put(" ");
	if (xtrace_is_load(item) || xtrace_is_store(item)) {
		put_word(item, 0, false);
		put(" = ");
		put_bytes(xtrace_access_bytes(item), xtrace_access_size(item), false);
	} else if (*item == KTAPE_XTRACE_TIME) {
		put_decimal(xtrace_word(item, 0), 0);
	} else if (*item == KTAPE_XTRACE_SYSCALL_VEC) {
		put_decimal(xtrace_word(item, 0), 0);
		for (uint64_t i = 0; i < xtrace_word(item, 0); i++)
			printf("\n" INDENT "  0x%016" PRIx64 ", %" PRIu64 " bytes",
			       xtrace_word(item, 1 + 2 * i), xtrace_word(item, 2 + 2 * i));
	} else if (*item == KTAPE_XTRACE_ALLGPR) {
		for (unsigned int reg = 0; reg <= REG_SP; reg++) {
			put(reg % REGISTERS_IN_A_LINE ? "  " : "\n" INDENT "  ");
			printf(reg == REG_SP ? "sp  " : "x%-2u ", reg);
			put_word(item, reg, false);
		}
	} else {
		put_word(item, 0, false);
	}
}

static void put_json_item(const uint8_t *item)
{
	put("\"item\": \"");
	put(xtrace_token_name(*item));
	if (xtrace_is_load(item) || xtrace_is_store(item)) {
		put("\", \"address\": ");
		put_word(item, 0, true);
		put(", \"size\": ");
		put_decimal(xtrace_access_size(item), 0);
		put(", \"value\": ");
		put_bytes(xtrace_access_bytes(item), xtrace_access_size(item), true);
	} else if (*item == KTAPE_XTRACE_TIME) {
		put("\", \"value\": ");
		put_decimal(xtrace_word(item, 0), 0);
	} else if (*item == KTAPE_XTRACE_SYSCALL_VEC) {
		put("\", \"iovecs\": [");
		for (uint64_t i = 0; i < xtrace_word(item, 0); i++)
			printf("%s{\"base\": \"0x%016" PRIx64 "\", \"length\": %" PRIu64 "}",
			       i ? ", " : "", xtrace_word(item, 1 + 2 * i),
			       xtrace_word(item, 2 + 2 * i));
		put("]");
	} else if (*item == KTAPE_XTRACE_ALLGPR) {
		put("\", \"x\": [");
		for (unsigned int reg = 0; reg <= REG_SP; reg++) {
			put_word(item, reg, true);
			put(reg == REG_SP ? "]" : ", ");
		}
	} else {
		put("\", \"value\": ");
		put_word(item, 0, true);
	}
}

static void put_json_start(const struct xtrace_reader *reader)
{
	put("{\"capture\": ");
	put_decimal(reader->stream->time, 0);
	put(", \"stream\": ");
	put_decimal(reader->stream->id, 0);
	put(", \"offset\": ");
	put_decimal(reader->record.offset, 0);
	put(", \"number\": ");
	put_decimal(reader->record.number, 0);
	put(", ");
}

static void print_json(struct printer *printer, const struct xtrace_reader *reader)
{
	const struct xtrace_record *record = &reader->record;

	put_json_start(reader);
	put(record->token == KTAPE_XTRACE_INST ? "\"item\": \"INST\"" : "\"item\": \"PCINST\"");
	put(get_site(printer, reader));
	put(record->is_el1 ? ", \"el\": 1, \"items\": [" : ", \"items\": [");
	for_each_xtrace_item(item, record) {
		put(item == record->items ? "{" : ", {");
		put_json_item(item);
		put("}");
	}
	put("]}\n");
}

static void put_stream(const struct printer *printer, const struct xtrace_reader *reader)
{
	if (!printer->shows_stream)
		return;
	put_decimal(reader->stream->id, STREAM_WIDTH);
	put(":");
}

void print_record(struct printer *printer, const struct xtrace_reader *reader)
{
	const struct xtrace_record *record = &reader->record;

	if (printer->is_json && xtrace_is_executed(record))
		return print_json(printer, reader);
	if (printer->is_json) {
		put_json_start(reader);
		put_json_item(record->items);
		return put("}\n");
	}
	if (xtrace_is_executed(record)) {
		put_stream(printer, reader);
		put_decimal(record->number, NUMBER_WIDTH);
		put(get_site(printer, reader));
		put(record->is_el1 ? "  [EL1]\n" : "\n");
	}
	for_each_xtrace_item(item, record) {
		put_stream(printer, reader);
		put(INDENT);
		put_text_item(item);
		put("\n");
	}
}

void print_task(const struct printer *printer, const struct xtrace_reader *reader)
{
	char *name = xtrace_task_name(&reader->task);

	if (printer->is_json) {
		put_json_start(reader);
		printf("\"item\": \"task\", \"tid\": %u, \"pid\": %u, \"comm\": \"%s\"}\n",
		       reader->task.tid, reader->task.pid, name);
	} else {
		put_stream(printer, reader);
		printf("# %s, tid %u, pid %u\n", name, reader->task.tid, reader->task.pid);
	}
	free(name);
}

void printer_init(struct printer *printer, struct symbols *symbols, bool is_json, bool shows_stream)
{
	*printer = (struct printer){ is_json, shows_stream, symbols, TABLE_OF(struct site) };
}

void printer_free(struct printer *printer)
{
	for (size_t i = 0; i < printer->sites.count; i++)
		free(((struct site *)table_at(&printer->sites, i))->text);
	table_clear(&printer->sites);
}
