// SPDX-License-Identifier: GPL-2.0-or-later
/* /dev/ktape. */
#include <linux/capability.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "control/files.h"
#include "control/ioctl.h"

#define MAX_CPUS_SIZE SZ_8K

static int device_info(void __user *arg)
{
	struct ktape_info info;
	int err;

	err = ktape_arg_get(&info, sizeof(info), KTAPE_SIZE_V1(ktape_info, memory_limit), arg);
	if (err)
		return err;
	info.features = __is_defined(KTAPE_HINTS) ? KTAPE_FEATURE_HINTS : 0;
	info.features |= __is_defined(KTAPE_GENERIC) ? KTAPE_FEATURE_TRACEPOINTS : 0;
	info.version_major = KTAPE_VERSION_MAJOR;
	info.version_minor = KTAPE_VERSION_MINOR;
	info.memory_used = ktape_memory_used();
	info.memory_limit = ktape_memory_limit();
	return ktape_arg_put(arg, &info);
}

static int device_event_list(void __user *arg)
{
	struct ktape_textbuf text = {};
	const int err = ktape_catalog_list(&text) ?: ktape_text_put(arg, &text);

	ktape_text_free(&text);
	return err;
}

static int device_describe(void __user *arg)
{
	struct ktape_event_query query;
	struct ktape_textbuf text = {};
	int err;

	err = ktape_query_get(&query, arg);
	err = err ?: ktape_catalog_describe(query.pattern, NULL, &text);
	err = err ?: ktape_query_put(arg, &query, &text);
	ktape_text_free(&text);
	return err;
}

/* Returns -ENXIO if the caller names a CPU that is not there. */
static int get_cpus(struct cpumask *cpus, const struct ktape_session_attr *attr)
{
	unsigned int cpu;
	int err = 0;
	u8 *bytes;

	if (!attr->cpus_size) {
		cpumask_copy(cpus, cpu_possible_mask);
		return 0;
	}
	if (attr->cpus_size > MAX_CPUS_SIZE)
		return -E2BIG;
	bytes = memdup_user(u64_to_user_ptr(attr->cpus), attr->cpus_size);
	if (IS_ERR(bytes))
		return PTR_ERR(bytes);

	for (cpu = 0; cpu < attr->cpus_size * BITS_PER_BYTE && !err; cpu++) {
		if (!(bytes[cpu / BITS_PER_BYTE] & BIT(cpu % BITS_PER_BYTE)))
			continue;
		if (cpu < nr_cpu_ids && cpu_present(cpu))
			cpumask_set_cpu(cpu, cpus);
		else
			err = -ENXIO;
	}
	kfree(bytes);
	return !err && cpumask_empty(cpus) ? -EINVAL : err;
}

static int device_create_session(const void __user *arg)
{
	struct ktape_session_request request = {};
	struct ktape_session_attr *attr = &request.attr;
	struct ktape_session *session;
	cpumask_var_t cpus;
	int err, fd;

	err = ktape_arg_get(attr, sizeof(*attr), KTAPE_SIZE_V1(ktape_session_attr, cpus), arg);
	if (err)
		return err;
	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return -ENOMEM;
	err = get_cpus(cpus, attr);
	request.cpus = cpus;
	session = err ? ERR_PTR(err) : ktape_session_create(&request);
	free_cpumask_var(cpus);
	if (IS_ERR(session))
		return PTR_ERR(session);

	fd = ktape_session_open(session, attr->flags & KTAPE_SESSION_PERSIST ? KTAPE_ROLE_VISITOR :
									       KTAPE_ROLE_OWNER);
	if (fd < 0)
		ktape_session_destroy(session);
	ktape_session_put(session);
	return fd;
}

static int device_open_session(const void __user *arg)
{
	struct ktape_session_name name;
	struct ktape_session *session;
	int ret;

	ret = ktape_arg_get(&name, sizeof(name), KTAPE_SIZE_V1(ktape_session_name, name), arg);
	if (ret)
		return ret;
	session = ktape_session_find(name.name);
	if (IS_ERR(session))
		return PTR_ERR(session);
	ret = ktape_session_open(session, KTAPE_ROLE_VISITOR);
	ktape_session_put(session);
	return ret;
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	void __user *arg = (void __user *)address;

	switch (command) {
	case KTAPE_IOC_INFO:
		return device_info(arg);
	case KTAPE_IOC_EVENT_LIST:
		return device_event_list(arg);
	case KTAPE_IOC_EVENT_DESCRIBE:
		return device_describe(arg);
	case KTAPE_IOC_SESSION_CREATE:
		return device_create_session(arg);
	case KTAPE_IOC_SESSION_OPEN:
		return device_open_session(arg);
	default:
		return -ENOTTY;
	}
}

/* A trace shows every task's doings, so the file's mode alone is not enough. */
static int device_open(struct inode *inode, struct file *file)
{
	return capable(CAP_SYS_ADMIN) ? 0 : -EPERM;
}

static const struct file_operations device_fops = {
	.owner = THIS_MODULE,
	.open = device_open,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ktape",
	.fops = &device_fops,
	.mode = 0600,
};

int __init ktape_device_init(void)
{
	return misc_register(&device);
}

void ktape_device_exit(void)
{
	misc_deregister(&device);
}
