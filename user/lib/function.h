/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds out what FUNCTION_ADD has to be told about a function. */
#ifndef KTAPE_FUNCTION_H
#define KTAPE_FUNCTION_H

#include "lib/nearest.h"
#include "lib/words.h"

/* Sets the arguments and the result of the kernel's @attr->name, if BTF has it. */
bool ktape_btf_describe(struct ktape_function_attr *attr);
void ktape_btf_offer_functions(struct nearest *nearest);

/* Sets the offset of @symbol in @attr->file, which is at @path, and any flag that it needs. */
int ktape_elf_locate(struct ktape_function_attr *attr, const char *path, const char *symbol,
		     struct ktape_message *message);

#endif /* KTAPE_FUNCTION_H */
