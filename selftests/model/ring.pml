/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * kmod/ring/ring.c for spin, with its names: a task that writes, an interrupt that writes between
 * any two of the task's steps, and on another CPU the reader or a snapshot.
 *
 * spin's memory is sequentially consistent, so the model keeps track of what each CPU is sure to
 * see. Only a release and an acquire of the same word pass that on. Whoever uses a cell without
 * being sure of the other CPU's last use of it has a data race, whatever the value is.
 *
 * OVERWRITES and SNAPSHOT choose the ring and its other CPU. Each of the WITHOUT_* breaks it.
 */
#define PACKETS 2
#define RECORDS 2 /* in a packet */
#define TASK_EVENTS 5
#define IRQ_EVENTS 2

/* A packet's cells are its records, and then its descriptor. */
#define CELLS (RECORDS + 1)
#define ALL ((1 << PACKETS * CELLS) - 1)
#define CELL(seq, i) ((seq) % PACKETS * CELLS + (i))
#define DESC RECORDS

#define HEAD(index, used, slot) ((slot) * 16 + (index) * 4 + (used))
#define USED(head) ((head) % 4)
#define INDEX(head) ((head) / 4 % 4)
#define SLOT(head) ((head) / 16)
#define SPARE(head, level) (2 * (level) + 1 - SLOT(head) % 2)
#define HEAD_SEQ(head, count) ((count) + (INDEX(head) + PACKETS - (count) % PACKETS) % PACKETS)

#define HELD 128
#define GENERATION 64
#define NO_PIN 63

byte head, committed, nesting, sealed, released, oldest, lost, overwritten;
byte pin = NO_PIN;
bool unsettled;
byte time[4];
byte cell[PACKETS * CELLS];

/* From here on, only the model has them. Events are numbered from 1, and that is their time. */
byte nr_events, nr_claimed, nr_read, newest, open_seq;
byte truth[(TASK_EVENTS + IRQ_EVENTS) * CELLS]; /* what each packet's cells must hold */
bool in_irq;
byte nr_running = 3;

/* Sets of cells. The other CPU is sure of the last write, or would be after an acquire. */
byte visible = ALL, sealed_shows, committed_shows;
/* The writers are not sure that the other CPU has read it, or would be after an acquire. */
byte in_use, released_frees, pin_frees;

inline write_cell(c, value) {
	d_step {
		assert(!(in_use & 1 << c));
		cell[c] = value;
		visible = visible & ~(1 << c);
		sealed_shows = sealed_shows & ~(1 << c);
		committed_shows = committed_shows & ~(1 << c)
	}
}

inline read_cell(seq, i) {
	d_step {
		assert(visible & 1 << CELL(seq, i));
		assert(cell[CELL(seq, i)] && cell[CELL(seq, i)] == truth[(seq) * CELLS + i]);
		in_use = in_use | 1 << CELL(seq, i);
		released_frees = released_frees & ~(1 << CELL(seq, i));
		pin_frees = pin_frees & ~(1 << CELL(seq, i))
	}
}

#ifdef WITHOUT_SEAL_A
#define SEAL_A 0
#else
#define SEAL_A ALL
#endif
#ifdef WITHOUT_READER_A
#define READER_A 0
#else
#define READER_A sealed_shows
#endif
#ifdef WITHOUT_COMMIT_A
#define COMMIT_A 0
#else
#define COMMIT_A ALL
#endif
#ifdef WITHOUT_WRITTEN_A
#define WRITTEN_A 0
#else
#define WRITTEN_A committed_shows
#endif
#ifdef WITHOUT_RELEASE_B
#define RELEASE_B 0
#else
#define RELEASE_B ALL
#endif
#ifdef WITHOUT_WRITER_B
#define WRITER_B 0
#else
#define WRITER_B released_frees
#endif
#ifdef WITHOUT_PIN_B
#define PIN_B 0
#else
#define PIN_B ALL
#endif
#ifdef WITHOUT_RETIRE_B
#define RETIRE_B 0
#else
#define RETIRE_B pin_frees
#endif

/* These set ok, as the functions return it. */
inline seq_is_free() {
	d_step {
#ifdef WITHOUT_THE_CHECK_FOR_ROOM
		ok = true;
#else
		ok = seq - (released & ~HELD) < PACKETS;
#endif
		in_use = in_use & ~WRITER_B
	}
}

inline retire_for() {
	do
	:: word = oldest;
		if
		:: seq - word % GENERATION < PACKETS -> ok = true; break
		:: else
		fi;
		d_step { ok = word % GENERATION < pin; in_use = in_use & ~RETIRE_B }
		if
		:: !ok -> break
		:: else
		fi;
		atomic {
			if
			:: oldest == word -> oldest++; break
			:: else
			fi
		}
	od;
	word = 0
}

inline take_place() {
	seq_is_free();
#ifdef OVERWRITES
	if
	:: ok -> retire_for()
	:: else ->
#ifndef WITHOUT_THE_CHECK_FOR_SEALING
		ok = seq - PACKETS < sealed;
#else
		ok = true;
#endif
		ok = ok && !(released & HELD);
		if
		:: ok -> retire_for()
		:: else
		fi;
		if
		:: ok ->
			word = cell[CELL(seq, DESC)];
			d_step {
				if
				:: released == seq - PACKETS -> released++; overwritten = overwritten + word
				:: else
				fi;
				word = 0
			}
			seq_is_free()
		:: else
		fi
	fi
#else
	if
	:: ok -> retire_for()
	:: else
	fi
#endif
}

