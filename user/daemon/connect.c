// SPDX-License-Identifier: GPL-2.0-or-later
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <ktape/ktape.h>

#include "base/message.h"
#include "daemon/connect.h"

static bool file_has(const char *path, const char *word)
{
	FILE *file = fopen(path, "re");
	char line[128];
	bool has_word;

	if (!file)
		return false;
	has_word = fgets(line, sizeof(line), file) && strstr(line, word);
	fclose(file);
	return has_word;
}

/* insmod itself says only "Key was rejected by service", or "Operation not permitted". */
static int refuse_missing_module(void)
{
	static const char lockdown[] = "/sys/kernel/security/lockdown";

	if (file_has(lockdown, "[confidentiality]"))
		return fail(LOCKED_DOWN);
	say("the ktape module is not loaded; run 'sudo insmod ktape.ko' or 'sudo modprobe ktape'");
	if (file_has(lockdown, "[integrity]") ||
	    file_has("/sys/module/module/parameters/sig_enforce", "Y"))
		say("this kernel loads only signed modules; DKMS signs it, and the kernel trusts that key after 'sudo mokutil --import /var/lib/dkms/mok.pub' and a reboot");
	return -1;
}

int connect_device(void)
{
	const int device = ktape_open();

	switch (device) {
	case -ENOENT:
	case -ENODEV:
	case -ENXIO:
		if (access(KTAPE_SYSFS, F_OK))
			return refuse_missing_module();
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
