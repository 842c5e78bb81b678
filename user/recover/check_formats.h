/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each walks the piece in a window that is newly open, and returns as checker_check() does. */
#ifndef KTAPE_CHECK_FORMATS_H
#define KTAPE_CHECK_FORMATS_H

#include "daemon/window.h"

struct ctf_checker;

struct ctf_checker *ctf_checker_create(const struct image *image);
void ctf_checker_free(struct ctf_checker *checker);
int check_ctf(struct ctf_checker *checker, struct window *window, struct piece *piece);

int check_instructions(struct window *window);
int check_snapshots(struct window *window);
int check_tasks(struct window *window);

struct legend;

int check_xray(struct window *window);
int check_ovni(struct window *window, const struct legend *legend);

#endif /* KTAPE_CHECK_FORMATS_H */