/* Tries to replace seen by a head that ends with this event, at record number start of packet seq. */
inline head_advance(level) {
#ifdef WITHOUT_A_SPARE_SLOT
	word = 0;
#else
	word = SPARE(seen, level);
#endif
	time[word] = event;
	d_step {
#ifdef WITHOUT_THE_SWAP
		ok = true;
#else
		ok = head == seen;
#endif
		if
		:: ok ->
			assert(previous == newest);
			open_seq = open_seq + (INDEX(seen) != seq % PACKETS);
			assert(INDEX(seen) == seq % PACKETS || seq == open_seq);
			seq = open_seq;
			assert(!truth[seq * CELLS + start]);
			truth[seq * CELLS + start] = event;
			truth[seq * CELLS + DESC] = start + 1;
			newest = event;
			nr_claimed++;
			head = HEAD(seq % PACKETS, start + 1, word)
		:: else
		fi;
		word = 0
	}
}

inline reserve(level) {
	do
	:: seen = head;
		previous = time[SLOT(seen)];
		if
		:: USED(seen) < RECORDS -> d_step { seq = INDEX(seen); start = USED(seen) }
		:: else ->
			d_step { seq = HEAD_SEQ(seen, sealed) + 1; start = 0 }
			take_place();
			if
			:: !ok -> lost++; break
			:: else
			fi
		fi;
		head_advance(level);
		if
		:: ok ->
			if
			:: USED(seen) == RECORDS -> write_cell(CELL(INDEX(seen), DESC), USED(seen))
			:: else
			fi;
			unsettled = true;
			break
		:: else
		fi
	od;
	skip
}

inline publish() {
	seen = head;
	d_step { committed = seen; committed_shows = COMMIT_A }
}

inline settle() {
	do
	:: nesting = 1;
		unsettled = false;
		publish();
		seq = HEAD_SEQ(seen, sealed);
		if
		:: seq != sealed -> d_step { sealed = seq; sealed_shows = SEAL_A }
		:: else
		fi;
		nesting = 0;
#ifdef WITHOUT_THE_SECOND_LOOK
		break
#else
		if
		:: !unsettled -> break
		:: else
		fi
#endif
	od;
	skip
}

inline write_event() {
	d_step { nr_events++; event = nr_events; level = nesting }
	nesting = level + 1;
	ok = false;
	if
	:: !level ->
		seen = committed;
		previous = time[SLOT(seen)];
		if
		:: USED(seen) < RECORDS -> d_step { seq = INDEX(seen); start = USED(seen) } head_advance(0)
		:: else
		fi
	:: else
	fi;
	if
	:: !ok -> reserve(level)
	:: else
	fi;
	if
	:: ok -> write_cell(CELL(seq, start), event)
	:: else
	fi;
	if
#ifndef WITHOUT_THE_CHECK_FOR_NESTING
	:: level -> nesting = level
#endif
	:: else ->
		publish();
		nesting = 0;
		if
		:: unsettled -> settle()
		:: else
		fi
	fi;
	d_step { event = 0; level = 0; seen = 0; previous = 0; seq = 0; start = 0; ok = false }
}

#define WRITER_VARIABLES byte count, event, level, seen, previous, seq, start, word; bool ok

active proctype task() provided (!in_irq) {
	WRITER_VARIABLES;

	for (count : 1 .. TASK_EVENTS) {
		write_event()
	}
	nr_running--
}

active proctype irq() {
	WRITER_VARIABLES;

	for (count : 1 .. IRQ_EVENTS) {
		in_irq = true;
		write_event();
		in_irq = false
	}
	nr_running--
}

inline read_packet(seq) {
	read_cell(seq, DESC);
	read_cell(seq, 0);
	read_cell(seq, 1)
}

#ifdef SNAPSHOT
active proctype snapshot() {
	byte first, count, seen, word;

	first = oldest % GENERATION;
	pin = first;
#ifdef WITHOUT_THE_GENERATION
	word = oldest;
#else
	d_step { word = oldest; oldest = oldest + GENERATION }
#endif
	first = (word % GENERATION > first -> word % GENERATION : first);
	pin = first;

	/* ktape_ring_look() */
	d_step { count = sealed; visible = visible | READER_A }
	d_step { seen = committed; visible = visible | WRITTEN_A }
	if
	:: count == sealed && HEAD_SEQ(seen, count) == count && USED(seen) && count >= first ->
		read_cell(count, USED(seen) - 1)
	:: else
	fi;
	if
	:: first < count -> read_packet(first)
	:: else
	fi;
	d_step { pin = NO_PIN; pin_frees = PIN_B; first = 0; count = 0; seen = 0; word = 0 }
	nr_running--
}
#else
/* It may stop at any time, as a reader that is never scheduled again does. */
active proctype reader() {
	byte seq;

	do
	:: break
	:: atomic { (released & ~HELD) < sealed -> seq = released; visible = visible | READER_A }
#if defined(OVERWRITES) && !defined(WITHOUT_THE_HOLD)
		atomic {
			if
			:: released == seq -> released = seq | HELD
			:: else -> goto again
			fi
		}
#endif
		read_packet(seq);
		d_step { released = seq + 1; released_frees = RELEASE_B; nr_read = nr_read + RECORDS }
again:		seq = 0
	od;
	nr_running--
}
#endif

/* Every event is in a packet or counted, and only the open packet has not gone to the reader. */
active proctype in_the_end() {
	!nr_running;
	assert(nr_claimed + lost == TASK_EVENTS + IRQ_EVENTS);
	assert(committed == head && sealed == open_seq && !nesting);
	assert(nr_read + overwritten + (sealed - released) * RECORDS + USED(head) == nr_claimed)
}
