// SPDX-License-Identifier: GPL-2.0-or-later
#include "timeline/view_assets.h"

__asm__(".pushsection .rodata\n"
	".global view_head, view_script\n"
	"view_head:\n"
	".incbin \"user/timeline/view.html\"\n"
	".byte 0\n"
	"view_script:\n"
	".incbin \"user/timeline/view_data.js\"\n"
	".incbin \"user/timeline/view_timeline.js\"\n"
	".incbin \"user/timeline/view_flame.js\"\n"
	".incbin \"user/timeline/view.js\"\n"
	".byte 0\n"
	".popsection\n");
