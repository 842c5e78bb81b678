// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What programs themselves write to their lanes. It all goes by the hooks of user:mark. Nothing
 * that a program asks for can touch a thread's state, or unbalance its marks.
 */
#include <linux/capability.h>
#include <linux/ctype.h>
#include <linux/jhash.h>
#include <linux/rculist.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "source/lane_user.h"
#include "source/lanes.h"

#define MAX_MODEL_NAME 32

/* Returns NULL unless the hook's channel has lanes, and records the current task. */
static struct ktape_lanes *lanes_of(const struct ktape_hook *hook)
{
	struct ktape_lanes *lanes = hook->sink->lanes;
	bool records;

	preempt_disable();
	records = lanes && ktape_hook_is_attached(hook) &&
		  ktape_audience_has(lanes->audience, current);
	preempt_enable();
	return records ? lanes : NULL;
}

static struct ktape_lanes *loom_of(const struct ktape_hook *hook)
{
	struct ktape_lanes *lanes = lanes_of(hook);

	return lanes && lanes->is_ovni ? lanes : NULL;
}

static s32 mark_value(const char *text)
{
	return jhash(text, strlen(text), 0) & S32_MAX ?: 1;
}

/* Paraver shows a mark's text only as the label of a value. */
static void label_mark(const struct ktape_class *mark, const char *text, s32 value)
{
	const struct ktape_source_record record = { &text, sizeof(text) };
	const struct ktape_hook *hook;
	struct ktape_lanes *lanes;
	bool accepts;

	mutex_lock(&ktape_catalog_lock);
	list_for_each_entry_lockless(hook, &mark->hooks, link) {
		lanes = loom_of(hook);
		if (!lanes)
			continue;
		preempt_disable();
		accepts = ktape_hook_accepts(hook, record);
		preempt_enable();
		if (accepts)
			ktape_legend_add_label(&lanes->legend, KTAPE_OVNI_TEXT, value, text);
	}
	mutex_unlock(&ktape_catalog_lock);
}

/* Returns true if the mark needs a label. */
static bool write_mark(struct ktape_lanes *lanes, const char *text, size_t length, s32 value)
{
	struct ktape_moment at;
	struct ktape_lane *lane = ktape_lanes_admit(lanes, &at);

	if (!lane)
		return false;
	if (length > lanes->channel->attr.max_event_size) {
		ktape_lane_lose(lane, 1);
		return false;
	}
	if (!lanes->is_ovni) {
		ktape_xray_custom(lane, at.time, at.cpu, text, length);
		return false;
	}
	ktape_ovni_text(lane, at, value, text, length);
	return ktape_legend_wants_label(&lanes->legend, KTAPE_OVNI_TEXT, value);
}

void ktape_lanes_mark(const struct ktape_class *mark, const char *text)
{
	const struct ktape_source_record record = { &text, sizeof(text) };
	const size_t length = strlen(text);
	const s32 value = mark_value(text);
	const struct ktape_hook *hook;
	struct ktape_lanes *lanes;
	bool needs_label = false;

	ktape_lanes_enter_irq();
	list_for_each_entry_lockless(hook, &mark->hooks, link) {
		lanes = lanes_of(hook);
		if (lanes && ktape_hook_accepts(hook, record))
			needs_label |= write_mark(lanes, text, length, value);
	}
	ktape_lanes_leave_irq();
	if (needs_label)
		label_mark(mark, text, value);
}

/* O and K are the models that ktape itself speaks. */
static bool is_own_model(char letter)
{
	return letter == 'O' || letter == 'K';
}

static bool is_model(char letter, const char *text)
{
	const size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_-");
	unsigned int major, minor, patch;
	int end = 0;

	return isascii(letter) && isgraph(letter) && !is_own_model(letter) && length &&
	       length <= MAX_MODEL_NAME && text[length] == ' ' && !str_has_prefix(text, "ovni ") &&
	       !str_has_prefix(text, "kernel ") &&
	       !text[length + strspn(text + length, " .0123456789")] &&
	       sscanf(text + length, "%u.%u.%u%n", &major, &minor, &patch, &end) == 3 &&
	       !text[length + end];
}

