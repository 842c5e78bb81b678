// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The kernel gives only the name of the type for a system call's argument and for
 * the element of a dynamic array. The compiler fills in this table of such names.
 */
#include <linux/aio_abi.h>
#include <linux/ctype.h>
#include <linux/fs.h>
#include <linux/key.h>
#include <linux/overflow.h>
#include <linux/quota.h>
#include <linux/string.h>

#include "source/ctype.h"

#define TYPE(type)                                        \
	{                                                 \
#type, sizeof(type), is_signed_type(type) \
	}

static const struct {
	const char *name;
	u8 size;
	bool is_signed;
} types[] = {
	TYPE(char),
	TYPE(short),
	TYPE(int),
	TYPE(long),
	TYPE(bool),
	TYPE(u8),
	TYPE(u16),
	TYPE(u32),
	TYPE(u64),
	TYPE(s8),
	TYPE(s16),
	TYPE(s32),
	TYPE(s64),
	TYPE(uint8_t),
	TYPE(uint16_t),
	TYPE(uint32_t),
	TYPE(uint64_t),
	TYPE(int8_t),
	TYPE(int16_t),
	TYPE(int32_t),
	TYPE(int64_t),
	TYPE(uint),
	TYPE(ulong),
	TYPE(size_t),
	TYPE(ssize_t),
	TYPE(off_t),
	TYPE(loff_t),
	TYPE(pid_t),
	TYPE(uid_t),
	TYPE(gid_t),
	TYPE(qid_t),
	TYPE(umode_t),
	TYPE(dev_t),
	TYPE(clockid_t),
	TYPE(timer_t),
	TYPE(mqd_t),
	TYPE(key_t),
	TYPE(key_serial_t),
	TYPE(aio_context_t),
	TYPE(dma_addr_t),
	TYPE(phys_addr_t),
	TYPE(sector_t),
	{ "enum", sizeof(int), true },
	{ "rwf_t", sizeof(int), true },
	{ "le16", sizeof(u16) },
	{ "le32", sizeof(u32) },
	{ "le64", sizeof(u64) },
	{ "be16", sizeof(u16) },
	{ "be32", sizeof(u32) },
	{ "be64", sizeof(u64) },
	{ "cpumask_t", sizeof(long) },
};

static bool is_word(const char *word, size_t length, const char *name)
{
	return !strncmp(word, name, length) && !name[length];
}

static void take_word(struct ktape_ctype *type, const char *word, size_t length)
{
	size_t i;

	/* Of "long int" and "short int", the first word counts. */
	for (i = 0; i < ARRAY_SIZE(types) && !type->size; i++) {
		if (is_word(word, length, types[i].name)) {
			type->size = types[i].size;
			type->is_signed = types[i].is_signed;
		}
	}
	type->is_const |= is_word(word, length, "const");
	type->is_char |= is_word(word, length, "char");
}

/* Words that mean nothing here, such as attributes, are passed over. So is all from a '['. */
struct ktape_ctype ktape_ctype_parse(const char *name)
{
	bool says_signed = false, says_unsigned = false;
	struct ktape_ctype type = {};
	unsigned int nr_stars = 0;

	while (*name && *name != '[') {
		size_t length = 0;

		name += strspn(name, "_");
		while (isalnum(name[length]) || name[length] == '_')
			length++;
		take_word(&type, name, length);
		says_signed |= is_word(name, length, "signed");
		says_unsigned |= is_word(name, length, "unsigned");
		nr_stars += *name == '*';
		name += length ?: !!*name;
	}

	if (says_signed || says_unsigned) {
		type.size = type.size ?: sizeof(int);
		type.is_signed = says_signed;
		type.is_char = false;
	}
	if (nr_stars) {
		type.size = sizeof(void *);
		type.is_signed = false;
		type.is_pointer = true;
		type.is_char &= nr_stars == 1;
	}
	return type;
}
