// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * /dev/ktape-user, where programs declare and emit events. Its mode alone decides who
 * may, so it must lead to nothing else. A file's private data is an xarray of the
 * events that it has declared, by slot. It holds their slots until it is released.
 */
#include <linux/capability.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/xarray.h>

#include "control/ioctl.h"
#include "control/user_device.h"
#include "source/lane_user.h"
#include "source/user_record.h"
#include "source/user_slots.h"

static int get_entries(struct ktape_field_attr *entries, const struct ktape_event_attr *attr)
{
	const void __user *from = u64_to_user_ptr(attr->entries);
	unsigned int i;
	int err = 0;

	for (i = 0; i < attr->nr_entries && !err; i++, from += attr->entry_size)
		err = copy_struct_from_user(&entries[i], sizeof(*entries), from, attr->entry_size);
	return err;
}

static int get_slot(const void __user *arg)
{
	const bool is_privileged = ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
	struct ktape_field_attr *entries;
	struct ktape_event_attr attr;
	int ret;

	ret = ktape_arg_get(&attr, sizeof(attr), KTAPE_SIZE_V1(ktape_event_attr, entries), arg);
	if (ret)
		return ret;
	if (attr.entry_size < KTAPE_SIZE_V1(ktape_field_attr, value))
		return -EINVAL;
	if (attr.entry_size > PAGE_SIZE || attr.nr_entries > KTAPE_DECLARED_MAX_ENTRIES)
		return -E2BIG;
	entries = kvcalloc(attr.nr_entries, sizeof(*entries), GFP_KERNEL_ACCOUNT);
	if (!entries)
		return -ENOMEM;
	ret = get_entries(entries, &attr) ?: ktape_slot_get(&attr, entries, is_privileged);
	kvfree(entries);
	return ret;
}

static int user_declare(struct xarray *declared, const void __user *arg)
{
	const int slot = get_slot(arg);
	int err;

	if (slot < 0)
		return slot;
	err = xa_insert(declared, slot, (void *)ktape_slot_event(slot), GFP_KERNEL);
	if (err)
		ktape_slot_put(slot);
	/* EBUSY: the file holds the slot already. */
	return err && err != -EBUSY ? err : slot;
}

static int user_emit(struct xarray *declared, const void __user *arg)
{
	const struct ktape_declared *event;
	struct ktape_user_event request;
	int err;

	err = ktape_arg_get(&request, sizeof(request), KTAPE_SIZE_V1(ktape_user_event, record),
			    arg);
	if (err)
		return err;
	if (request.slot == KTAPE_USER_MARK_SLOT)
		event = ktape_slot_event(KTAPE_USER_MARK_SLOT);
	else
		event = xa_load(declared, request.slot);
	return event ? ktape_user_emit(event, u64_to_user_ptr(request.record)) : -ENOENT;
}

static int user_ovni(const void __user *arg)
{
	struct ktape_ovni_request request;
	int err;

	err = ktape_arg_get(&request, sizeof(request), KTAPE_SIZE_V1(ktape_ovni_request, reserved),
			    arg);
	return err ?: ktape_lanes_request(&ktape_slot_event(KTAPE_USER_MARK_SLOT)->class, &request);
}

static long user_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	const void __user *arg = (const void __user *)address;

	switch (command) {
	case KTAPE_IOC_USER_DECLARE:
		return user_declare(file->private_data, arg);
	case KTAPE_IOC_USER_EMIT:
		return user_emit(file->private_data, arg);
	case KTAPE_IOC_USER_OVNI:
		return user_ovni(arg);
	default:
		return -ENOTTY;
	}
}

static ssize_t user_write(struct file *file, const char __user *text, size_t length, loff_t *pos)
{
	if (!length)
		return 0;
	return ktape_user_mark(ktape_slot_event(KTAPE_USER_MARK_SLOT), text, length) ?: length;
}

static int user_mmap(struct file *file, struct vm_area_struct *vma)
{
	return ktape_slots_map_status(vma);
}

static int user_open(struct inode *inode, struct file *file)
{
	struct xarray *declared;

	/* Permission to read the device is not permission to emit. */
	if (!(file->f_mode & FMODE_WRITE))
		return -EACCES;
	declared = kmalloc(sizeof(*declared), GFP_KERNEL_ACCOUNT);
	if (!declared)
		return -ENOMEM;
	xa_init_flags(declared, XA_FLAGS_ACCOUNT);
	file->private_data = declared;
	return stream_open(inode, file);
}

static int user_release(struct inode *inode, struct file *file)
{
	struct xarray *declared = file->private_data;
	const struct ktape_declared *event;
	unsigned long slot;

	xa_for_each(declared, slot, event)
		ktape_slot_put(slot);
	xa_destroy(declared);
	kfree(declared);
	return 0;
}

static const struct file_operations user_fops = {
	.owner = THIS_MODULE,
	.open = user_open,
	.release = user_release,
	.write = user_write,
	.mmap = user_mmap,
	.unlocked_ioctl = user_ioctl,
};

static struct miscdevice user_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ktape-user",
	.fops = &user_fops,
	.mode = 0600,
};

int __init ktape_user_device_init(void)
{
	int err = ktape_slots_init();

	if (err)
		return err;
	err = misc_register(&user_device);
	if (err)
		ktape_slots_exit();
	return err;
}

void ktape_user_device_exit(void)
{
	misc_deregister(&user_device);
	ktape_slots_exit();
}
