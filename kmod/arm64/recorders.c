// SPDX-License-Identifier: GPL-2.0-or-later
#include <linux/log2.h>
#include <linux/slab.h>

#include "arm64/recorders.h"
#include "arm64/vector.h"

#define CORE_SIDE_PACKETS 16
#define THREAD_SIDE_PACKETS 8
#define MAX_KEPT_SNAPSHOTS 256

/* In overwrite mode, a companion has to reach as far back as the instructions do. */
static u64 side_packets(const struct ktape_channel_attr *main, const struct ktape_accord *accord)
{
	/* An instruction takes at least five bytes. */
	const u64 nr_snapshots =
		KTAPE_SNAPSHOTS_PER_BUFFER + 1 + main->buffer_size / 5 / accord->snapshot_interval;

	if (main->mode == KTAPE_MODE_BLOCK)
		return main->nr_threads ? THREAD_SIDE_PACKETS : CORE_SIDE_PACKETS;
	return 2 * roundup_pow_of_two(min_t(u64, nr_snapshots, MAX_KEPT_SNAPSHOTS));
}

static struct ktape_channel *create_channel(const struct ktape_channel_attr *main, u32 id,
					    enum ktape_xtrace_stream which,
					    const struct ktape_domain *domain,
					    const struct ktape_accord *accord)
{
	static const char *const suffixes[] = { "", ".snapshots", ".tasks" };
	const u32 snapshot_size = KTAPE_XTRACE_SNAPSHOT_SIZE(accord->vector_length);
	struct ktape_channel_attr attr = *main;

	if (strlcat(attr.name, suffixes[which], sizeof(attr.name)) >= sizeof(attr.name))
		return ERR_PTR(-EINVAL);
	attr.format += which;
	if (which != KTAPE_XTRACE_INSNS) {
		attr.packet_size = PAGE_SIZE;
		if (which == KTAPE_XTRACE_SNAPSHOTS && snapshot_size >= PAGE_SIZE)
			attr.packet_size = roundup_pow_of_two(snapshot_size + 1);
		attr.buffer_size = side_packets(main, accord) * attr.packet_size;
	}
	return ktape_channel_create(&attr, id + which, domain, NULL);
}

/* CPUs can come and go between the three. */
static bool has_streams(const struct ktape_recorders *recorders, u32 number)
{
	unsigned int i;

	for (i = 0; i < KTAPE_XTRACE_CHANNELS; i++) {
		if (!ktape_channel_stream(recorders->channels[i], number))
			return false;
	}
	return true;
}

static int fill(struct ktape_recorders *recorders, const struct ktape_channel_attr *attr, u32 id,
		const struct ktape_domain *domain)
{
	struct ktape_accord *accord = &recorders->accord;
	u32 i;

	ktape_accord_init(accord, attr, ktape_vector_length());
	for (i = 0; i < KTAPE_XTRACE_CHANNELS; i++) {
		struct ktape_channel *channel = create_channel(attr, id, i, domain, accord);

		if (IS_ERR(channel))
			return PTR_ERR(channel);
		channel->vector_bits = accord->vector_length * BITS_PER_BYTE;
		recorders->channels[i] = channel;
	}
	for (i = 0; i < recorders->count; i++) {
		if (!has_streams(recorders, i))
			continue;
		recorders->list[i] = ktape_recorder_create(recorders->channels, i, accord);
		if (!recorders->list[i])
			return -ENOMEM;
	}
	return 0;
}

/* The channels get the ids from @id. */
struct ktape_recorders *ktape_recorders_create(const struct ktape_channel_attr *attr, u32 id,
					       const struct ktape_domain *domain)
{
	const u32 count = attr->nr_threads ?: nr_cpu_ids;
	struct ktape_recorders *recorders =
		kvzalloc(struct_size(recorders, list, count), GFP_KERNEL);
	int err;

	if (!recorders)
		return ERR_PTR(-ENOMEM);
	recorders->count = count;
	err = fill(recorders, attr, id, domain);
	if (!err)
		return recorders;
	ktape_recorders_free_channels(recorders);
	ktape_recorders_free(recorders);
	return ERR_PTR(err);
}

/* If they are not to be the session's after all. */
void ktape_recorders_free_channels(struct ktape_recorders *recorders)
{
	unsigned int i;

	for (i = 0; i < KTAPE_XTRACE_CHANNELS && recorders->channels[i]; i++)
		ktape_channel_free(recorders->channels[i]);
}

void ktape_recorders_free(struct ktape_recorders *recorders)
{
	u32 i;

	for (i = 0; recorders && i < recorders->count; i++)
		kvfree(recorders->list[i]);
	kvfree(recorders);
}

/* Has the tasks that wait for room look again. */
void ktape_recorders_wake(const struct ktape_recorders *recorders)
{
	unsigned int i;

	for (i = 0; i < KTAPE_XTRACE_CHANNELS; i++)
		wake_up_all(&recorders->channels[i]->room);
}

void ktape_recorders_count(const struct ktape_recorders *recorders, struct ktape_session_info *info)
{
	u32 i;

	info->vector_bits = recorders->accord.vector_length * BITS_PER_BYTE;
	if (ktape_accord_is_spent(&recorders->accord))
		info->status |= KTAPE_STATUS_LIMIT;
	for (i = 0; i < recorders->count; i++) {
		const struct ktape_recorder *recorder = recorders->list[i];

		if (!recorder)
			continue;
		info->xtrace_steps += READ_ONCE(recorder->nr_steps);
		info->xtrace_incomplete += READ_ONCE(recorder->nr_incomplete);
		if (READ_ONCE(recorder->nr_incomplete))
			info->xtrace_incomplete_opcode = READ_ONCE(recorder->incomplete_opcode);
	}
}
