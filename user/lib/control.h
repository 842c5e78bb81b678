/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The only code that calls ioctl() on the module. Handles are file descriptors,
 * ended with close(). Every function returns a negative errno on failure, and
 * fills in the size of the structs that it is given.
 */
#ifndef KTAPE_CONTROL_H
#define KTAPE_CONTROL_H

#include <stdbool.h>
#include <stdint.h>

#include <ktape/uapi.h>

#define KTAPE_DEVICE "/dev/ktape"
#define KTAPE_SYSFS "/sys/kernel/ktape"

int ktape_open(void);
int ktape_get_info(int device, struct ktape_info *info);
int ktape_get_events(int device, char **text);

int ktape_session_create(int device, struct ktape_session_attr *attr);
int ktape_session_open(int device, const char *name);
int ktape_session_get_info(int session, struct ktape_session_info *info);
int ktape_session_get_metadata(int session, char **text);
int ktape_session_start(int session);
int ktape_session_stop(int session);
int ktape_session_destroy(int session);

int ktape_channel_create(int session, struct ktape_channel_attr *attr);
int ktape_channel_get_info(int session, uint32_t channel, struct ktape_channel_info *info);
int ktape_channel_switch(int session, uint32_t channel, const char *pattern, bool enable);

int ktape_stream_open(int session, uint32_t channel, uint32_t stream);
int ktape_packet_acquire(int stream, struct ktape_packet *packet);
int ktape_packet_release(int stream, const struct ktape_packet *packet, uint32_t flags,
			 uint64_t cursor);

int ktape_scan_next(int session, struct ktape_scan *scan);
int ktape_scan_done(int session, struct ktape_scan *scan);

#endif /* KTAPE_CONTROL_H */
