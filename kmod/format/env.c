// SPDX-License-Identifier: GPL-2.0-or-later
/* The metadata's env block: where a trace was made, and what a reader may rely on. */
#include <linux/ctype.h>
#include <linux/dmi.h>
#include <linux/fs.h>
#include <linux/of.h>
#include <linux/utsname.h>
#include <linux/uuid.h>
#include <xen/xen.h>
#ifdef CONFIG_ARM64
#include <linux/arm-smccc.h>
#include <asm/hypervisor.h>
#endif

#include <ktape/ctf.h>

#include "format/env.h"
#include "format/state_rules.h"

/* Readers disagree about numeric escapes, so control characters become '?'. */
static int add_string(struct ktape_textbuf *text, const char *key, const char *value)
{
	char quoted[2 * __NEW_UTS_LEN + 1];
	size_t length = 0, i;

	for (i = 0; i < __NEW_UTS_LEN; i++) {
		const char c = READ_ONCE(value[i]);

		if (!c)
			break;
		if (c == '"' || c == '\\')
			quoted[length++] = '\\';
		quoted[length++] = isascii(c) && iscntrl(c) ? '?' : c;
	}
	quoted[length] = '\0';
	return ktape_text_add(text, "\t%s = \"%s\";\n", key, quoted);
}

/* The kernel offers it nowhere else. */
static int add_boot_id(struct ktape_textbuf *text)
{
	struct file *file = filp_open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_NONBLOCK, 0);
	char id[UUID_STRING_LEN + 1] = "";
	loff_t position = 0;

	if (!IS_ERR(file)) {
		kernel_read(file, id, UUID_STRING_LEN, &position);
		filp_close(file, NULL);
	}
	return add_string(text, "boot_id", uuid_is_valid(id) ? id : "unknown");
}

static const char *hypervisor_name(void)
{
#ifdef CONFIG_X86
	static const char *const signatures[][2] = {
		{ "KVMKVMKVM", "kvm" },	      { "TCGTCGTCGTCG", "qemu" },
		{ "XenVMMXenVMM", "xen" },    { "Microsoft Hv", "hyperv" },
		{ "VMwareVMware", "vmware" }, { "VBoxVBoxVBox", "virtualbox" },
	};
	u32 words[4];
	size_t i;

	if (!boot_cpu_has(X86_FEATURE_HYPERVISOR))
		return "none";
	cpuid(0x40000000, &words[0], &words[1], &words[2], &words[3]);
	for (i = 0; i < ARRAY_SIZE(signatures); i++) {
		if (!strncmp((const char *)&words[1], signatures[i][0], 3 * sizeof(u32)))
			return signatures[i][1];
	}
#elif defined(CONFIG_ARM64)
	if (kvm_arm_hyp_service_available(ARM_SMCCC_KVM_FUNC_FEATURES))
		return "kvm";
	if (is_kernel_in_hyp_mode())
		return "none";
#endif
	if (xen_domain())
		return "xen";
	if (of_machine_is_compatible("linux,dummy-virt") || dmi_match(DMI_SYS_VENDOR, "QEMU"))
		return "qemu";
	return "unknown";
}

static int add_machine(struct ktape_textbuf *text)
{
	const struct new_utsname *uts = init_utsname();

	if (add_string(text, "hostname", uts->nodename) || add_boot_id(text) ||
	    add_string(text, "sysname", uts->sysname) ||
	    add_string(text, "kernel_release", uts->release) ||
	    add_string(text, "kernel_version", uts->version) ||
	    add_string(text, "machine", uts->machine) ||
	    add_string(text, "hypervisor", hypervisor_name()))
		return -ENOMEM;
	return ktape_text_add(
		text, "\tword_size = %d;\n\tbyte_order = \"%s\";\n\tpage_size = %lu;\n",
		BITS_PER_LONG, IS_ENABLED(CONFIG_CPU_BIG_ENDIAN) ? "big" : "little", PAGE_SIZE);
}

static int add_time(struct ktape_textbuf *text, const struct ktape_clock *clock)
{
	static const char *const names[] = {
		[KTAPE_SOURCE_COUNTER] = "counter",
		[KTAPE_SOURCE_MONOTONIC] = "monotonic",
		[KTAPE_SOURCE_BOOT] = "boot",
	};

	return ktape_text_add(text,
			      "\tclock_source = \"%s\";\n\tclock_counts_suspend = %d;\n"
			      "\tclock_monotonic_offset_ns = %lld;\n"
			      "\torder_in_stream = \"exact\";\n\torder_across_cpus = \"clock\";\n",
			      names[clock->source], clock->source != KTAPE_SOURCE_MONOTONIC,
			      clock->monotonic_offset_ns);
}

/* @clock is new. */
int ktape_env_add(struct ktape_textbuf *text, const struct ktape_clock *clock, const char *session)
{
	size_t i;

	if (ktape_text_add(text,
			   "env {\n\tdomain = \"kernel\";\n\ttracer_name = \"ktape\";\n"
			   "\ttracer_major = %d;\n\ttracer_minor = %d;\n\tktape_layout = %d;\n",
			   KTAPE_VERSION_MAJOR, KTAPE_VERSION_MINOR, KTAPE_CTF_LAYOUT) ||
	    add_string(text, "trace_name", session) || add_machine(text) || add_time(text, clock))
		return -ENOMEM;
	for (i = 0; i < ARRAY_SIZE(ktape_state_rules); i++) {
		if (ktape_text_add(text, "\tstate_rule_%zu = \"%s\";\n", i, ktape_state_rules[i]))
			return -ENOMEM;
	}
	return ktape_text_add(text, "};\n\n");
}
