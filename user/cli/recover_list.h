/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ktape recover --list. */
#ifndef KTAPE_RECOVER_LIST_H
#define KTAPE_RECOVER_LIST_H

#include "recover/search.h"

/* Sets *@is_damaged if a session is. Returns how many it showed. */
uint32_t recover_list(const struct search *search, bool is_json, bool *is_damaged);

#endif /* KTAPE_RECOVER_LIST_H */
