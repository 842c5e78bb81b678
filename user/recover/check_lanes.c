// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/legend.h"
#include "daemon/records.h"
#include "recover/check_formats.h"

/* A packet begins by saying where its thread is, after the opening if it is the first. */
static bool xray_may_be_at(const uint8_t *record, uint64_t offset, uint64_t tag)
{
	static const uint8_t starts[] = { KTAPE_XRAY_NEW_BUFFER, KTAPE_XRAY_WALL_TIME,
					  KTAPE_XRAY_NEW_CPU };
	const uint64_t index = offset / KTAPE_XRAY_METADATA_SIZE +
			       (tag & KTAPE_THREAD_TAG_BEGINS ? 0 : sizeof(starts) - 1);

	if (index < sizeof(starts))
		return *record == starts[index];
	return *record != KTAPE_XRAY_NEW_BUFFER && *record != KTAPE_XRAY_WALL_TIME;
}

int check_xray(struct window *window)
{
	const struct piece *piece = window->piece;
	uint64_t tick = piece->time_begin;
	bool takes_arguments = false;

	while (window_has_more(window)) {
		const uint8_t *record = window_peek(window);
		const uint64_t size = xray_record_size(record, piece->size - window->at);
		const uint64_t next = xray_tick_after(record, tick);

		if (!size || !xray_may_be_at(record, window->at, piece->tag) || next < tick ||
		    next > piece->time_end || (*record == KTAPE_XRAY_ARGUMENT && !takes_arguments))
			break;
		takes_arguments =
			*record == KTAPE_XRAY_ARGUMENT ||
			(xray_is_function(record) && xray_action(record) == KTAPE_XRAY_ENTRY_ARGS);
		tick = next;
		window->at += size;
	}
	return window_close(window, window->at == piece->size);
}

static bool is_sound_event(const uint8_t *event, uint64_t size, const struct legend *legend)
{
	const size_t payload = sizeof(struct ktape_ovni_event);
	int32_t cpu;

	for (int i = 1; i <= 3; i++) {
		if (event[i] <= ' ' || event[i] > '~')
			return false;
	}
	if (!ovni_is(event, "OHx") && !ovni_is(event, "OAs"))
		return true;
	memcpy(&cpu, event + payload, sizeof(cpu));
	return size > payload && (cpu == KTAPE_OVNI_VIRTUAL_CPU || (uint32_t)cpu < legend->nr_cpus);
}

int check_ovni(struct window *window, const struct legend *legend)
{
	const struct piece *piece = window->piece;
	const uint64_t end = legend_clock(legend, piece->time_end);
	uint64_t clock = legend_clock(legend, piece->time_begin);

	while (window_has_more(window)) {
		const uint8_t *event = window_peek(window);
		const uint64_t size = ovni_event_size(event, piece->size - window->at);

		if (!size || !is_sound_event(event, size, legend) || ovni_clock(event) < clock ||
		    ovni_clock(event) > end)
			break;
		clock = ovni_clock(event);
		window->at += size;
	}
	return window_close(window, window->at == piece->size && KTAPE_THREAD_TAG_TID(piece->tag) &&
					    KTAPE_THREAD_TAG_PID(piece->tag));
}
