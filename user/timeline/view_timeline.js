// SPDX-License-Identifier: GPL-2.0-or-later
// The timelines of CPUs and threads.

const LABEL_WIDTH = 210;
const AXIS_HEIGHT = 24;
const GROUP_PADDING = 3;
const ROW_HEIGHTS = { lost: 16, run: 20, state: 16, softirq: 13, irq: 13, moments: 13, calls: 16 };
const ROW_LABELS = { lost: 'lost', run: '', state: '', softirq: 'softirq', irq: 'irq', moments: 'events', calls: '' };

class Row {
  /** @param {RowData} data @param {Group} group @param {number} top */
  constructor({ kind, strokes }, group, top) {
    this.kind = kind;
    this.group = group;
    this.top = top;
    this.height = ROW_HEIGHTS[kind];
    this.strokes = strokes;
    this.begins = new Float64Array(strokes.length / 5);
    this.ends = new Float64Array(strokes.length / 5);
    for (let i = 0, time = 0; i < this.ends.length; i++) {
      this.begins[i] = time + strokes[5 * i];
      this.ends[i] = time = this.begins[i] + strokes[5 * i + 1];
    }
  }

  /** @param {number} i */
  name(i) { return this.strokes[5 * i + 2]; }
  /** @param {number} i */
  count(i) { return this.strokes[5 * i + 3]; }
  /** @param {number} i */
  busy(i) { return this.strokes[5 * i + 1] - this.strokes[5 * i + 4]; }

