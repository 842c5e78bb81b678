/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Replaces daemons that were killed. */
#ifndef KTAPE_REVIVE_H
#define KTAPE_REVIVE_H

enum revival {
	REVIVAL_NOT_NEEDED,
	REVIVAL_DONE,
	REVIVAL_FAILED,
};

/* They say what they have done. The second does nothing for a user without privilege. */
enum revival revive(int session);
void revive_all(void);

#endif /* KTAPE_REVIVE_H */
