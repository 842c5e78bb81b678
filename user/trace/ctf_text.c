// SPDX-License-Identifier: GPL-2.0-or-later
/* Gets the text out of a metadata file. LTTng wraps it in packets. */
#include <stdlib.h>

#include "trace/ctf_metadata.h"
#include "trace/window.h"

#define MAX_METADATA_FILE (64 << 20)
#define METADATA_MAGIC 0x75d11d57

struct metadata_packet {
	uint8_t magic[4];
	uint8_t uuid[UUID_SIZE];
	uint8_t checksum[4];
	uint8_t content_bits[4];
	uint8_t packet_bits[4];
	uint8_t schemes[3]; /* of compression, encryption and checksums */
	uint8_t version[2];
};

static const char *check_packet(const struct metadata_packet *packet, size_t left,
				bool is_big_endian)
{
	uint64_t content;

	if (left < sizeof(*packet))
		return "the file ends inside a packet's header";
	if (load_bytes(packet->magic, 4, is_big_endian) != METADATA_MAGIC)
		return "no packet of metadata begins here";
	if (packet->schemes[0] || packet->schemes[1])
		return "the packet is compressed or encrypted";
	content = load_bytes(packet->content_bits, 4, is_big_endian) / 8;
	if (content < sizeof(*packet) ||
	    content > load_bytes(packet->packet_bits, 4, is_big_endian) / 8)
		return "the packet's sizes are impossible";
	return content > left ? "the file ends inside this packet" : NULL;
}

static size_t unwrap(struct trace_set *set, const char *path, char *data, size_t size,
		     bool is_big_endian)
{
	size_t length = 0, at = 0;

	while (at < size) {
		const struct metadata_packet *packet = (const void *)(data + at);
		const char *fault = check_packet(packet, size - at, is_big_endian);
		size_t content;

		if (fault) {
			if (!set->follows)
				set_problem(set, path, "offset", at, "%s", fault);
			break;
		}
		content = load_bytes(packet->content_bits, 4, is_big_endian) / 8 - sizeof(*packet);
		at += load_bytes(packet->packet_bits, 4, is_big_endian) / 8;
		memmove(data + length, packet + 1, content);
		length += content;
	}
	data[length] = '\0';
	return length;
}

/* Windows' editors can save as UTF-16. Whatever is not ASCII becomes a '?'. */
static size_t narrow(char *data, size_t size, bool is_big_endian)
{
	size_t length = 0;

	for (size_t at = 2; at + 2 <= size; at += 2) {
		const uint16_t unit = load_bytes((const uint8_t *)data + at, 2, is_big_endian);

		data[length++] = unit < 0x80 ? unit : '?';
	}
	data[length] = '\0';
	return length;
}

char *ctf_metadata_text(struct trace_set *set, const char *path, size_t *size)
{
	char *data = read_whole_file(set, path, MAX_METADATA_FILE, size);

	if (!data)
		return NULL;
	if (*data == '\x1e') {
		set_problem(set, path, "offset", 0, "this is CTF 2, and ktape reads CTF 1.8");
		free(data);
		return NULL;
	}
	for (int is_big_endian = 0; is_big_endian < 2; is_big_endian++) {
		const uint32_t first = load_bytes((const uint8_t *)data, 4, is_big_endian);

		if (first == METADATA_MAGIC) {
			*size = unwrap(set, path, data, *size, is_big_endian);
			break;
		}
		if (load_bytes((const uint8_t *)data, 2, is_big_endian) == 0xfeff) {
			*size = narrow(data, *size, is_big_endian);
			break;
		}
	}
	return data;
}
