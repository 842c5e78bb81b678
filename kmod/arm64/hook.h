/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_HOOK_H
#define KTAPE_HOOK_H

int ktape_hooks_install(void);
void ktape_hooks_remove(void);

#endif /* KTAPE_HOOK_H */
