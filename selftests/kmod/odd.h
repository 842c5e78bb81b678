/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tracepoints with the shapes that are rare in a kernel, or found only in its drivers. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM odd

#if !defined(KTAPE_ODD_H) || defined(TRACE_HEADER_MULTI_READ)
#define KTAPE_ODD_H

#include <linux/in.h>
#include <linux/tracepoint.h>

/* clang-format off */
TRACE_EVENT(odd_twelve,
	TP_PROTO(int a, int b, int c, int d, int e, int f, int g, int h, s8 i, long j, u16 k, int l),
	TP_ARGS(a, b, c, d, e, f, g, h, i, j, k, l),
	TP_STRUCT__entry(__field(int, sum) __field(s8, i) __field(long, j) __field(u16, k)
			 __field(int, l)),
	TP_fast_assign(__entry->sum = a + b + c + d + e + f + g + h; __entry->i = i; __entry->j = j;
		       __entry->k = k; __entry->l = l),
	TP_printk("%d %d %ld %#x %d", __entry->sum, __entry->i, __entry->j, __entry->k, __entry->l)
);

TRACE_EVENT(odd_shapes,
	TP_PROTO(const char *pointer),
	TP_ARGS(pointer),
	TP_STRUCT__entry(__dynamic_array(char, ring, 4) __field(u32, ring)
			 __rel_dynamic_array(s16, levels, 2) __array(char, disk, 8)
			 __array(char, mac, 6) __field_struct(struct sockaddr_in, peer)
			 __field(const char *, pointer)),
	TP_fast_assign(memcpy(__get_dynamic_array(ring), "gfx", 4); __entry->ring = 7;
		       memcpy(__get_rel_dynamic_array(levels), ((s16[]){ -1, 2 }), 2 * sizeof(s16));
		       memcpy(__entry->disk, "sda\0left", 8); memcpy(__entry->mac, "\1\0\3\4\5\6", 6);
		       memset(&__entry->peer, 0, sizeof(__entry->peer));
		       __entry->peer.sin_addr.s_addr = htonl(9); __entry->pointer = pointer),
	TP_printk("%s %u %%s %s %pM %s %s", __get_str(ring), __entry->ring, kbasename(__entry->disk),
		  __entry->mac, __entry->peer.sin_port ? "port" : "none", __entry->pointer)
);
/* clang-format on */

#endif /* KTAPE_ODD_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#include <trace/define_trace.h>
