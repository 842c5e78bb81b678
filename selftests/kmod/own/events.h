/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_OWN_MODULE_EVENTS_H
#define KTAPE_OWN_MODULE_EVENTS_H

#include <ktape/event.h>

KTAPE_EVENT(contexts, hello, KTAPE_STRING(from));
KTAPE_EVENT(user, impostor, KTAPE_INT(int, n));

void own_emit_everywhere(void);

#endif /* KTAPE_OWN_MODULE_EVENTS_H */
