// SPDX-License-Identifier: GPL-2.0-or-later
// The page around the charts. What comes from the trace is only ever set as text.

const canvas = /** @type {HTMLCanvasElement} */ (element('canvas'));
const searchBox = /** @type {HTMLInputElement} */ (element('search'));
const scroller = element('scroller');
const tip = element('tip');
const timeline = new Timeline();
const flame = new Flame();

/** @type {Timeline | Flame} */
let chart = timeline;
/** @type {{x: number, y: number} | null} */
let pointer = null;
let isDragging = false;
let isRedrawDue = false;

/** @returns {Frame} */
function currentFrame() {
  return { width: scroller.clientWidth, height: scroller.clientHeight, top: scroller.scrollTop };
}

function showDetail() {
  const detail = element('detail');
  detail.textContent = '';
  if (chart !== timeline || trace.grain === 0) return;
  detail.textContent = `Spans within ${formatDuration(trace.grain)} are drawn as one.`;
  if (!timeline.isCoarse(currentFrame())) return;
  const options = document.createElement('code');
  options.textContent = `--begin ${formatTime(timeline.begin)} --end ${formatTime(timeline.begin + timeline.length)}`;
  detail.append(' To see each, add to ktape view: ', options);
}

function draw() {
  const frame = currentFrame();
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  isRedrawDue = false;
  canvas.width = frame.width * devicePixelRatio;
  canvas.height = frame.height * devicePixelRatio;
  canvas.style.width = `${frame.width}px`;
  canvas.style.height = `${frame.height}px`;
  element('filler').style.height = `${Math.max(0, chart.height() - frame.height)}px`;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = FONT;
  pen.textBaseline = 'middle';
  chart.draw(pen, frame);
  showDetail();
}

function redraw() {
  if (!isRedrawDue) requestAnimationFrame(draw);
  isRedrawDue = true;
}

function showTip() {
  tip.textContent = pointer && !isDragging ? chart.describe(pointer.x, pointer.y, currentFrame()) : '';
  tip.hidden = tip.textContent === '';
  if (!pointer || tip.hidden) return;
  const y = pointer.y + canvas.getBoundingClientRect().top;
  tip.style.left = '0';
  tip.style.left = `${Math.max(0, Math.min(pointer.x + 14, innerWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${y + 18 + tip.offsetHeight < innerHeight ? y + 18 : y - 8 - tip.offsetHeight}px`;
}

function changed() {
  showTip();
  redraw();
}

function search() {
  matches.text = searchBox.value.trim().toLowerCase();
  trace.names.forEach((_, name) => {
    matches.names[name] = Number(matches.text !== '' && nameOf(name).toLowerCase().includes(matches.text));
  });
  const count = chart.search();
  element('found').textContent = matches.text === '' ? '' : `${count.toLocaleString('en')} found`;
  redraw();
}

/** @param {number} step */
function seek(step) {
  const top = chart.seek(step);
  if (top === null) return;
  element('found').textContent = `${chart.current + 1} of ${chart.found.length.toLocaleString('en')}`;
  if (top < scroller.scrollTop + AXIS_HEIGHT || top > scroller.scrollTop + scroller.clientHeight - 40) {
    scroller.scrollTop = top - scroller.clientHeight / 2;
  }
  changed();
}

/** @param {Timeline | Flame} chosen */
function choose(chosen) {
  chart = chosen;
  element('show-timeline').setAttribute('aria-pressed', String(chart === timeline));
  element('show-flame').setAttribute('aria-pressed', String(chart === flame));
  element('help').textContent = chart.help;
  scroller.scrollTop = 0;
  search();
}

/** @param {MouseEvent} event */
function positionOf(event) {
  const corner = canvas.getBoundingClientRect();
  return { x: event.clientX - corner.left, y: event.clientY - corner.top };
}

/** @param {PointerEvent} event */
function onPointer(event) {
  const position = positionOf(event);
  isDragging = event.buttons === 1;
  if (isDragging && pointer && event.type === 'pointermove') {
    chart.pan(pointer.x - position.x, currentFrame());
    scroller.scrollTop += pointer.y - position.y;
    redraw();
  }
  pointer = event.type === 'pointerleave' ? null : position;
  showTip();
}

/** @param {WheelEvent} event */
function onWheel(event) {
  if (event.ctrlKey || event.metaKey) chart.zoom(2 ** (-event.deltaY / 200), positionOf(event).x, currentFrame());
  else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) chart.pan(event.deltaX, currentFrame());
  else return;
  event.preventDefault();
  changed();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const frame = currentFrame();
  const x = pointer?.x ?? (frame.width + LABEL_WIDTH) / 2;
  const key = event.key.toLowerCase();
  if (event.target === searchBox) {
    if (key === 'enter') seek(event.shiftKey ? -1 : 1);
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === 'w' || key === '+') chart.zoom(1.5, x, frame);
  else if (key === 's' || key === '-') chart.zoom(1 / 1.5, x, frame);
  else if (key === 'a' || key === 'arrowleft') chart.pan(-100, frame);
  else if (key === 'd' || key === 'arrowright') chart.pan(100, frame);
  else if (key === 'arrowup' || key === 'arrowdown') scroller.scrollTop += key === 'arrowup' ? -60 : 60;
  else if (key === '/') searchBox.focus();
  else return;
  event.preventDefault();
  changed();
}

function showSummary() {
  const warnings = [];
  if (trace.lostEvents) warnings.push(`${counted(trace.lostEvents, 'event')} lost`);
  if (trace.lostPackets) warnings.push(`${counted(trace.lostPackets, 'packet')} lost`);
  if (trace.losses && warnings.length === 0) warnings.push('some events lost');
  if (trace.leftOut) warnings.push(`${counted(trace.leftOut, 'span')} not drawn`);
  if (trace.faults) warnings.push('the trace is damaged');
  document.title = `${trace.title} – ktape`;
  element('title').textContent = trace.title;
  element('summary').textContent = `${counted(trace.events, 'event')} in ${formatDuration(trace.length)}`;
  element('losses').textContent = warnings.join('; ');
  element('show-timeline').hidden = element('show-flame').hidden = trace.flame.length === 0;
}

canvas.addEventListener('pointerdown', onPointer);
canvas.addEventListener('pointermove', onPointer);
canvas.addEventListener('pointerup', onPointer);
canvas.addEventListener('pointerleave', onPointer);
canvas.addEventListener('wheel', onWheel, { passive: false });
canvas.addEventListener('dblclick', (event) => {
  const { x, y } = positionOf(event);
  chart.open(x, y, currentFrame());
  changed();
});
document.addEventListener('keydown', onKey);
scroller.addEventListener('scroll', changed);
searchBox.addEventListener('input', search);
element('show-timeline').addEventListener('click', () => choose(timeline));
element('show-flame').addEventListener('click', () => choose(flame));
element('reset').addEventListener('click', () => {
  chart.reset();
  changed();
});
new ResizeObserver(redraw).observe(scroller);
showSummary();
choose(timeline);
draw();
