/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_CTF_WRAP_H
#define KTAPE_CTF_WRAP_H

#include <ktape/ctf.h>
#include <ktape/ktape.h>

/*
 * Makes a CTF packet at @data, where @size bytes of events follow the room for a header and have
 * room for padding after them. @packet has its number, times and losses, and gets its sizes.
 */
static inline void ctf_wrap(struct ktape_packet *packet, uint8_t *data, uint32_t size,
			    const uint8_t *uuid, const struct ktape_channel_info *channel,
			    uint32_t cpu)
{
	const uint32_t end = channel->header_size + size;
	const uint32_t padding =
		channel->layout == KTAPE_LAYOUT_ALIGNED ? -end % KTAPE_CTF_ALIGNMENT : 0;
	const struct ktape_packet_desc desc = {
		.seq = packet->seq,
		.time_begin = packet->time_begin,
		.time_end = packet->time_end,
		.total_lost = packet->total_lost,
		.tag = size ? padding : channel->header_size - sizeof(struct ktape_ctf_packet),
		.used = end + padding,
	};

	memset(data, 0, channel->header_size);
	memset(data + end, 0, padding);
	ktape_ctf_put_packet((void *)data, &desc, uuid, channel->channel, cpu);
	packet->tag = desc.tag;
	packet->used = desc.used;
}

#endif /* KTAPE_CTF_WRAP_H */
