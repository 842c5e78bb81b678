// SPDX-License-Identifier: GPL-2.0-or-later
/* A session's channels: adding them, and choosing what they record. */
#include <linux/ctype.h>
#include <linux/utsname.h>

#include <ktape/xtrace.h>

#include "control/sysfs.h"
#include "control/trigger.h"
#include "source/function.h"
#include "source/lanes.h"
#include "source/mark.h"
#include "source/state.h"

#define XTRACE_CHANNEL_FLAGS                                                                 \
	(KTAPE_CHANNEL_PER_THREAD | KTAPE_CHANNEL_ALL_THREADS | KTAPE_CHANNEL_MEMORY_ORDER | \
	 KTAPE_CHANNEL_STEP_ONLY)

static bool is_state_dump(const struct ktape_channel_attr *attr)
{
	return attr->flags & KTAPE_CHANNEL_STATE_DUMP;
}

static bool is_for_marks(const struct ktape_channel_attr *attr)
{
	return attr->flags & KTAPE_CHANNEL_TRIGGERS;
}

/* Are the fields from @first to @last all zeros? */
#define is_unset(attr, first, last)                                                        \
	(!memchr_inv((const void *)(attr) + offsetof(struct ktape_channel_attr, first), 0, \
		     offsetofend(struct ktape_channel_attr, last) -                        \
			     offsetof(struct ktape_channel_attr, first)))

static bool takes_events(const struct ktape_channel_attr *attr)
{
	return (attr->mode == KTAPE_MODE_DISCARD || attr->mode == KTAPE_MODE_OVERWRITE) &&
	       attr->max_event_size >= KTAPE_MIN_EVENT_SIZE &&
	       attr->max_event_size <= KTAPE_MAX_EVENT_SIZE;
}

static bool ctf_attr_is_valid(const struct ktape_channel_attr *attr)
{
	if ((is_state_dump(attr) && attr->contexts) ||
	    attr->flags & ~(KTAPE_CHANNEL_STATE_DUMP | KTAPE_CHANNEL_TRIGGERS))
		return false;
	return takes_events(attr) && is_unset(attr, nr_threads, loom) &&
	       !(attr->contexts >> KTAPE_NR_CONTEXTS) && attr->layout <= KTAPE_LAYOUT_ALIGNED;
}

static void publish(struct ktape_session *session, struct ktape_channel *channel,
		    struct ktape_selection *selection)
{
	ktape_channel_set_gate(channel, cpu_possible_mask, KTAPE_GATE_HINT,
			       session->flags & KTAPE_SESSION_HINT_GATE &&
				       !is_for_marks(&channel->attr));
	session->selections[channel->id] = selection;
	session->channels[channel->id] = channel;
	/* Pairs with the acquire in ktape_session_channel(). */
	smp_store_release(&session->nr_channels, channel->id + 1);
}

static int add_ctf(struct ktape_session *session, struct ktape_channel_attr attr)
{
	const u32 id = session->nr_channels;
	struct ktape_selection *selection;
	struct ktape_channel *channel;

	attr.max_event_size = attr.max_event_size ?: KTAPE_DEFAULT_EVENT_SIZE;
	if (!ctf_attr_is_valid(&attr) || attr.packet_size > KTAPE_MAX_PACKET_SIZE)
		return -EINVAL;
	if (is_state_dump(&attr))
		ktape_state_choose_sizes(&attr, &session->audience);
	channel = ktape_channel_create(&attr, id, &session->domain, ktape_ctf_framing(attr.layout));
	if (IS_ERR(channel))
		return PTR_ERR(channel);
	selection = ktape_selection_create(channel, &session->audience, &session->sequence,
					   &session->metadata);
	if (IS_ERR(selection)) {
		ktape_channel_free(channel);
		return PTR_ERR(selection);
	}

	ktape_channel_set_gate(channel, cpu_possible_mask, KTAPE_GATE_FOLLOW,
			       session->flags & (KTAPE_SESSION_FOLLOW | KTAPE_SESSION_CGROUP));
	publish(session, channel, selection);
	if (is_for_marks(&attr))
		return ktape_mark_declare(selection);
	return is_state_dump(&attr) ? ktape_state_declare(selection) : 0;
}

