// SPDX-License-Identifier: GPL-2.0-or-later
#include "format/ctf.h"

#ifdef __BIG_ENDIAN_BITFIELD
#define ESCAPE (KTAPE_CTF_ID_EXTENDED << (16 - KTAPE_CTF_ID_BITS))
#else
#define ESCAPE KTAPE_CTF_ID_EXTENDED
#endif

/**
 * ktape_ctf_reserve() - claim room for an event and write its header
 * @ring: an entered ring
 * @time: when the event happened
 * @id: its class, at most %KTAPE_CTF_MAX_ID
 * @size: the bytes of its payload
 *
 * Context: Any, NMI included.
 * Return: Where the payload goes, or NULL if the event was counted as lost.
 */
void *ktape_ctf_reserve(struct ktape_ring *ring, u64 time, u32 id, u32 size)
{
	const u32 long_size = sizeof(struct ktape_ctf_extended) + size;
	struct ktape_record record = {
		.time = time,
		.reach = KTAPE_CTF_REACH,
		.size = id < KTAPE_CTF_ID_EXTENDED ? sizeof(u32) + size : long_size,
		.long_size = long_size,
		.nr_events = 1,
	};
	struct ktape_ctf_extended *header = ktape_ring_reserve(ring, &record);

	if (!header)
		return NULL;
	if (record.size != record.long_size)
		return ktape_ctf_put_compact(header, id, record.time);
	header->escape = ESCAPE;
	header->id = id;
	header->timestamp = record.time;
	return header + 1;
}

/* The same in the aligned layout. @size includes any padding after the header. */
void *ktape_ctf_reserve_aligned(struct ktape_ring *ring, u64 time, u32 id, u32 size)
{
	struct ktape_record record = {
		.time = time,
		.size = sizeof(struct ktape_ctf_aligned) + size,
		.long_size = sizeof(struct ktape_ctf_aligned) + size,
		.nr_events = 1,
		.align_mask = KTAPE_CTF_ALIGNMENT - 1,
	};
	struct ktape_ctf_aligned *header = ktape_ring_reserve(ring, &record);

	if (!header)
		return NULL;
	header->timestamp = record.time;
	header->id = id;
	return header + 1;
}

/* Lengthens a packet so that the next one in its file is aligned too. */
void ktape_ctf_pad_packet(void *packet, struct ktape_packet_desc *desc)
{
	const u32 padding = -desc->used & (KTAPE_CTF_ALIGNMENT - 1);

	memset(packet + desc->used, 0, padding);
	/* Unless an event follows the header, the gap after that is no content either. */
	desc->tag = desc->nr_events ? padding : desc->used - sizeof(struct ktape_ctf_packet);
	desc->used += padding;
}
