/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the whole records that a stopped machine had yet to seal. */
#ifndef KTAPE_SALVAGE_H
#define KTAPE_SALVAGE_H

#include <ktape/dump.h>

#include "daemon/image.h"

/* The sizes must be valid ones. The rest may hold anything. */
struct salvage {
	uint32_t packet_size;
	uint32_t nr_packets;
	uint32_t header_size;
	struct ktape_dump_ring ring;
	uint64_t sealed; /* as in struct ktape_ring_meta */
	struct ktape_packet_note last; /* of the last sealed packet; zeros if there is none */

	/* Gets the descriptor in place @index, or zeros. */
	void (*get_desc)(struct salvage *salvage, uint32_t index, struct ktape_packet_desc *desc);
	/*
	 * Takes the pieces in order, numbered from @sealed. They lie within their packets.
	 * In the aligned layout of CTF, one may have padding at either end.
	 */
	void (*take)(struct salvage *salvage, const struct piece *piece);

	uint64_t nr_torn; /* out: events that were half written */
	uint64_t total_lost; /* out: with those, as in the pieces */
};

/* The oldest sealed packet whose place has not been reused. */
uint64_t salvage_oldest(const struct salvage *salvage);
void salvage_unsealed(struct salvage *salvage);

#endif /* KTAPE_SALVAGE_H */