/* Of ovni's own events, only those that change nothing. */
static bool is_mcv(const char *mcv)
{
	unsigned int i;

	for (i = 0; i < 3; i++) {
		if (!isascii(mcv[i]) || !isgraph(mcv[i]))
			return false;
	}
	return !is_own_model(mcv[0]) || !memcmp(mcv, "OB.", 3) || !memcmp(mcv, "OU[", 3) ||
	       !memcmp(mcv, "OU]", 3);
}

static bool is_valid(const struct ktape_ovni_request *request)
{
	const bool has_type = request->type >= KTAPE_OVNI_FIRST_OWN_TYPE &&
			      request->type <= KTAPE_OVNI_LAST_OWN_TYPE;
	const bool has_text = request->length && request->length <= KTAPE_OVNI_MAX_TEXT;

	if (request->reserved || request->mcv[3])
		return false;
	switch (request->op) {
	case KTAPE_OVNI_DECLARE_STACK:
	case KTAPE_OVNI_DECLARE_SINGLE:
		return has_type && has_text;
	case KTAPE_OVNI_DECLARE_LABEL:
		return has_type && has_text && request->value &&
		       request->value == (s32)request->value;
	case KTAPE_OVNI_DECLARE_MODEL:
		return has_text;
	case KTAPE_OVNI_PUSH ... KTAPE_OVNI_SET:
		return has_type && request->value && !request->length;
	case KTAPE_OVNI_EMIT:
		return is_mcv(request->mcv) && request->length != 1 &&
		       request->length <= KTAPE_OVNI_MAX_PAYLOAD;
	case KTAPE_OVNI_EMIT_JUMBO:
		return is_mcv(request->mcv);
	default:
		return false;
	}
}

/* Another model's events can make readers refuse a whole trace, which may be everyone's. */
static bool takes_models(const struct ktape_lanes *lanes, bool is_privileged)
{
	return is_privileged || lanes->audience->scope || lanes->audience->cgroup;
}

static int declare_in(struct ktape_lanes *lanes, const struct ktape_ovni_request *request,
		      const char *text, bool is_privileged)
{
	struct ktape_legend *legend = &lanes->legend;

	if (request->op == KTAPE_OVNI_DECLARE_MODEL)
		return takes_models(lanes, is_privileged) ?
			       ktape_legend_add_model(legend, request->mcv[0], text) :
			       -EPERM;
	if (request->op == KTAPE_OVNI_DECLARE_LABEL)
		return ktape_legend_add_label(legend, request->type, request->value, text);
	return ktape_legend_add_type(legend, request->type, request->op == KTAPE_OVNI_DECLARE_STACK,
				     text);
}

static int declare(const struct ktape_class *mark, const struct ktape_ovni_request *request,
		   const char *text, bool is_privileged)
{
	const struct ktape_hook *hook;
	struct ktape_lanes *lanes;
	int err = 0;

	if (strlen(text) != request->length ||
	    (request->op == KTAPE_OVNI_DECLARE_MODEL && !is_model(request->mcv[0], text)))
		return -EINVAL;
	mutex_lock(&ktape_catalog_lock);
	list_for_each_entry(hook, &mark->hooks, link) {
		lanes = loom_of(hook);
		if (lanes)
			err = declare_in(lanes, request, text, is_privileged) ?: err;
	}
	mutex_unlock(&ktape_catalog_lock);
	return err;
}

