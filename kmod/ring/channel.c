// SPDX-License-Identifier: GPL-2.0-or-later
/* Gives each CPU a ring in its own node's memory, and connects the rings to their readers. */
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/poll.h>
#include <linux/slab.h>

#include "ring/channel.h"

static void stream_seal(struct ktape_ring *ring, const struct ktape_packet_desc *desc, void *packet)
{
	const struct ktape_stream *stream = container_of(ring, struct ktape_stream, ring);

	if (stream->channel->framing)
		stream->channel->framing->seal(stream, desc, packet);
}

/* A writer may hold the scheduler's locks, so an interrupt on its own CPU wakes the reader. */
static void stream_wake(struct ktape_ring *ring)
{
	irq_work_queue(&container_of(ring, struct ktape_stream, ring)->wake);
}

static void stream_wake_reader(struct irq_work *work)
{
	wake_up_poll(&container_of(work, struct ktape_stream, wake)->readable, EPOLLIN);
}

static const struct ktape_ring_ops stream_ring_ops = {
	.seal = stream_seal,
	.wake = stream_wake,
};

static u32 data_offset(const struct ktape_channel_attr *attr)
{
	return PAGE_ALIGN(ktape_ring_meta_size(attr->buffer_size / attr->packet_size));
}

static u64 stream_memory(const struct ktape_channel_attr *attr)
{
	return data_offset(attr) + attr->buffer_size;
}

static void stream_init(struct ktape_stream *stream, struct ktape_channel *channel,
			unsigned int cpu)
{
	stream->channel = channel;
	stream->cpu = cpu;
	stream->gate = BIT(KTAPE_GATE_STOPPED) | BIT(KTAPE_GATE_ABSENT);
	if (!channel->domain->clock.raw)
		stream->gate |= BIT(KTAPE_GATE_CLOCK);
	init_irq_work(&stream->wake, stream_wake_reader);
	init_waitqueue_head(&stream->readable);
	mutex_init(&stream->lock);
}

static int stream_alloc(struct ktape_stream *stream)
{
	const struct ktape_channel *channel = stream->channel;
	const struct ktape_channel_attr *attr = &channel->attr;
	int err;

	err = ktape_buffer_alloc(&stream->buffer, stream_memory(attr) >> PAGE_SHIFT,
				 cpu_to_node(stream->cpu));
	if (err)
		return err;
	ktape_ring_init(&stream->ring, stream->buffer.base, data_offset(attr),
			attr->buffer_size / attr->packet_size, attr->packet_size,
			channel->framing ? channel->framing->header_size : 0, &stream_ring_ops);
	stream->ring.meta->stream = stream->cpu;
	clear_bit(KTAPE_GATE_ABSENT, &stream->gate);
	return 0;
}

static bool sizes_are_valid(const struct ktape_channel_attr *attr)
{
	return is_power_of_2(attr->packet_size) && is_power_of_2(attr->buffer_size) &&
	       attr->packet_size >= PAGE_SIZE && attr->packet_size <= KTAPE_MAX_PACKET_SIZE &&
	       attr->buffer_size > attr->packet_size && attr->buffer_size <= KTAPE_MAX_BUFFER_SIZE;
}

/* Returns a stopped channel with a buffer for each of @domain's CPUs that is present. */
struct ktape_channel *ktape_channel_create(const struct ktape_channel_attr *attr, u32 id,
					   const struct ktape_domain *domain,
					   const struct ktape_framing *framing)
{
	struct ktape_channel *channel;
	struct ktape_stream *stream;
	unsigned int cpu;
	int err = -ENOMEM;
	u64 memory;

	if (!sizes_are_valid(attr))
		return ERR_PTR(-EINVAL);
	channel = kzalloc(sizeof(*channel), GFP_KERNEL);
	if (!channel)
		return ERR_PTR(err);
	channel->attr = *attr;
	channel->id = id;
	channel->domain = domain;
	channel->framing = framing;
	init_waitqueue_head(&channel->room);

	channel->streams = alloc_percpu(struct ktape_stream);
	if (!channel->streams || !zalloc_cpumask_var(&channel->cpus, GFP_KERNEL))
		goto err_free_streams;
	for_each_possible_cpu(cpu)
		stream_init(per_cpu_ptr(channel->streams, cpu), channel, cpu);
	cpumask_and(channel->cpus, domain->cpus, cpu_present_mask);

	memory = cpumask_weight(channel->cpus) * stream_memory(attr);
	err = ktape_memory_charge(memory);
	if (err)
		goto err_free_channel;
	channel->memory = memory;
	ktape_for_each_stream(stream, channel) {
		err = stream_alloc(stream);
		if (err)
			goto err_free_channel;
	}
	return channel;

err_free_channel:
	ktape_channel_free(channel);
	return ERR_PTR(err);

err_free_streams:
	free_percpu(channel->streams);
	kfree(channel);
	return ERR_PTR(err);
}

void ktape_channel_free(struct ktape_channel *channel)
{
	struct ktape_stream *stream;

	ktape_for_each_stream(stream, channel) {
		irq_work_sync(&stream->wake);
		ktape_buffer_free(&stream->buffer);
	}
	ktape_memory_uncharge(channel->memory);
	free_cpumask_var(channel->cpus);
	free_percpu(channel->streams);
	kfree(channel);
}

struct ktape_stream *ktape_channel_next(const struct ktape_channel *channel,
					const struct ktape_stream *stream)
{
	const unsigned int cpu = cpumask_next(stream ? stream->cpu : -1, channel->cpus);

	return cpu < nr_cpu_ids ? per_cpu_ptr(channel->streams, cpu) : NULL;
}

void ktape_channel_set_gate(struct ktape_channel *channel, const struct cpumask *cpus,
			    enum ktape_gate gate, bool set)
{
	unsigned int cpu;

	for_each_cpu(cpu, cpus)
		assign_bit(gate, &per_cpu_ptr(channel->streams, cpu)->gate, set);
}

/* Seals what a stream without writers holds. */
void ktape_stream_flush(struct ktape_stream *stream)
{
	lockdep_assert_held(&stream->lock);
	ktape_ring_flush(&stream->ring, ktape_clock_read(&stream->channel->domain->clock));
}

/* Before any state but KTAPE_STREAM_LIVE, the caller waits until the last writer has left. */
void ktape_channel_set_state(struct ktape_channel *channel, enum ktape_stream_state state)
{
	struct ktape_stream *stream;

	ktape_for_each_stream(stream, channel) {
		mutex_lock(&stream->lock);
		stream->state = state;
		if (state != KTAPE_STREAM_LIVE)
			ktape_stream_flush(stream);
		mutex_unlock(&stream->lock);
		wake_up_all(&stream->readable);
	}
}

/* Adds the stream's totals to @info. */
void ktape_stream_count(const struct ktape_stream *stream, struct ktape_channel_info *info)
{
	info->read += READ_ONCE(stream->events_read);
	info->written += stream->buffer.base ? ktape_ring_written(&stream->ring) : 0;
	info->lost += local_read(&stream->ring.lost);
	info->memory += (u64)stream->buffer.nr_pages << PAGE_SHIFT;
}

/* Likewise, with the losses of CPUs that have no buffer. */
void ktape_channel_count(const struct ktape_channel *channel, struct ktape_channel_info *info)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		ktape_stream_count(per_cpu_ptr(channel->streams, cpu), info);
}