static bool lanes_attr_is_valid(const struct ktape_channel_attr *attr)
{
	if (!takes_events(attr) || attr->nr_threads - 1 >= KTAPE_MAX_THREADS ||
	    !is_unset(attr, contexts, layout) || !is_unset(attr, start, part_size))
		return false;
	if (attr->format == KTAPE_FORMAT_XRAY)
		return (attr->flags & ~KTAPE_CHANNEL_NO_ARGUMENTS) == KTAPE_CHANNEL_PER_THREAD &&
		       is_unset(attr, rank, loom);
	return attr->flags == KTAPE_CHANNEL_PER_THREAD && attr->rank < max(attr->nr_ranks, 1U) &&
	       attr->nr_ranks <= S32_MAX && ktape_is_word(attr->loom, sizeof(attr->loom), "_-.");
}

/* A host's name can be anything. */
static void name_loom(char *loom)
{
	if (strscpy(loom, utsname()->nodename, KTAPE_LOOM_SIZE) <= 0)
		strscpy(loom, "localhost", KTAPE_LOOM_SIZE);
	for (; *loom; loom++) {
		if (!isascii(*loom) || !(isalnum(*loom) || *loom == '-' || *loom == '.'))
			*loom = '_';
	}
}

static int add_lanes(struct ktape_session *session, struct ktape_channel_attr attr)
{
	struct ktape_selection *selection;
	struct ktape_channel *channel;
	struct ktape_lanes *lanes;

	attr.flags |= KTAPE_CHANNEL_PER_THREAD;
	attr.max_event_size = attr.max_event_size ?: KTAPE_DEFAULT_EVENT_SIZE;
	if (attr.format == KTAPE_FORMAT_OVNI && !attr.loom[0])
		name_loom(attr.loom);
	if (!lanes_attr_is_valid(&attr) || !cpumask_subset(cpu_possible_mask, session->domain.cpus))
		return -EINVAL;
	/* Even an attempt that failed may have begun the legend. */
	if (session->legend.text.length)
		return -EBUSY;
	channel = ktape_channel_create(&attr, session->nr_channels, &session->domain,
				       ktape_lanes_framing());
	if (IS_ERR(channel))
		return PTR_ERR(channel);
	lanes = ktape_lanes_create(channel, &session->audience, &session->legend);
	selection = IS_ERR(lanes) ? ERR_CAST(lanes) : ktape_selection_create_lanes(lanes);
	if (IS_ERR(selection)) {
		if (!IS_ERR(lanes))
			ktape_lanes_free(lanes);
		ktape_channel_free(channel);
		return PTR_ERR(selection);
	}
	/* A thread can leave a cgroup after it has got its lane. */
	ktape_channel_set_gate(channel, cpu_possible_mask, KTAPE_GATE_FOLLOW,
			       session->flags & KTAPE_SESSION_CGROUP);
	session->lanes = lanes;
	publish(session, channel, selection);
	return 0;
}

