/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the numbers in XRay and ovni streams stand for. Their side files are made from it. */
#ifndef KTAPE_LEGEND_H
#define KTAPE_LEGEND_H

#include "format/ovni.h"
#include "format/tsdl.h"

#define KTAPE_LABEL_SLOTS (4 * KTAPE_OVNI_MAX_LABELS)

/* Whoever adds to it holds the catalog's lock. The tests need none. */
struct ktape_legend {
	struct ktape_metadata *text;
	u32 nr_labels[2]; /* of programs' types, and of texts */

	/* Hashes of what programs have declared, or zeros. */
	u32 types[KTAPE_OVNI_NR_TYPES];
	u32 models[U8_MAX + 1];
	u64 labels[KTAPE_LABEL_SLOTS];
};

int ktape_legend_begin_xray(struct ktape_legend *legend, const struct ktape_clock *clock);
int ktape_legend_add_function(struct ktape_legend *legend, u32 id, const char *name);

int ktape_legend_begin_ovni(struct ktape_legend *legend, const struct ktape_channel *channel,
			    const struct ktape_loom *loom);
int ktape_legend_add_syscall(struct ktape_legend *legend, u32 value, const char *name,
			     bool is_compat);

/* These take users' text, of which only the first KTAPE_OVNI_MAX_TEXT bytes count. */
int ktape_legend_add_type(struct ktape_legend *legend, u32 type, bool is_stack, const char *title);
int ktape_legend_add_label(struct ktape_legend *legend, u32 type, s32 value, const char *label);
int ktape_legend_add_model(struct ktape_legend *legend, u8 letter, const char *name_and_version);

int ktape_legend_check_type(const struct ktape_legend *legend, u32 type, bool is_stack);
bool ktape_legend_wants_label(const struct ktape_legend *legend, u32 type, s32 value);

static inline bool ktape_legend_has_model(const struct ktape_legend *legend, u8 letter)
{
	return READ_ONCE(legend->models[letter]);
}

#endif /* KTAPE_LEGEND_H */
