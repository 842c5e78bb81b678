// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Filters. The program knows no event's layout: the operands that it names are
 * gathered for it, so one program serves every event that a pattern matches, now
 * or later. struct ktape_operand describes what it sees.
 */
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/glob.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>

#include "format/fetch.h"
#include "source/draft.h"

#define TRUTH_SHIFT 32

struct ktape_filter {
	struct bpf_prog *program;
	struct pid_namespace *namespace;
	u32 nr_operands;
	struct ktape_operand operands[];
};

enum source {
	SOURCE_FIELD,
	SOURCE_TASK_ID, /* a field that must be translated to the filter's namespace */
	SOURCE_TID,
	SOURCE_PID,
	SOURCE_CPU,
	SOURCE_COMM,
	SOURCE_NONE,
};

struct input {
	enum source source;
	const struct ktape_field *field;
	const struct ktape_operand *operand;
	u64 truth; /* its bit in the first word */
};

/* What ktape_binding_accepts_slowly() needs, beyond what filter.h shows. */
struct binding {
	struct pid_namespace *namespace; /* NULL for the initial one */
	struct ktape_stream __percpu *streams;
	struct rcu_head rcu;
	u32 nr_integers;
	u32 nr_inputs;
	struct ktape_binding quick;
	struct input inputs[]; /* the integers, then the strings that the event has */
};

static int count_integers(const struct ktape_filter *filter)
{
	const struct ktape_operand *operand;
	int count = 0;

	for (operand = filter->operands; operand < filter->operands + filter->nr_operands;
	     operand++) {
		if (operand->kind > KTAPE_OPERAND_GLOB ||
		    !memchr(operand->name, '\0', sizeof(operand->name)) ||
		    !memchr(operand->text, '\0', sizeof(operand->text)))
			return -EINVAL;
		count += operand->kind == KTAPE_OPERAND_INTEGER;
	}
	return count > KTAPE_MAX_INTEGER_OPERANDS ? -E2BIG : count;
}

/* A program that only computes is safe in any context, and needs none of a tracepoint's guards. */
static bool only_computes(const struct bpf_prog *program, u32 nr_words)
{
	u32 i;

	for (i = 0; i < program->len; i++) {
		if (program->insnsi[i].code == (BPF_JMP | BPF_CALL))
			return false;
	}
	return !program->aux->used_map_cnt && !program->aux->used_btf_cnt &&
	       program->aux->max_ctx_offset <= nr_words * sizeof(u64);
}

struct ktape_filter *ktape_filter_create(int fd, const struct ktape_operand __user *operands,
					 u32 nr_operands)
{
	struct ktape_filter *filter;
	int ret;

	if (nr_operands > KTAPE_MAX_OPERANDS)
		return ERR_PTR(-E2BIG);
	filter = kvmalloc(struct_size(filter, operands, nr_operands), GFP_KERNEL);
	if (!filter)
		return ERR_PTR(-ENOMEM);
	filter->nr_operands = nr_operands;
	ret = copy_from_user(filter->operands, operands, nr_operands * sizeof(*operands)) ?
		      -EFAULT :
		      count_integers(filter);
	if (ret < 0)
		goto err_free;

	filter->program = bpf_prog_get_type(fd, BPF_PROG_TYPE_RAW_TRACEPOINT);
	if (IS_ERR(filter->program)) {
		ret = PTR_ERR(filter->program);
		goto err_free;
	}
	if (!only_computes(filter->program, 1 + ret)) {
		ret = -EINVAL;
		goto err_put_program;
	}
	filter->namespace = get_pid_ns(task_active_pid_ns(current));
	return filter;

err_put_program:
	bpf_prog_put(filter->program);
err_free:
	kvfree(filter);
	return ERR_PTR(ret);
}

void ktape_filter_free(struct ktape_filter *filter)
{
	if (!filter)
		return;
	put_pid_ns(filter->namespace);
	bpf_prog_put(filter->program);
	kvfree(filter);
}

static enum source find_source(const struct ktape_operand *operand, const struct ktape_field *field)
{
	static const char *const names[] = { "tid", "pid", "cpu", "comm" };
	const bool is_integer = operand->kind == KTAPE_OPERAND_INTEGER;
	int index;

	if (field && is_integer)
		return ktape_field_is_scalar(field) ? SOURCE_FIELD : SOURCE_NONE;
	if (field)
		return field->type == KTAPE_TYPE_STRING ? SOURCE_FIELD : SOURCE_NONE;
	index = match_string(names, ARRAY_SIZE(names), operand->name + (operand->name[0] == '$'));
	if (index < 0 || (SOURCE_TID + index == SOURCE_COMM) == is_integer)
		return SOURCE_NONE;
	return SOURCE_TID + index;
}

static void add_inputs(struct binding *binding, const struct ktape_filter *filter,
		       const struct ktape_fields *fields, bool integers)
{
	u32 i;

	for (i = 0; i < filter->nr_operands; i++) {
		const struct ktape_operand *operand = &filter->operands[i];
		const struct ktape_field *field = ktape_fields_find(fields, operand->name);
		enum source source = find_source(operand, field);

		if ((operand->kind == KTAPE_OPERAND_INTEGER) != integers ||
		    (!integers && source == SOURCE_NONE))
			continue;
		if (source != SOURCE_NONE)
			binding->quick.present |= BIT_ULL(i);
		if (source == SOURCE_FIELD && field->flags & KTAPE_FIELD_IS_TASK_ID &&
		    binding->namespace)
			source = SOURCE_TASK_ID;
		binding->inputs[binding->nr_inputs++] =
			(struct input){ source, field, operand, BIT_ULL(TRUTH_SHIFT + i) };
	}
}

