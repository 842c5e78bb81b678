// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/hash.h>
#include <linux/jhash.h>

#include <ktape/xray.h>

#include "format/legend.h"

#define TYPE_IS_STACK BIT(0)
#define IS_DECLARED BIT(1)

/* A label's word has its value, its type, and a hash of its text. */
#define LABEL_KEY GENMASK_ULL(39, 0)
#define LABEL_HASH_SHIFT 40

/* Publishes @line, which ends in a newline that is the only control character after @last. */
static int publish(struct ktape_legend *legend, struct ktape_textbuf *line, u32 last, int err)
{
	for (; !err && last + 1 < line->length; last++) {
		if ((u8)line->data[last] < ' ' || line->data[last] == '\177')
			line->data[last] = ' ';
	}
	if (!err && legend->text->text.length + line->length > KTAPE_MAX_LEGEND_SIZE)
		err = -ENOSPC;
	err = err ?: ktape_metadata_publish(legend->text, KTAPE_DUMP_LEGEND, line);
	ktape_text_free(line);
	return err;
}

/* @line has all the columns but the last, unless making them failed with @err. */
static int end_line(struct ktape_legend *legend, struct ktape_textbuf *line, int err, int most,
		    const char *text)
{
	const u32 last = line->length;

	return publish(legend, line, last, err ?: ktape_text_add(line, "%.*s\n", most, text));
}

static u32 hash_text(const char *text)
{
	return jhash(text, strnlen(text, KTAPE_OVNI_MAX_TEXT), 0);
}

static u32 clock_flags(const struct ktape_clock *clock)
{
#ifdef CONFIG_X86
	if (clock->source == KTAPE_SOURCE_COUNTER && !boot_cpu_has(X86_FEATURE_NONSTOP_TSC))
		return KTAPE_XRAY_CONSTANT_TSC;
#endif
	return KTAPE_XRAY_CONSTANT_TSC | KTAPE_XRAY_NONSTOP_TSC;
}

int ktape_legend_begin_xray(struct ktape_legend *legend, const struct ktape_clock *clock)
{
	struct ktape_textbuf line = {};
	const int err = ktape_text_add(&line, "flags\t%u\n", clock_flags(clock));

	return publish(legend, &line, line.length, err);
}

int ktape_legend_add_function(struct ktape_legend *legend, u32 id, const char *name)
{
	struct ktape_textbuf line = {};

	return end_line(legend, &line, ktape_text_add(&line, "function\t%u\t", id),
			KTAPE_MAX_SYMBOL_SIZE, name);
}

int ktape_legend_begin_ovni(struct ktape_legend *legend, const struct ktape_channel *channel,
			    const struct ktape_loom *loom)
{
	const struct ktape_channel_attr *attr = &channel->attr;
	struct ktape_textbuf lines = {};
	int err;

	err = ktape_text_add(&lines, "loom\t%u\t%s\nclock\t%llu\t%llu\t%llu\n", loom->nr_cpus,
			     attr->loom, loom->scale, loom->epoch,
			     ktape_clock_read(&channel->domain->clock));
	if (!err && attr->nr_ranks)
		err = ktape_text_add(&lines, "rank\t%u\t%u\n", attr->rank, attr->nr_ranks);
	err = publish(legend, &lines, lines.length, err);
	err = err ?: ktape_legend_add_type(legend, KTAPE_OVNI_SYSCALL, true, "System call");
	err = err ?: ktape_legend_add_type(legend, KTAPE_OVNI_TEXT, false, "Mark");
	return err ?: ktape_legend_add_type(legend, KTAPE_OVNI_LOST, false, "Lost events");
}

int ktape_legend_add_syscall(struct ktape_legend *legend, u32 value, const char *name,
			     bool is_compat)
{
	struct ktape_textbuf line = {};
	const int err = ktape_text_add(&line, "label\t%u\t%u\t%s%s\n", KTAPE_OVNI_SYSCALL, value,
				       name, is_compat ? " (32-bit)" : "");

	return publish(legend, &line, line.length, err);
}

int ktape_legend_add_type(struct ktape_legend *legend, u32 type, bool is_stack, const char *title)
{
	const u32 word = (hash_text(title) & ~TYPE_IS_STACK) | IS_DECLARED | is_stack;
	struct ktape_textbuf line = {};
	int err;

	if (legend->types[type])
		return legend->types[type] == word ? 0 : -EEXIST;
	err = end_line(legend, &line, ktape_text_add(&line, "mark\t%u\t%u\t", type, is_stack),
		       KTAPE_OVNI_MAX_TEXT, title);
	if (!err)
		WRITE_ONCE(legend->types[type], word);
	return err;
}

/* Returns -ESTALE if @type is not declared, and -EINVAL if it is of the other kind. */
int ktape_legend_check_type(const struct ktape_legend *legend, u32 type, bool is_stack)
{
	const u32 word = READ_ONCE(legend->types[type]);

	if (!word)
		return -ESTALE;
	return (word & TYPE_IS_STACK) == is_stack ? 0 : -EINVAL;
}

static u64 label_key(u32 type, s32 value)
{
	return (u64)type << 32 | (u32)value;
}

/* The slot that has @key, or else a free one. Half of them always are. */
static u32 label_slot(const struct ktape_legend *legend, u64 key)
{
	u32 slot = hash_64(key, ilog2(KTAPE_LABEL_SLOTS));
	u64 word;

	while ((word = READ_ONCE(legend->labels[slot])) && (word & LABEL_KEY) != key)
		slot = (slot + 1) % KTAPE_LABEL_SLOTS;
	return slot;
}

/* Is there room for such a label, and none yet? */
bool ktape_legend_wants_label(const struct ktape_legend *legend, u32 type, s32 value)
{
	return READ_ONCE(legend->nr_labels[type == KTAPE_OVNI_TEXT]) < KTAPE_OVNI_MAX_LABELS &&
	       !READ_ONCE(legend->labels[label_slot(legend, label_key(type, value))]);
}

int ktape_legend_add_label(struct ktape_legend *legend, u32 type, s32 value, const char *label)
{
	const u64 word = label_key(type, value) | (u64)hash_text(label) << LABEL_HASH_SHIFT;
	u64 *slot = &legend->labels[label_slot(legend, word & LABEL_KEY)];
	u32 *count = &legend->nr_labels[type == KTAPE_OVNI_TEXT];
	struct ktape_textbuf line = {};
	int err;

	if (!legend->types[type])
		return -ESTALE;
	if (*slot)
		return *slot == word ? 0 : -EEXIST;
	if (*count == KTAPE_OVNI_MAX_LABELS)
		return -ENOSPC;
	err = end_line(legend, &line, ktape_text_add(&line, "label\t%u\t%d\t", type, value),
		       KTAPE_OVNI_MAX_TEXT, label);
	if (err)
		return err;
	WRITE_ONCE(*slot, word);
	WRITE_ONCE(*count, *count + 1);
	return 0;
}

/* The text is a name, a space and a version. */
int ktape_legend_add_model(struct ktape_legend *legend, u8 letter, const char *name_and_version)
{
	const u32 word = hash_text(name_and_version) | IS_DECLARED;
	struct ktape_textbuf line = {};
	int err;

	if (legend->models[letter])
		return legend->models[letter] == word ? 0 : -EEXIST;
	err = end_line(legend, &line, ktape_text_add(&line, "model\t"), KTAPE_OVNI_MAX_TEXT,
		       name_and_version);
	if (!err)
		WRITE_ONCE(legend->models[letter], word);
	return err;
}
