/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Walks the XRay records and the ovni events that ktape writes. */
#ifndef KTAPE_RECORDS_H
#define KTAPE_RECORDS_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <ktape/ovni_uapi.h>
#include <ktape/xray.h>

/* @at is not aligned. */
static inline uint32_t load_le32(const uint8_t *at)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return le32toh(value);
}

static inline uint64_t load_le64(const uint8_t *at)
{
	return load_le32(at) | (uint64_t)load_le32(at + sizeof(uint32_t)) << 32;
}

static inline bool xray_is_function(const uint8_t *at)
{
	return !(*at & 1);
}

static inline enum ktape_xray_action xray_action(const uint8_t *at)
{
	return *at >> 1 & 7;
}

static inline uint32_t xray_id(const uint8_t *at)
{
	return load_le32(at) >> 4;
}

/* These two return 0 unless a whole record is among the @left bytes. */
static inline uint64_t xray_record_size(const uint8_t *at, uint64_t left)
{
	uint64_t size = KTAPE_XRAY_METADATA_SIZE;

	if (left < KTAPE_XRAY_FUNCTION_SIZE)
		return 0;
	if (xray_is_function(at))
		return xray_action(at) <= KTAPE_XRAY_ENTRY_ARGS && xray_id(at) ?
			       KTAPE_XRAY_FUNCTION_SIZE :
			       0;
	if (*at > KTAPE_XRAY_ARGUMENT)
		return 0;
	if (*at == KTAPE_XRAY_CUSTOM_EVENT) {
		if (!load_le32(at + 1) || load_le32(at + 1) % 8)
			return 0;
		size += load_le32(at + 1);
	}
	return size <= left ? size : 0;
}

static inline uint64_t ovni_event_size(const uint8_t *at, uint64_t left)
{
	const uint64_t head = sizeof(struct ktape_ovni_event);
	uint64_t size;
	uint32_t extra;

	if (left < head)
		return 0;
	size = head + (*at & 0xf ? (*at & 0xf) + 1 : 0);
	if (*at > 0xf) {
		if (*at != (KTAPE_OVNI_JUMBO | (sizeof(extra) - 1)) || size > left)
			return 0;
		memcpy(&extra, at + head, sizeof(extra));
		size += extra;
	}
	return size <= left ? size : 0;
}

/* The current tick after a record, which was @tick before it. */
static inline uint64_t xray_tick_after(const uint8_t *at, uint64_t tick)
{
	if (xray_is_function(at))
		return tick + load_le32(at + sizeof(uint32_t));
	if (*at == KTAPE_XRAY_NEW_CPU)
		return load_le64(at + 1 + sizeof(uint16_t));
	return *at == KTAPE_XRAY_TSC_WRAP ? load_le64(at + 1) : tick;
}

static inline bool ovni_is(const uint8_t *at, const char *mcv)
{
	return !memcmp(at + offsetof(struct ktape_ovni_event, mcv), mcv, strlen(mcv));
}

static inline uint64_t ovni_clock(const uint8_t *at)
{
	return ((const struct ktape_ovni_event *)at)->clock;
}

#endif /* KTAPE_RECORDS_H */
