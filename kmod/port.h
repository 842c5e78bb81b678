/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * All that the ring, the encoders and the A64 decoder use of the kernel. They
 * include nothing else, so that the unit tests can build them in user space.
 */
#ifndef KTAPE_PORT_H
#define KTAPE_PORT_H

#ifdef __KERNEL__
#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/compiler.h>
#include <linux/errno.h>
#include <linux/math.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/string.h>
#include <linux/types.h>
#include <asm/byteorder.h>
#include <asm/local.h>
#else
#include "user_port.h"
#endif

#endif /* KTAPE_PORT_H */