  /**
   * The first stroke that ends at `time` or later.
   * @param {number} time
   */
  find(time) {
    let low = 0;
    for (let high = this.ends.length; low < high;) {
      const middle = (low + high) >> 1;
      if (this.ends[middle] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** @param {number} i */
  describe(i) {
    const count = this.count(i);
    const length = formatDuration(this.ends[i] - this.begins[i]);
    const name = nameOf(this.name(i));
    const place = `${this.group.label}\nfrom ${formatTime(this.begins[i])}`;
    if (this.kind === 'lost') return `${count ? count.toLocaleString('en') : 'Some'} ${name}\n${length}\n${place}`;
    if (this.kind === 'moments') return `${count > 1 ? `${counted(count, 'event')}, first ` : ''}${name}\n${place}`;
    if (count === 1) return `${name}\n${length}\n${place}`;
    return `${counted(count, 'span')}, the longest ${name}\n${formatDuration(this.busy(i))} of ${length}\n${place}`;
  }
}

class Group {
  /** @param {GroupData} data @param {number} top */
  constructor(data, top) {
    const own = data.isCpu ? `CPU ${data.id < 0 ? '?' : data.id}` : `${data.name || 'thread'}/${data.id}`;
    this.label = data.host ? `${data.host} ${own}` : own;
    this.isCpu = data.isCpu;
    this.top = top;
    this.isMatch = false;
    /** @type {Row[]} */
    this.rows = [];
    let bottom = top + GROUP_PADDING;
    for (const row of data.rows) {
      this.rows.push(new Row(row, this, bottom));
      bottom += ROW_HEIGHTS[row.kind] + 1;
    }
    this.height = Math.max(bottom - top + GROUP_PADDING - 1, 22);
  }
}

/**
 * The time that a thread ran, waited or was in calls.
 * @param {GroupData} group
 */
function weightOf({ rows }) {
  const strokes = rows.find((row) => row.kind === 'state' || row.kind === 'calls')?.strokes ?? [];
  let sum = 0;
  for (let i = 0; i < strokes.length; i += 5) sum += strokes[i + 1] - strokes[i + 4];
  return sum;
}

/** @implements {Chart} */
class Timeline {
  constructor() {
    this.help = 'Drag or A, D: pan. Ctrl+wheel or W, S: zoom. Double-click: fit a span.';
    this.begin = 0;
    this.length = 1;
    /** @type {Group[]} */
    this.groups = [];
    /** @type {[Row, number][]} */
    this.found = [];
    this.current = -1;
    this.bottom = AXIS_HEIGHT;
    const weighed = trace.groups.map((data) => ({ data, weight: data.isCpu ? 0 : weightOf(data) }));
    weighed.sort((a, b) => Number(b.data.isCpu) - Number(a.data.isCpu) || b.weight - a.weight ||
      a.data.host.localeCompare(b.data.host) || a.data.id - b.data.id);
    for (const { data } of weighed) {
      const group = new Group(data, this.bottom);
      this.groups.push(group);
      this.bottom += group.height;
    }
    this.reset();
  }

  height() { return this.bottom; }
  reset() { this.show(0, trace.length); }

  /** @param {number} begin @param {number} length */
  show(begin, length) {
    this.length = Math.max(20, Math.min(length, trace.length));
    this.begin = Math.max(0, Math.min(begin, trace.length - this.length));
  }

  /**
   * Pixels for each nanosecond.
   * @param {Frame} frame
   */
  scale(frame) { return Math.max(frame.width - LABEL_WIDTH - 4, 1) / this.length; }

  /** @param {number} x @param {Frame} frame */
  timeAt(x, frame) { return this.begin + Math.max(x - LABEL_WIDTH, 0) / this.scale(frame); }

  /** @param {number} factor @param {number} x @param {Frame} frame */
  zoom(factor, x, frame) {
    const time = this.timeAt(x, frame);
    const length = Math.max(20, this.length / factor);
    this.show(time - ((time - this.begin) * length) / this.length, length);
  }

  /** @param {number} pixels @param {Frame} frame */
  pan(pixels, frame) { this.show(this.begin + pixels / this.scale(frame), this.length); }

  /**
   * Whether blocks are wide enough to be seen as such.
   * @param {Frame} frame
   */
  isCoarse(frame) { return trace.grain * this.scale(frame) > 3; }

  /** @param {CanvasRenderingContext2D} pen @param {Frame} frame */
  drawAxis(pen, frame) {
    const scale = this.scale(frame);
    const power = 10 ** Math.max(0, Math.floor(Math.log10(120 / scale)));
    const step = power * ([1, 2, 5].find((factor) => factor * power * scale >= 120) ?? 10);
    const decimals = Math.max(0, 9 - Math.floor(Math.log10(step)));
    pen.fillStyle = '#fff';
    pen.fillRect(0, 0, frame.width, AXIS_HEIGHT);
    for (let time = Math.ceil(this.begin / step) * step, i = 0; time <= this.begin + this.length && i < 100; time += step, i++) {
      const x = Math.round(LABEL_WIDTH + (time - this.begin) * scale);
      pen.fillStyle = '#1c233018';
      pen.fillRect(x, 4, 1, frame.height);
      pen.fillStyle = FAINT_INK;
      pen.fillText(`+${(time / 1e9).toFixed(decimals)} s`, x + 4, AXIS_HEIGHT / 2);
    }
    pen.fillText(`${formatDuration(this.length)} shown`, 8, AXIS_HEIGHT / 2);
  }

  /**
   * @param {CanvasRenderingContext2D} pen @param {Row} row @param {number} i
   * @param {number} left @param {number} right @param {number} share how much of that is busy
   * @param {Frame} frame
   */
  drawStroke(pen, row, i, left, right, share, frame) {
    const y = row.top - frame.top;
    const name = row.name(i);
    const isLoss = row.kind === 'lost';
    const isDim = matches.text !== '' && !matches.names[name] && !row.group.isMatch;
    const isPoint = isLoss || row.kind === 'moments';
    const width = Math.max(right - left - (right - left > 4 ? 1 : 0), isPoint ? 2 : 1);
    pen.globalAlpha = isDim ? 0.12 : isPoint || matches.names[name] ? 1 : 0.35 + 0.65 * Math.min(share, 1);
    pen.fillStyle = colours[name];
    pen.fillRect(left, y, width, row.height);
    if (width > 30) {
      const count = row.count(i).toLocaleString('en');
      const text = isLoss && row.count(i) ? `${count} ${nameOf(name)}` : row.count(i) > 1 ? `${count} spans` : nameOf(name);
      pen.globalAlpha = isDim ? 0.3 : 1;
      pen.fillStyle = isLoss ? '#fff' : INK;
      drawText(pen, text, left + 4, y + row.height / 2 + 1, width - 8);
    }
    if (isLoss) {
      pen.globalAlpha = 0.14;
      pen.fillStyle = LOSS_COLOUR;
      pen.fillRect(left, row.group.top - frame.top, width, row.group.height);
    }
    pen.globalAlpha = 1;
  }

  /**
   * Strokes that begin in one pixel are drawn as the longest, or as one that was searched for.
   * @param {CanvasRenderingContext2D} pen @param {Row} row @param {Frame} frame
   */
  drawRow(pen, row, frame) {
    const scale = this.scale(frame);
    /** @param {number} time */
    const pixel = (time) => Math.min(frame.width, LABEL_WIDTH + Math.floor(Math.max(time - this.begin, 0) * scale));
    /** @param {number} i */
    const rank = (i) => row.busy(i) + matches.names[row.name(i)] * trace.length;
    for (let i = row.find(this.begin); i < row.ends.length && pixel(row.begins[i]) < frame.width;) {
      const left = pixel(row.begins[i]);
      let best = i;
      let busy = 0;
      for (; i < row.ends.length && pixel(row.begins[i]) === left && pixel(row.ends[i]) <= left + 1; i++) {
        best = rank(i) > rank(best) ? i : best;
        busy += row.busy(i);
      }
      if (best < i) {
        this.drawStroke(pen, row, best, left, left + 1, busy * scale, frame);
      } else {
        this.drawStroke(pen, row, i, left, pixel(row.ends[i]), row.busy(i) / (row.ends[i] - row.begins[i]), frame);
        i++;
      }
    }
  }

  /** @param {CanvasRenderingContext2D} pen @param {Group} group @param {Frame} frame */
  drawGroup(pen, group, frame) {
    const y = group.top - frame.top;
    pen.fillStyle = group.isMatch ? '#fff4c2' : group.isCpu ? '#f3f5f8' : '#fff';
    pen.fillRect(0, y, group.isCpu ? frame.width : LABEL_WIDTH, group.height);
    pen.fillStyle = '#dde2ea';
    pen.fillRect(0, y, frame.width, 1);
    pen.fillStyle = INK;
    drawText(pen, group.label, 8, y + 12, LABEL_WIDTH - 58);
    for (const row of group.rows) {
      pen.fillStyle = row.kind === 'lost' ? LOSS_COLOUR : FAINT_INK;
      pen.textAlign = 'right';
      pen.fillText(ROW_LABELS[row.kind], LABEL_WIDTH - 6, row.top - frame.top + row.height / 2);
      pen.textAlign = 'left';
      this.drawRow(pen, row, frame);
    }
  }

  /** @param {CanvasRenderingContext2D} pen @param {Frame} frame */
  draw(pen, frame) {
    for (const group of this.groups) {
      if (group.top + group.height > frame.top && group.top < frame.top + frame.height) this.drawGroup(pen, group, frame);
    }
    if (this.current >= 0) {
      const [row, i] = this.found[this.current];
      const [left, right] = [row.begins[i], row.ends[i]].map((time) =>
        Math.min(frame.width + 4, LABEL_WIDTH + Math.max(time - this.begin, 0) * this.scale(frame)));
      pen.strokeStyle = INK;
      pen.lineWidth = 2;
      if (row.ends[i] >= this.begin) pen.strokeRect(left, row.top - frame.top, right - left, row.height);
    }
    this.drawAxis(pen, frame);
  }

  /** @param {number} x @param {number} y @param {Frame} frame @returns {[Row, number] | null} */
  strokeAt(x, y, frame) {
    const top = y + frame.top;
    const row = this.groups.find((group) => top < group.top + group.height)?.rows
      .find((each) => top >= each.top && top <= each.top + each.height);
    if (!row || x < LABEL_WIDTH || y < AXIS_HEIGHT) return null;
    const time = this.timeAt(x, frame);
    const next = row.find(time);
    const reach = 3 / this.scale(frame);
    if (row.begins[next] <= time) return [row, next];
    const isNextNearer = row.begins[next] - time < time - (row.ends[next - 1] ?? -Infinity);
    if (isNextNearer) return row.begins[next] - time < reach ? [row, next] : null;
    return time - row.ends[next - 1] < reach ? [row, next - 1] : null;
  }

  /** @param {number} x @param {number} y @param {Frame} frame */
  describe(x, y, frame) {
    const hit = this.strokeAt(x, y, frame);
    if (hit) return hit[0].describe(hit[1]);
    const group = this.groups.find((each) => y + frame.top < each.top + each.height);
    return group && x < LABEL_WIDTH && y >= AXIS_HEIGHT ? group.label : '';
  }

  /** @param {Row} row @param {number} i */
  fit(row, i) {
    const length = row.ends[i] - row.begins[i] || Math.min(this.length, trace.length / 100);
    this.show((row.begins[i] + row.ends[i]) / 2 - 0.75 * length, 1.5 * length);
  }

  /** @param {number} x @param {number} y @param {Frame} frame */
  open(x, y, frame) {
    const hit = this.strokeAt(x, y, frame);
    if (hit) this.fit(...hit);
  }

  search() {
    this.found = [];
    this.current = -1;
    for (const group of this.groups) {
      group.isMatch = matches.text !== '' && group.label.toLowerCase().includes(matches.text);
      for (const row of group.rows) {
        for (let i = 0; i < row.ends.length; i++) {
          if (group.isMatch || matches.names[row.name(i)]) this.found.push([row, i]);
        }
      }
    }
    return this.found.length;
  }

  /** @param {number} step */
  seek(step) {
    if (this.found.length === 0) return null;
    if (this.current < 0) this.found.sort(([a, i], [b, j]) => b.busy(j) - a.busy(i) || a.begins[i] - b.begins[j]);
    this.current = this.current < 0 ? 0 : (this.current + step + this.found.length) % this.found.length;
    this.fit(...this.found[this.current]);
    return this.found[this.current][0].top;
  }
}