/* Returns false if @input is more than one load of 4 or 8 bytes. */
static bool plan_load(struct ktape_load *load, const struct input *input)
{
	const struct ktape_field *field = input->field;

	*load = (struct ktape_load){ .mask = U32_MAX, .is_of_task = true };
	switch (input->source) {
	case SOURCE_NONE:
		load->mask = 0;
		return true;
	case SOURCE_TID:
		load->offset = offsetof(struct task_struct, pid);
		return true;
	case SOURCE_PID:
		load->offset = offsetof(struct task_struct, tgid);
		return true;
	case SOURCE_FIELD:
		*load = (struct ktape_load){ .offset = field->offset,
					     .mask = U64_MAX,
					     .is_wide = field->size == sizeof(u64) };
		if (field->flags & KTAPE_FIELD_IS_SIGNED)
			load->truth = input->truth;
		else if (!load->is_wide)
			load->mask = U32_MAX;
		return !field->bits && field->size >= sizeof(u32);
	default:
		return false;
	}
}

static void plan_loads(struct binding *binding)
{
	u32 i;

	if (binding->namespace || !binding->nr_integers ||
	    binding->nr_inputs > binding->nr_integers)
		return;
	for (i = 0; i < binding->nr_integers; i++) {
		if (!plan_load(&binding->quick.loads[i], &binding->inputs[i]))
			return;
	}
	binding->quick.end = binding->quick.loads + binding->nr_integers;
}

/* @streams are those of the channel. Returns NULL if there is no memory. */
struct ktape_binding *ktape_filter_bind(const struct ktape_filter *filter,
					const struct ktape_fields *fields,
					struct ktape_stream __percpu *streams)
{
	struct binding *binding =
		kzalloc(struct_size(binding, inputs, filter->nr_operands), GFP_KERNEL);

	if (!binding)
		return NULL;
	binding->quick.run = filter->program->bpf_func;
	binding->quick.instructions = filter->program->insnsi;
	binding->namespace = filter->namespace == &init_pid_ns ? NULL : filter->namespace;
	binding->streams = streams;
	add_inputs(binding, filter, fields, true);
	binding->nr_integers = binding->nr_inputs;
	add_inputs(binding, filter, fields, false);
	plan_loads(binding);
	return &binding->quick;
}

void ktape_binding_free_later(struct ktape_binding *quick)
{
	struct binding *binding = container_of(quick, struct binding, quick);

	if (quick)
		kfree_rcu(binding, rcu);
}

/* An integer as the initial PID namespace has it. Sets its bit in @first if it is negative. */
static u64 get_integer(const struct input *input, const void *record, u64 *first)
{
	u64 value;

	switch (input->source) {
	case SOURCE_TID:
		return current->pid;
	case SOURCE_PID:
		return current->tgid;
	case SOURCE_CPU:
		return raw_smp_processor_id();
	case SOURCE_NONE:
		return 0;
	default:
		value = ktape_field_integer(input->field, record);
		if ((s64)value < 0 && input->field->flags & KTAPE_FIELD_IS_SIGNED)
			*first |= input->truth;
		return value;
	}
}

static u64 translate_task_id(u64 id, struct pid_namespace *namespace)
{
	if ((s64)id <= 0)
		return id;
	rcu_read_lock();
	id = pid_nr_ns(find_pid_ns(id, &init_pid_ns), namespace);
	rcu_read_unlock();
	return id;
}

static bool text_matches(const struct ktape_operand *operand, const char *text)
{
	return operand->kind == KTAPE_OPERAND_GLOB ? glob_match(operand->text, text) :
						     !strcmp(operand->text, text);
}

/* Returns -EBUSY if there is nowhere to copy the string to. */
static int string_matches(const struct binding *binding, const struct input *input,
			  struct ktape_source_record record)
{
	const struct ktape_stream *stream = raw_cpu_ptr(binding->streams);
	char *text;
	int ret;

	/* Its last byte is always a NUL. */
	if (input->source == SOURCE_COMM)
		return text_matches(input->operand, current->comm);
	text = (char *)ktape_scratch_get(stream);
	if (!text)
		return -EBUSY;
	text[ktape_fetch_string(input->field, record, text, stream->channel->scratch_size - 1)] =
		'\0';
	ret = text_matches(input->operand, text);
	ktape_scratch_put();
	return ret;
}

bool ktape_binding_accepts_slowly(const struct ktape_binding *quick,
				  struct ktape_source_record record)
{
	const struct binding *binding = container_of(quick, struct binding, quick);
	u64 words[1 + KTAPE_MAX_INTEGER_OPERANDS] = { quick->present };
	u32 i;

	for (i = 0; i < binding->nr_integers; i++) {
		const struct input *input = &binding->inputs[i];

		words[1 + i] = get_integer(input, record.data, &words[0]);
		if (binding->namespace && input->source >= SOURCE_TASK_ID &&
		    input->source <= SOURCE_PID)
			words[1 + i] = translate_task_id(words[1 + i], binding->namespace);
	}
	for (; i < binding->nr_inputs; i++) {
		const int ret = string_matches(binding, &binding->inputs[i], record);

		/* The writer has no scratch area either, and counts the event as lost. */
		if (ret < 0)
			return true;
		if (ret)
			words[0] |= binding->inputs[i].truth;
	}
	return quick->run(words, quick->instructions);
}
