// SPDX-License-Identifier: GPL-2.0-or-later
#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/message.h"
#include "daemon/outlet.h"

void manifest_begin(struct manifest *manifest, const struct delivery *delivery, const char *name)
{
	char *host = manifest->host;

	*manifest = (struct manifest){ .storage = delivery->storage,
				       .rotates = delivery->rotates,
				       .keep = delivery->keep };
	snprintf(manifest->name, sizeof(manifest->name), "%s", name);
	/* It names a folder on the other machine. */
	gethostname(host, sizeof(manifest->host) - 1);
	for (char *at = host; *at; at++) {
		if (!isalnum((unsigned char)*at) && (at == host || !strchr(".-", *at)))
			*at = '_';
	}
	if (!*host)
		snprintf(host, sizeof(manifest->host), "unknown");
}

struct manifest_stream *manifest_add_stream(struct manifest *manifest, uint32_t channel,
					    uint32_t number)
{
	struct manifest_stream *streams =
		reallocarray(manifest->streams, manifest->nr_streams + 1, sizeof(*streams));

	if (!streams) {
		say("out of memory");
		return NULL;
	}
	manifest->streams = streams;
	streams[manifest->nr_streams] =
		(struct manifest_stream){ .channel = channel, .number = number };
	return &streams[manifest->nr_streams++];
}

struct outlet *outlet_create(const struct delivery *delivery, const struct manifest *manifest)
{
	output_prepare_process();
	if (!delivery_is_remote(delivery))
		return outlet_create_directory(delivery->output, manifest);
	return delivery->address.kind == ADDRESS_RELAYD ? outlet_create_relayd(delivery, manifest) :
							  outlet_create_frames(delivery, manifest);
}
