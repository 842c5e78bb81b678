/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef KTAPE_FLIGHT_H
#define KTAPE_FLIGHT_H

int ktape_flight_init(void);
void ktape_flight_exit(void);

#endif /* KTAPE_FLIGHT_H */