static int check_declared(const struct ktape_lanes *lanes, const struct ktape_ovni_request *request,
			  bool is_privileged)
{
	if (request->op < KTAPE_OVNI_EMIT)
		return ktape_legend_check_type(&lanes->legend, request->type,
					       request->op != KTAPE_OVNI_SET);
	if (is_own_model(request->mcv[0]))
		return 0;
	if (!takes_models(lanes, is_privileged))
		return -EPERM;
	return ktape_legend_has_model(&lanes->legend, request->mcv[0]) ? 0 : -ESTALE;
}

/* It passes gates that are shut, for the sake of a push that came before they were. */
static void write_pop(struct ktape_lanes *lanes, const struct ktape_ovni_request *request)
{
	struct ktape_moment at;
	struct ktape_lane *lane = ktape_lanes_resume(lanes, &at);

	if (lane && !ktape_ovni_pop(lane, at, request->type, request->value) &&
	    ktape_lanes_now(lanes, current, KTAPE_TO_OPEN, &at))
		ktape_lane_lose(lane, 1);
}

static void write_event(struct ktape_lanes *lanes, const struct ktape_ovni_request *request,
			const void *payload)
{
	const struct ktape_ovni_mark mark = { request->value, request->type };
	struct ktape_moment at;
	struct ktape_lane *lane = ktape_lanes_admit(lanes, &at);

	if (!lane)
		return;
	if (request->length > lanes->channel->attr.max_event_size)
		ktape_lane_lose(lane, 1);
	else if (request->op == KTAPE_OVNI_PUSH)
		ktape_ovni_push(lane, at, mark.type, mark.value);
	else if (request->op == KTAPE_OVNI_SET)
		ktape_ovni_emit(lane, at, "OM=", &mark, sizeof(mark), false);
	else
		ktape_ovni_emit(lane, at, request->mcv, payload, request->length,
				request->op == KTAPE_OVNI_EMIT_JUMBO);
}

static void lose_event(struct ktape_lanes *lanes)
{
	struct ktape_moment at;
	struct ktape_lane *lane = ktape_lanes_admit(lanes, &at);

	if (lane)
		ktape_lane_lose(lane, 1);
}

/* After ESTALE the caller comes again, so then no channel may have the event yet. */
static int emit(const struct ktape_class *mark, const struct ktape_ovni_request *request,
		const void *payload, bool is_privileged)
{
	const struct ktape_hook *hook;
	struct ktape_lanes *lanes;
	int err = 0;

	ktape_lanes_enter_irq();
	list_for_each_entry_lockless(hook, &mark->hooks, link) {
		lanes = loom_of(hook);
		if (lanes && err != -ESTALE)
			err = check_declared(lanes, request, is_privileged) ?: err;
	}
	list_for_each_entry_lockless(hook, &mark->hooks, link) {
		lanes = loom_of(hook);
		if (!lanes || err == -ESTALE)
			continue;
		if (check_declared(lanes, request, is_privileged))
			lose_event(lanes);
		else if (request->op == KTAPE_OVNI_POP)
			write_pop(lanes, request);
		else
			write_event(lanes, request, payload);
	}
	ktape_lanes_leave_irq();
	return err;
}

int ktape_lanes_request(const struct ktape_class *mark, const struct ktape_ovni_request *request)
{
	/* No channel takes more, so each will count such an event as lost without reading it. */
	const size_t length = request->length > KTAPE_MAX_EVENT_SIZE ? 0 : request->length;
	const bool is_privileged =
		request->mcv[0] && ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
	char small[KTAPE_OVNI_MAX_PAYLOAD + 1], *data = small;
	int err;

	if (!is_valid(request))
		return -EINVAL;
	if (length >= sizeof(small))
		data = kvmalloc(length + 1, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!data)
		return -ENOMEM;
	data[length] = '\0';
	if (copy_from_user(data, u64_to_user_ptr(request->data), length))
		err = -EFAULT;
	else if (request->op < KTAPE_OVNI_PUSH)
		err = declare(mark, request, data, is_privileged);
	else
		err = emit(mark, request, data, is_privileged);
	if (data != small)
		kvfree(data);
	return err;
}
