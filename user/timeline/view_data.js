// SPDX-License-Identifier: GPL-2.0-or-later
// The trace as view.c gives it, and what both charts need.
'use strict';

/**
 * Times are nanoseconds from `begin`. A row has five numbers for each stroke: the gap since the
 * last one's end, its length, its name, how many spans it stands for, and the time between those.
 * A node of the flame graph is its parent's number from 1, its name, its calls and their time.
 *
 * @typedef {'lost' | 'run' | 'state' | 'softirq' | 'irq' | 'moments' | 'calls'} RowKind
 * @typedef {'plain' | 'task' | 'running' | 'waiting' | 'syscall' | 'loss'} NameKind
 * @typedef {{kind: RowKind, strokes: number[]}} RowData
 * @typedef {{host: string, isCpu: boolean, id: number, pid: number, name: string, rows: RowData[]}} GroupData
 * @typedef {{title: string, begin: string, length: number, grain: number, events: number,
 *   lostEvents: number, lostPackets: number, losses: number, leftOut: number, faults: number,
 *   names: [NameKind, string][], flame: [number, number, number, number][], groups: GroupData[]}} TraceData
 */

/**
 * What the page needs of a chart. Positions are CSS pixels from the canvas's corner.
 *
 * @typedef {object} Chart
 * @property {string} help
 * @property {() => number} height
 * @property {(pen: CanvasRenderingContext2D, frame: Frame) => void} draw
 * @property {(x: number, y: number, frame: Frame) => string} describe
 * @property {(x: number, y: number, frame: Frame) => void} open
 * @property {() => void} reset
 * @property {() => number} search counts what `matches` has
 * @property {(step: number, frame: Frame) => number | null} seek gives the height to scroll to
 * @property {(factor: number, x: number, frame: Frame) => void} zoom
 * @property {(pixels: number, frame: Frame) => void} pan
 *
 * @typedef {{width: number, height: number, top: number}} Frame
 */

/** @param {string} id */
function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {TraceData} */
const trace = JSON.parse(element('data').textContent ?? '');

const INK = '#1c2330';
const FAINT_INK = '#5b6678';
const FONT = '12px system-ui, sans-serif';
const LOSS_COLOUR = '#d3202f';

/** The search's text, in lower case, and which names have it. */
const matches = { text: '', names: new Uint8Array(trace.names.length) };

/** Red and orange are kept for losses and for waiting. */
const colours = trace.names.map(([kind, text]) => {
  let hash = 2166136261;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 16777619);
  hash = (hash ^ (hash >>> 15)) >>> 0;
  if (kind === 'loss') return LOSS_COLOUR;
  if (kind === 'running') return '#58b368';
  if (kind === 'waiting') return '#f5a031';
  return `hsl(${70 + (hash % 250)}, ${kind === 'syscall' ? 38 : 58}%, ${64 + ((hash >>> 12) % 12)}%)`;
});

/** @param {number} name */
function nameOf(name) {
  const [kind, text] = trace.names[name];
  return kind === 'syscall' ? `${text}()` : text;
}

/** @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** @param {number} ns */
function formatDuration(ns) {
  const unit = Math.max(0, Math.min(3, Math.floor(Math.log10(ns) / 3)));
  return `${Number((ns / 1000 ** unit).toPrecision(4))} ${['ns', 'µs', 'ms', 's'][unit]}`;
}

/**
 * As ktape prints it, and takes it.
 * @param {number} ns
 */
function formatTime(ns) {
  const time = BigInt(trace.begin) + BigInt(Math.round(ns));
  const digits = (time < 0 ? -time : time).toString().padStart(10, '0');
  return `${time < 0 ? '-' : ''}${digits.slice(0, -9)}.${digits.slice(-9)}`;
}

/**
 * As much of it as fits.
 * @param {CanvasRenderingContext2D} pen @param {string} text
 * @param {number} x @param {number} y @param {number} room
 */
function drawText(pen, text, x, y, room) {
  if (room < 24) return;
  const width = pen.measureText(text).width;
  const length = Math.floor((text.length * (room - 12)) / width);
  pen.fillText(width <= room ? text : `${text.slice(0, length)}…`, x, y, room);
}
