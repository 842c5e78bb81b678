// SPDX-License-Identifier: GPL-2.0-or-later
#include <stdio.h>

#include <qemu-plugin.h>

#include "qemu/guest.h"

static struct qemu_plugin_register *handles[NR_GUEST_REGISTERS];

/* QEMU's own, which are those of GDB. */
static void get_name(enum guest_register reg, bool has_sve, char *name, size_t size)
{
	static const char *const names[NR_GUEST_REGISTERS] = {
		[GUEST_SP] = "sp",
		[GUEST_P0 + A64_FFR] = "ffr",
		[GUEST_PC] = "pc",
		[GUEST_PSTATE] = "cpsr",
		[GUEST_VG] = "vg",
		[GUEST_FPCR] = "fpcr",
		[GUEST_FPSR] = "fpsr",
		[GUEST_TPIDR_EL0] = "TPIDR_EL0",
		[GUEST_TPIDRRO_EL0] = "TPIDRRO_EL0",
		[GUEST_TTBR0_EL1] = "TTBR0_EL1",
		[GUEST_ELR_EL1] = "ELR_EL1",
		[GUEST_SPSR_EL1] = "SPSR_EL1",
		[GUEST_ESR_EL1] = "ESR_EL1",
		[GUEST_TPIDR_EL1] = "TPIDR_EL1",
		[GUEST_SP_EL0] = "SP_EL0",
		[GUEST_VBAR_EL1] = "VBAR",
		[GUEST_CONTEXTIDR_EL1] = "CONTEXTIDR_EL1",
	};

	if (names[reg])
		snprintf(name, size, "%s", names[reg]);
	else if (reg < GUEST_SP)
		snprintf(name, size, "x%d", reg - GUEST_X0);
	else if (reg < GUEST_P0)
		snprintf(name, size, "%c%d", has_sve ? 'z' : 'v', reg - GUEST_Z0);
	else
		snprintf(name, size, "p%d", reg - GUEST_P0);
}

/* Later releases give some registers the suffix that the architecture does. */
static struct qemu_plugin_register *find(const GArray *all, const char *name)
{
	for (unsigned int i = 0; i < all->len; i++) {
		const qemu_plugin_reg_descriptor *one =
			&g_array_index(all, qemu_plugin_reg_descriptor, i);
		const size_t length = strlen(name);

		if (!strncmp(one->name, name, length) &&
		    (!one->name[length] || !strcmp(one->name + length, "_EL1")))
			return one->handle;
	}
	return NULL;
}

static GByteArray *own_bytes(void)
{
	static __thread GByteArray *bytes;

	bytes = bytes ?: g_byte_array_new();
	bytes->len = 0;
	return bytes;
}

static const GByteArray *fetch(enum guest_register reg)
{
	GByteArray *bytes = own_bytes();

	if (handles[reg])
		qemu_plugin_read_register(handles[reg], bytes);
	return bytes;
}

uint32_t guest_find_registers(void)
{
	GArray *all = qemu_plugin_get_registers();
	const bool has_sve = find(all, "z0");

	for (enum guest_register reg = 0; reg < NR_GUEST_REGISTERS; reg++) {
		char name[32];

		get_name(reg, has_sve, name, sizeof(name));
		handles[reg] = find(all, name);
	}
	g_array_free(all, true);
	return handles[GUEST_X0] ? MAX(fetch(GUEST_Z0)->len, A64_MIN_VECTOR) : 0;
}

void guest_read_bytes(enum guest_register reg, void *to, size_t size)
{
	const GByteArray *bytes = fetch(reg);

	memset(to, 0, size);
	if (bytes->len)
		memcpy(to, bytes->data, MIN(size, bytes->len));
}

uint64_t guest_read(enum guest_register reg)
{
	const GByteArray *bytes = fetch(reg);
	uint64_t value = 0;

	if (bytes->len >= sizeof(value))
		memcpy(&value, bytes->data, sizeof(value));
	else if (bytes->len)
		memcpy(&value, bytes->data, sizeof(uint32_t));
	return value;
}

void guest_read_general(struct a64_regs *regs)
{
	for (enum guest_register reg = GUEST_X0; reg <= GUEST_SP; reg++)
		regs->x[reg - GUEST_X0] = guest_read(reg);
}

bool guest_read_memory(uint64_t address, void *to, size_t size)
{
	GByteArray *bytes = own_bytes();

	if (size && !qemu_plugin_read_memory_vaddr(address, bytes, size))
		return false;
	if (size)
		memcpy(to, bytes->data, size);
	return true;
}