static bool xtrace_attr_is_valid(const struct ktape_channel_attr *attr)
{
	const bool is_timed = attr->start == KTAPE_START_NOW || attr->start == KTAPE_START_EXEC;

	if (attr->flags & KTAPE_CHANNEL_PER_THREAD ?
		    attr->nr_threads - 1 >= KTAPE_MAX_THREADS :
		    attr->nr_threads || attr->flags & KTAPE_CHANNEL_ALL_THREADS)
		return false;
	if (!is_unset(attr, rank, loom) || attr->start > KTAPE_START_CODE ||
	    (attr->start_delay_ns && !is_timed) ||
	    !attr->start_address == (attr->start == KTAPE_START_CODE))
		return false;
	return (attr->mode == KTAPE_MODE_BLOCK || attr->mode == KTAPE_MODE_OVERWRITE) &&
	       !(attr->flags & ~XTRACE_CHANNEL_FLAGS) && !attr->contexts && !attr->layout &&
	       !attr->max_event_size && attr->packet_size >= KTAPE_XTRACE_MIN_PACKET_SIZE &&
	       attr->max_instructions <= S64_MAX && attr->snapshot_interval <= S64_MAX &&
	       (!attr->part_size || attr->part_size >= KTAPE_MIN_PART_SIZE) &&
	       attr->part_size <= S64_MAX;
}

static int add_xtrace(struct ktape_session *session, const struct ktape_channel_attr *attr)
{
	const u32 id = session->nr_channels;
	int err;

	if (!xtrace_attr_is_valid(attr))
		return -EINVAL;
	if (id + KTAPE_XTRACE_CHANNELS > KTAPE_MAX_CHANNELS)
		return -ENOSPC;
	err = ktape_session_need_hints(session) ?:
		      ktape_hints_add_xtrace(session->hints, attr, id, &session->channels[id]);
	if (err)
		return err;
	/* Pairs with the acquire in ktape_session_channel(). */
	smp_store_release(&session->nr_channels, id + KTAPE_XTRACE_CHANNELS);
	return 0;
}

static int add_channel_locked(struct ktape_session *session, const struct ktape_channel_attr *attr)
{
	u32 id;

	if (session->state == KTAPE_STATE_DESTROYED)
		return -ENODEV;
	if (session->has_started || session->nr_open_streams)
		return -EBUSY;
	if (session->nr_channels == KTAPE_MAX_CHANNELS)
		return -ENOSPC;
	for (id = 0; id < session->nr_channels; id++) {
		if (!strcmp(session->channels[id]->attr.name, attr->name))
			return -EEXIST;
	}

	switch (attr->format) {
	case KTAPE_FORMAT_CTF:
		return add_ctf(session, *attr);
	case KTAPE_FORMAT_XTRACE:
		return add_xtrace(session, attr);
	case KTAPE_FORMAT_XRAY:
	case KTAPE_FORMAT_OVNI:
		return add_lanes(session, *attr);
	default:
		return -EINVAL;
	}
}

/* Makes known the channels from @first on. */
static int announce(struct ktape_session *session, u32 first)
{
	int err = 0;
	u32 id;

	ktape_session_follow_clock(session);
	for (id = first; id < session->nr_channels && !err; id++) {
		err = ktape_channel_describe(session->channels[id]) ?:
			      ktape_sysfs_add_channel(session, session->channels[id]);
	}
	return err;
}

/* Returns the new channel's id. */
int ktape_session_add_channel(struct ktape_session *session, const struct ktape_channel_attr *attr)
{
	u32 first;
	int err;

	/* A dot in a channel's name marks a companion that the module made. */
	if (is_for_marks(attr) || !ktape_name_is_valid(attr->name) || strchr(attr->name, '.'))
		return -EINVAL;

	mutex_lock(&session->lock);
	first = session->nr_channels;
	err = add_channel_locked(session, attr);
	err = announce(session, first) ?: err;
	mutex_unlock(&session->lock);
	return err ?: first;
}

