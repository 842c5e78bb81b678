/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each of these returns a file descriptor, or -1 after saying what to do about the failure. */
#ifndef KTAPE_CONNECT_H
#define KTAPE_CONNECT_H

/* Once the device is open, this is the only cause of EPERM. */
#define LOCKED_DOWN                                                                       \
	"the kernel is in confidentiality lockdown, which forbids tracing; boot it with " \
	"lockdown=integrity"

int connect_device(void);
int connect_session(const char *name);

#endif /* KTAPE_CONNECT_H */
