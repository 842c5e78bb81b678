/* SPDX-License-Identifier: GPL-2.0-or-later WITH Linux-syscall-note */
/*
 * A program's own marks and events in ovni traces:
 *
 *	ktape_ovni_declare_stack(1, "Phase");
 *	ktape_ovni_declare_label(1, 7, "solve");
 *	ktape_ovni_push(1, 7);
 *	...
 *	ktape_ovni_pop(1, 7);
 *
 * All return 0, whether or not anything is recording, or a negative errno. None prints
 * or changes errno. Documentation/ovni.rst has the rest.
 */
#ifndef KTAPE_PUBLIC_OVNI_H
#define KTAPE_PUBLIC_OVNI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Types are from 1 to 97. Declarations also reach sessions that start later. */
int ktape_ovni_declare_stack(int type, const char *title);
int ktape_ovni_declare_single(int type, const char *title);
int ktape_ovni_declare_label(int type, int32_t value, const char *label);

/* No value is 0. */
int ktape_ovni_push(int type, int64_t value);
int ktape_ovni_pop(int type, int64_t value);
int ktape_ovni_set(int type, int64_t value);

/* Allows events whose MCV begins with @letter, such as ('V', "nosv", "2.0.0"). */
int ktape_ovni_require(char letter, const char *model, const char *version);

/* The first takes a payload of 0, or 2 to 16 bytes. */
int ktape_ovni_emit(const char *mcv, const void *payload, size_t size);
int ktape_ovni_emit_jumbo(const char *mcv, const void *payload, size_t size);

#ifdef __cplusplus
}
#endif

#endif /* KTAPE_PUBLIC_OVNI_H */
