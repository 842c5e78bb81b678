/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Writes CTF event headers into a ring. */
#ifndef KTAPE_FORMAT_CTF_H
#define KTAPE_FORMAT_CTF_H

#include <ktape/ctf.h>

#include "ring/ring.h"

#define KTAPE_CTF_REACH (1ULL << KTAPE_CTF_TIME_BITS)
#define KTAPE_CTF_MAX_ID 0xffffU

static __always_inline void *ktape_ctf_put_compact(void *room, u32 id, u64 time)
{
#ifdef __BIG_ENDIAN_BITFIELD
	const u32 header = id << KTAPE_CTF_TIME_BITS | (time & (KTAPE_CTF_REACH - 1));
#else
	const u32 header = id | (u32)time << KTAPE_CTF_ID_BITS;
#endif

	__builtin_memcpy(room, &header, sizeof(header));
	return room + sizeof(header);
}

/**
 * ktape_ctf_try_reserve() - the common case of ktape_ctf_reserve()
 * @ring: entered at level 0
 * @time: when the event happened
 * @id: its class, below %KTAPE_CTF_ID_EXTENDED
 * @size: the bytes of its payload
 * @payload: where to put the payload's address
 *
 * Return: false if the caller must ask ktape_ctf_reserve() instead.
 */
static __always_inline bool ktape_ctf_try_reserve(struct ktape_ring *ring, u64 time, u32 id,
						  u32 size, void **payload)
{
	if (!ktape_ring_try_reserve(ring, time, KTAPE_CTF_REACH, sizeof(u32) + size, payload))
		return false;
	*payload = ktape_ctf_put_compact(*payload, id, time);
	return true;
}

void *ktape_ctf_reserve(struct ktape_ring *ring, u64 time, u32 id, u32 size);
void *ktape_ctf_reserve_aligned(struct ktape_ring *ring, u64 time, u32 id, u32 size);
void ktape_ctf_pad_packet(void *packet, struct ktape_packet_desc *desc);

#endif /* KTAPE_FORMAT_CTF_H */
