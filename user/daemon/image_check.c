// SPDX-License-Identifier: GPL-2.0-or-later
/* What the writers of files rely on in the description of a session. */
#include <sys/param.h>

#include <ktape/ctf.h>

#include "daemon/image.h"

#define MIN_PACKET_SIZE 4096
#define VECTOR_BITS_STEP 128
#define MAX_VECTOR_BITS 2048

/* Some 146 years, which leaves room to add any time since the boot. */
#define MAX_OFFSET_NS (1LL << 62)

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-."

bool image_is_name(const char name[KTAPE_NAME_SIZE])
{
	return memchr(name, 0, KTAPE_NAME_SIZE) && !strchr(".-", name[0]) &&
	       !name[strspn(name, NAME_CHARACTERS)];
}

static bool is_offset(int64_t ns)
{
	return ns > -MAX_OFFSET_NS && ns < MAX_OFFSET_NS;
}

bool image_has_sound_clock(const struct ktape_session_info *info)
{
	return info->clock_hz && is_offset(info->realtime_offset_ns) &&
	       is_offset(info->monotonic_offset_ns);
}

static bool has_sound_sizes(const struct ktape_channel_info *channel)
{
	return powerof2(channel->packet_size) && channel->packet_size >= MIN_PACKET_SIZE &&
	       channel->packet_size <= KTAPE_MAX_PACKET_SIZE && powerof2(channel->buffer_size) &&
	       channel->buffer_size > channel->packet_size &&
	       channel->buffer_size <= KTAPE_MAX_BUFFER_SIZE && channel->stream_limit &&
	       channel->stream_limit <= IMAGE_MAX_STREAMS;
}

static bool is_sound_ctf(const struct ktape_channel_info *channel)
{
	const uint32_t size = sizeof(struct ktape_ctf_packet);

	if (channel->layout == KTAPE_LAYOUT_ALIGNED)
		return channel->header_size == roundup(size, KTAPE_CTF_ALIGNMENT);
	return channel->layout == KTAPE_LAYOUT_PACKED && channel->header_size == size;
}

/* A session has one channel of each of xtrace's formats at most, all for the same CPUs. */
static bool is_sound_xtrace(const struct image *image, const struct ktape_channel_info *channel,
			    uint32_t vector_bits)
{
	for (uint32_t id = 0; id < image->info.nr_channels; id++) {
		const struct ktape_channel_info *other = &image->channels[id];

		if (other->format != KTAPE_FORMAT_CTF && !ktape_format_has_lanes(other->format) &&
		    (other->format == channel->format ||
		     other->stream_limit != channel->stream_limit))
			return false;
	}
	if (channel->format == KTAPE_FORMAT_XTRACE && !vector_bits)
		return false;
	return channel->format <= KTAPE_FORMAT_XTRACE_TASKS && !channel->header_size &&
	       channel->layout == KTAPE_LAYOUT_PACKED && vector_bits % VECTOR_BITS_STEP == 0 &&
	       vector_bits <= MAX_VECTOR_BITS;
}

static bool is_sound_lanes(const struct image *image, const struct ktape_channel_info *channel)
{
	for (uint32_t id = 0; id < image->info.nr_channels; id++) {
		if (ktape_format_has_lanes(image->channels[id].format))
			return false;
	}
	return !channel->header_size && channel->layout == KTAPE_LAYOUT_PACKED;
}

bool image_takes_channel(const struct image *image, const struct ktape_channel_info *channel,
			 uint32_t vector_bits)
{
	if (channel->mode > KTAPE_MODE_OVERWRITE || !has_sound_sizes(channel))
		return false;
	if (ktape_format_has_lanes(channel->format))
		return is_sound_lanes(image, channel);
	return channel->format == KTAPE_FORMAT_CTF ? is_sound_ctf(channel) :
						     is_sound_xtrace(image, channel, vector_bits);
}

bool image_has_channel(const struct image *image, const char *name)
{
	for (uint32_t id = 0; id < image->info.nr_channels; id++) {
		if (!strcmp(image->channels[id].name, name))
			return true;
	}
	return false;
}
