/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_TIMELINE_VIEW_ASSETS_H
#define KTAPE_TIMELINE_VIEW_ASSETS_H

/* The texts of view.html, and of the scripts beside it. */
extern const char view_head[], view_script[];

#endif /* KTAPE_TIMELINE_VIEW_ASSETS_H */
