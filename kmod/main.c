// SPDX-License-Identifier: GPL-2.0-or-later
/* Loading attaches nothing: only a session costs anything. */
#include <linux/module.h>
#include <linux/stringify.h>

#include "control/files.h"
#include "control/flight.h"
#include "control/sysfs.h"
#include "control/user_device.h"
#include "source/builtin.h"
#include "source/generic.h"
#include "source/syscall.h"

#ifndef CONFIG_64BIT
#error "ktape needs a 64-bit kernel"
#endif
#ifndef CONFIG_TRACEPOINTS
#error "ktape needs a kernel with CONFIG_TRACEPOINTS"
#endif

static int __init ktape_init(void)
{
	int err;

	ktape_memory_init();
	ktape_builtins_init();
	err = ktape_generic_init();
	if (err)
		return err;
	err = ktape_syscalls_init() ?: ktape_channels_init();
	if (err)
		goto err_exit_sources;
	err = ktape_journals_init();
	if (err)
		goto err_exit_channels;
	err = ktape_sysfs_init();
	if (err)
		goto err_exit_journals;
	err = ktape_flight_init() ?: ktape_device_init();
	if (err)
		goto err_exit_sysfs;
	err = ktape_user_device_init();
	if (err)
		goto err_exit_device;
	ktape_sessions_allow();
	return 0;

err_exit_device:
	ktape_device_exit();
err_exit_sysfs:
	ktape_sysfs_exit();
	ktape_flight_exit();
err_exit_journals:
	ktape_journals_exit();
err_exit_channels:
	ktape_channels_exit();
err_exit_sources:
	ktape_generic_exit();
	ktape_syscalls_exit();
	return err;
}

static void __exit ktape_exit(void)
{
	ktape_device_exit();
	ktape_sysfs_exit();
	ktape_flight_exit();
	ktape_hints_exit();
	ktape_user_device_exit();
	ktape_journals_exit();
	ktape_channels_exit();
	ktape_generic_exit();
	ktape_syscalls_exit();
}

module_init(ktape_init);
module_exit(ktape_exit);

MODULE_DESCRIPTION("Packetized per-CPU tracer");
MODULE_VERSION(__stringify(KTAPE_VERSION_MAJOR) "." __stringify(KTAPE_VERSION_MINOR));
MODULE_LICENSE("GPL");
