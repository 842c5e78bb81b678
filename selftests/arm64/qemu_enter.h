/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_QEMU_ENTER_H
#define KTAPE_QEMU_ENTER_H

/* With a fixed canary, and zero in every other register. Then the process exits. */
_Noreturn void call_between_hints(void (*function)(void), void *stack_top);

#endif /* KTAPE_QEMU_ENTER_H */
