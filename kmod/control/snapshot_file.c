// SPDX-License-Identifier: GPL-2.0-or-later
/* The file that reads a snapshot. It copies, since a pipe could keep a page beyond its pin. */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "control/files.h"
#include "control/ioctl.h"

struct copier {
	struct ktape_session *session;
	struct mutex lock; /* the pins, and @is_saved */
	bool is_saved;
};

static struct ktape_stream *find_stream(const struct copier *copier, u32 id, u32 cpu)
{
	const struct ktape_channel *channel = ktape_session_channel(copier->session, id);
	struct ktape_stream *stream = channel ? ktape_channel_stream(channel, cpu) : NULL;

	return stream && stream->has_view ? stream : NULL;
}

static u64 first_seq(const struct ktape_stream *stream)
{
	return stream->ring.pins[KTAPE_PIN_COPIER];
}

static u64 end_seq(const struct ktape_stream *stream)
{
	return stream->view.sealed + !!stream->view.open.desc.used;
}

static int describe_stream(const struct copier *copier, void __user *arg)
{
	struct ktape_snapshot_stream query;
	const struct ktape_stream *stream;
	int err;

	err = ktape_arg_get(&query, sizeof(query), KTAPE_SIZE_V1(ktape_snapshot_stream, total_lost),
			    arg);
	if (err)
		return err;
	stream = find_stream(copier, query.channel, query.stream);
	if (!stream)
		return -ENXIO;
	query.first_seq = min(first_seq(stream), end_seq(stream));
	query.nr_packets = end_seq(stream) - query.first_seq;
	query.total_lost = stream->view.lost;
	return ktape_arg_put(arg, &query);
}

static int copy_packet(const struct ktape_stream *stream, struct ktape_snapshot_read *request)
{
	const struct ktape_ring *ring = &stream->ring;
	const size_t index = request->seq & (ring->nr_packets - 1);

	/* One that was open when the snapshot began may have grown since. */
	request->note = request->seq < stream->view.sealed ? ring->notes[index] : stream->view.open;
	if ((u64)request->offset + request->length > request->note.desc.used)
		return -ERANGE;
	if (copy_to_user(u64_to_user_ptr(request->buffer),
			 ring->data + index * ring->packet_size + request->offset, request->length))
		return -EFAULT;
	return 0;
}

static int read_packet(const struct copier *copier, void __user *arg)
{
	struct ktape_snapshot_read request;
	struct ktape_stream *stream;
	int err;

	err = ktape_arg_get(&request, sizeof(request), KTAPE_SIZE_V1(ktape_snapshot_read, note),
			    arg);
	if (err)
		return err;
	if (request.flags & ~KTAPE_READ_RELEASE)
		return -EINVAL;
	stream = find_stream(copier, request.channel, request.stream);
	if (!stream)
		return -ENXIO;
	if (request.seq < first_seq(stream))
		return -ERANGE;
	if (request.flags & KTAPE_READ_RELEASE) {
		/* Beyond its end, the snapshot needs nothing. */
		ktape_stream_move_pin(stream, KTAPE_PIN_COPIER,
				      request.seq < end_seq(stream) ? request.seq : KTAPE_NO_PIN);
		return 0;
	}
	if (request.seq >= end_seq(stream))
		return -ERANGE;
	return copy_packet(stream, &request) ?: ktape_arg_put(arg, &request);
}

static long snapshot_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	struct copier *copier = file->private_data;
	void __user *arg = (void __user *)address;
	int err = 0;

	WRITE_ONCE(copier->session->snapshot.copied_at, jiffies);
	mutex_lock(&copier->lock);
	if (command == KTAPE_IOC_SNAPSHOT_STREAM)
		err = describe_stream(copier, arg);
	else if (command == KTAPE_IOC_SNAPSHOT_READ)
		err = read_packet(copier, arg);
	else if (command == KTAPE_IOC_SNAPSHOT_DONE)
		copier->is_saved = true;
	else
		err = -ENOTTY;
	mutex_unlock(&copier->lock);
	return err;
}

static void copier_free(struct copier *copier)
{
	ktape_snapshot_end(copier->session, copier->is_saved);
	ktape_session_put(copier->session);
	kfree(copier);
}

static int snapshot_release(struct inode *inode, struct file *file)
{
	copier_free(file->private_data);
	return 0;
}

static const struct file_operations snapshot_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = snapshot_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.release = snapshot_release,
};

/* Answers a struct ktape_snapshot. */
int ktape_snapshot_open(struct ktape_session *session, void __user *arg)
{
	struct ktape_snapshot request;
	struct copier *copier;
	int ret;

	ret = ktape_arg_get(&request, sizeof(request), KTAPE_SIZE_V1(ktape_snapshot, reserved),
			    arg);
	if (ret)
		return ret;
	if (request.flags & ~KTAPE_SNAPSHOT_HELD || request.reserved)
		return -EINVAL;
	ret = ktape_check_lockdown();
	if (ret)
		return ret;
	copier = kzalloc(sizeof(*copier), GFP_KERNEL);
	ret = copier ? ktape_snapshot_begin(session, &request) : -ENOMEM;
	if (ret) {
		kfree(copier);
		return ret;
	}
	copier->session = ktape_session_get(session);
	mutex_init(&copier->lock);

	ret = ktape_arg_put(arg, &request);
	if (!ret)
		ret = anon_inode_getfd("[ktape-snapshot]", &snapshot_fops, copier,
				       O_RDONLY | O_CLOEXEC);
	if (ret < 0)
		copier_free(copier);
	return ret;
}
