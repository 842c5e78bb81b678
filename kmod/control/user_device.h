/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_USER_DEVICE_H
#define KTAPE_USER_DEVICE_H

int ktape_user_device_init(void);
void ktape_user_device_exit(void);

#endif /* KTAPE_USER_DEVICE_H */
