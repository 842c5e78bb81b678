// SPDX-License-Identifier: GPL-2.0-or-later
// The flame graph: all threads' calls by their stacks, with callers above.

const LEVEL_HEIGHT = 20;

/** @typedef {{name: number, count: number, total: number, start: number, depth: number, children: FlameNode[]}} FlameNode */

/** @implements {Chart} */
class Flame {
  constructor() {
    this.help = 'Width is time in calls, with any waiting. Double-click: fit a call. Ctrl+wheel: zoom.';
    /** @type {FlameNode[]} */
    this.nodes = [{ name: -1, count: 0, total: 0, start: 0, depth: 0, children: [] }];
    for (const [parent, name, count, total] of trace.flame) {
      const node = { name, count, total, start: 0, depth: this.nodes[parent].depth + 1, children: [] };
      this.nodes[parent].children.push(node);
      this.nodes.push(node);
    }
    this.root = this.nodes[0];
    this.root.total = this.root.children.reduce((sum, child) => sum + child.total, 0) || 1;
    for (const node of this.nodes) {
      let start = node.start;
      for (const child of node.children.sort((a, b) => b.total - a.total)) {
        child.start = start;
        start += child.total;
      }
    }
    this.levels = this.nodes.reduce((most, node) => Math.max(most, node.depth + 1), 0);
    this.begin = 0;
    this.length = this.root.total;
    /** @type {FlameNode[]} */
    this.found = [];
    this.current = -1;
  }

  height() { return this.levels * LEVEL_HEIGHT; }
  reset() { this.show(0, this.root.total); }

  /** @param {number} begin @param {number} length */
  show(begin, length) {
    this.length = Math.max(1, Math.min(length, this.root.total));
    this.begin = Math.max(0, Math.min(begin, this.root.total - this.length));
  }

  /** @param {number} factor @param {number} x @param {Frame} frame */
  zoom(factor, x, frame) {
    this.show(this.begin + (this.length * (1 - 1 / factor) * x) / frame.width, this.length / factor);
  }

  /** @param {number} pixels @param {Frame} frame */
  pan(pixels, frame) { this.show(this.begin + (pixels * this.length) / frame.width, this.length); }

  /** @param {FlameNode} node */
  label(node) { return node === this.root ? 'all calls' : nameOf(node.name); }

  /** @param {CanvasRenderingContext2D} pen @param {Frame} frame */
  draw(pen, frame) {
    const scale = frame.width / this.length;
    for (const node of this.nodes) {
      const left = Math.max(0, (node.start - this.begin) * scale);
      const width = Math.min(frame.width, (node.start + node.total - this.begin) * scale) - left;
      const y = node.depth * LEVEL_HEIGHT - frame.top;
      if (width < 0.3 || y < -LEVEL_HEIGHT || y > frame.height) continue;
      pen.globalAlpha = matches.text === '' || matches.names[node.name] ? 1 : 0.25;
      pen.fillStyle = colours[node.name] ?? '#dde2ea';
      pen.fillRect(left, y, Math.max(width - 1, 0.5), LEVEL_HEIGHT - 1);
      pen.fillStyle = INK;
      drawText(pen, this.label(node), left + 4, y + LEVEL_HEIGHT / 2, width - 8);
    }
    pen.globalAlpha = 1;
  }

  /** @param {number} x @param {number} y @param {Frame} frame */
  nodeAt(x, y, frame) {
    const time = this.begin + (x * this.length) / frame.width;
    const depth = Math.floor((y + frame.top) / LEVEL_HEIGHT);
    return this.nodes.find((node) => node.depth === depth && node.start <= time && time < node.start + node.total);
  }

  /** @param {number} x @param {number} y @param {Frame} frame */
  describe(x, y, frame) {
    const node = this.nodeAt(x, y, frame);
    if (!node) return '';
    const own = Math.max(0, node.children.reduce((left, child) => left - child.total, node.total));
    const share = `${formatDuration(node.total)}, ${((100 * node.total) / this.root.total).toFixed(1)}%`;
    const calls = node === this.root ? '' : `\n${counted(node.count, 'call')}; ${formatDuration(own)} in itself`;
    return `${this.label(node)}\n${share}${calls}`;
  }

  /** @param {number} x @param {number} y @param {Frame} frame */
  open(x, y, frame) {
    const node = this.nodeAt(x, y, frame);
    if (node) this.show(node.start, node.total);
  }

  search() {
    this.found = this.nodes.filter((node) => matches.names[node.name]).sort((a, b) => b.total - a.total);
    this.current = -1;
    return this.found.length;
  }

  /** @param {number} step */
  seek(step) {
    if (this.found.length === 0) return null;
    this.current = this.current < 0 ? 0 : (this.current + step + this.found.length) % this.found.length;
    const node = this.found[this.current];
    this.show(node.start, node.total);
    return node.depth * LEVEL_HEIGHT;
  }
}
