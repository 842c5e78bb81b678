// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include <ktape/ktape.h>

#include "daemon/connect.h"
#include "daemon/message.h"

int connect_device(void)
{
	const int device = ktape_open();

	switch (device) {
	case -ENOENT:
	case -ENODEV:
	case -ENXIO:
		if (access(KTAPE_SYSFS, F_OK))
			return fail(
				"the ktape module is not loaded; run 'sudo insmod ktape.ko' or 'sudo modprobe ktape'");
		return fail("the module is loaded but " KTAPE_DEVICE
			    " is missing; mount devtmpfs, or pass the device into this container");
	case -EACCES:
	case -EPERM:
		return fail("no permission to open " KTAPE_DEVICE
			    "; run this as root (sudo), with CAP_SYS_ADMIN");
	default:
		return device < 0 ? fail("cannot open " KTAPE_DEVICE ": %s", strerror(-device)) :
				    device;
	}
}

int connect_session(const char *name)
{
	const int device = connect_device();
	int session;

	if (device < 0)
		return -1;
	session = ktape_session_open(device, name);
	close(device);
	if (session == -ENOENT)
		return fail("there is no session '%s'; 'ktape status' lists them", name);
	if (session < 0)
		return fail("cannot open session '%s': %s", name, strerror(-session));
	return session;
}