static int add_marks(struct ktape_session *session)
{
	const struct ktape_channel_attr attr = {
		.flags = KTAPE_CHANNEL_TRIGGERS,
		.name = "ktape.triggers",
		.mode = KTAPE_MODE_OVERWRITE,
		.buffer_size = 8 * PAGE_SIZE,
		.packet_size = PAGE_SIZE,
		.max_event_size = SZ_1K,
	};
	const u32 id = session->nr_channels;
	const int err = id < KTAPE_MAX_CHANNELS ? add_ctf(session, attr) : -ENOSPC;

	if (id < session->nr_channels && session->state == KTAPE_STATE_RUNNING) {
		ktape_session_follow_clock(session);
		ktape_channel_set_state(session->channels[id], KTAPE_STREAM_LIVE);
		ktape_channel_set_gate(session->channels[id], session->domain.cpus,
				       KTAPE_GATE_STOPPED, false);
	}
	wake_up_all(&session->changed);
	return announce(session, id) ?: err;
}

/* Gives the triggers their channel, even if the session is running. */
struct ktape_selection *ktape_session_need_marks(struct ktape_session *session)
{
	u32 id = 0;

	lockdep_assert_held(&session->lock);
	while (id < session->nr_channels && !is_for_marks(&session->channels[id]->attr))
		id++;
	if (id == session->nr_channels)
		session->marks_error = add_marks(session);
	return session->marks_error ? ERR_PTR(session->marks_error) : session->selections[id];
}

/* Nothing else refers to the session any more. */
void ktape_session_free_channels(struct ktape_session *session)
{
	u32 id;

	for (id = 0; id < session->nr_channels; id++) {
		if (session->selections[id]) {
			ktape_functions_remove(session->selections[id]);
			ktape_selection_free(session->selections[id]);
		}
		ktape_channel_free(session->channels[id]);
	}
	ktape_lanes_free(session->lanes);
}

/* A channel lasts as long as its session. */
struct ktape_channel *ktape_session_channel(struct ktape_session *session, u32 id)
{
	/* Pairs with the releases above. A channel comes before the count. */
	return id < smp_load_acquire(&session->nr_channels) ? session->channels[id] : NULL;
}

/* So does its selection. Returns NULL unless @id is a channel or a trigger that takes events. */
struct ktape_selection *ktape_session_selection(struct ktape_session *session, u32 id)
{
	const struct ktape_channel *channel = ktape_session_channel(session, id);

	if (id >= KTAPE_TRIGGER_CHANNEL(0))
		return ktape_trigger_selection(session, id - KTAPE_TRIGGER_CHANNEL(0));
	return channel && !is_state_dump(&channel->attr) && !is_for_marks(&channel->attr) ?
		       session->selections[id] :
		       NULL;
}

static int check_open(const struct ktape_session *session, const struct ktape_selection *selection)
{
	if (session->state == KTAPE_STATE_DESTROYED)
		return -ENODEV;
	return selection ? 0 : -EINVAL;
}

/* Takes the request's filter, even if it fails. */
int ktape_session_switch(struct ktape_session *session, u32 id, const struct ktape_switch *request)
{
	struct ktape_selection *selection = ktape_session_selection(session, id);
	int err;

	mutex_lock(&session->lock);
	err = check_open(session, selection);
	if (!err && request->enables)
		err = ktape_check_lockdown();
	if (err)
		ktape_filter_free(request->filter);
	else
		err = ktape_selection_switch(selection, request);
	mutex_unlock(&session->lock);
	return err;
}

int ktape_session_add_function(struct ktape_session *session,
			       const struct ktape_function_attr *attr)
{
	struct ktape_selection *selection = ktape_session_selection(session, attr->channel);
	int err;

	mutex_lock(&session->lock);
	err = check_open(session, selection) ?: ktape_check_lockdown();
	err = err ?: ktape_function_add(selection, attr);
	mutex_unlock(&session->lock);
	return err;
}

/* Has the session a stream that nothing reads? */
bool ktape_session_has_new_streams(struct ktape_session *session)
{
	const struct ktape_channel *channel;
	const struct ktape_stream *stream;
	u32 id;

	for (id = 0; (channel = ktape_session_channel(session, id)); id++) {
		ktape_for_each_stream(stream, channel) {
			if (!READ_ONCE(stream->has_reader))
				return true;
		}
	}
	return false;
}
