// SPDX-License-Identifier: GPL-2.0-or-later
/* A second file that sees the same declarations as own_subject.c. */
#include "guest/own_events.h"

void emit_every_kind(void)
{
	static const uint32_t words[] = { 0xbeef, 0xffffffff };
	static const int64_t longs[] = { -1 };

	ktape_trace(test, numbers, .tiny = -128, .least = INT64_MIN, .word = 65535,
		    .most = UINT64_MAX, .truth = true, .mask = 0xf00d, .address = (void *)0x1234,
		    .single = -1.5f, .twice = 1e100, .mood = SAD, .level = UINT64_MAX, .low = 0xfd,
		    .wide = INT32_MIN, .between = 9, .last = -1);
	ktape_trace(test, compound, .string = "one", .bad = (const char *)8,
		    .full = { 'a', 'b', 'c' }, .pair = { 0.25, -8 }, .words = { words, 2 },
		    .a = { .flag = 1, .b.c.d = { "deep", { longs, 1 }, 2 }, .after = 6 },
		    .end = 77);
	ktape_trace(test, empty);
}
