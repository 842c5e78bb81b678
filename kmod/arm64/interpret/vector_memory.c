// SPDX-License-Identifier: GPL-2.0-or-later
/* Moves the task's vector registers: out of the CPU and back, and to and from memory. */
#include "arm64/interpret/memory.h"
#include "arm64/vector.h"
#include "compat.h"

#define SVCR_STREAMING 1

/* Streaming mode forbids most SIMD instructions. */
bool a64_fetch_vectors(struct a64_machine *m)
{
	if (!system_supports_fpsimd() ||
	    (system_supports_sme() && read_sysreg_s(SYS_SVCR) & SVCR_STREAMING))
		return false;
	ktape_vectors_read((u8(*)[16])m->v);
	m->has_vectors = true;
	return true;
}

/* Only those that changed, since writing one clears the rest of its SVE register. */
void a64_return_vectors(struct a64_machine *m)
{
	/* clang-format off */
	asm volatile(".arch_extension fp\n"
		     ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
		     "	tbz	%w1, #\\n, 1f\n"
		     "	ldr	q\\n, [%0, #16 * \\n]\n"
		     "1:\n"
		     ".endr"
		     : : "r" (m->v), "r" (m->changed_vectors) : "memory");
	/* clang-format on */
}

static unsigned int register_of(struct a64_vector_access access, unsigned int i)
{
	return i ? (access.second + i - 1) % 32 : access.first;
}

static bool load_one(struct a64_machine *m, u64 address, unsigned int scale, u64 words[2])
{
	words[1] = 0;
	return scale == QUAD_SCALE ? load_two(m, address, 3, words) :
				     ktape_pages_load(address, scale, &words[0]);
}

static bool store_one(struct a64_machine *m, u64 address, unsigned int scale, const u64 words[2])
{
	return scale == QUAD_SCALE ? store_two(m, address, 3, words) :
				     ktape_pages_store(address, scale, words[0]);
}

u8 *a64_move_vectors(struct a64_machine *m, u8 *to, struct a64_vector_access access)
{
	const unsigned int size = 1U << access.scale;
	union a64_vector values[4] KTAPE_UNINITIALIZED;
	struct a64_turn turn = { .to = to };
	unsigned int i;

	if (!need_vectors(m) || !may_access(m, access.is_load, access.address, access.count * size))
		return NULL;
	for (i = 0; i < access.count; i++) {
		const u64 address = access.address + i * size;

		values[i] = m->v[register_of(access, i)];
		if (!(access.is_load ? load_one(m, address, access.scale, values[i].d) :
				       store_one(m, address, access.scale, values[i].d)))
			return NULL;
	}
	put_time(m, &turn);
	for (i = 0; i < access.count; i++) {
		const u64 *words = values[i].d;

		if (access.is_load)
			set_vector(m, register_of(access, i), words[0], words[1]);
		put_access(&turn, access.is_load, access.address + i * size, access.scale, words[0],
			   words[1]);
	}
	return turn.to;
}
