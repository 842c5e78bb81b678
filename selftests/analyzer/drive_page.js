// SPDX-License-Identifier: GPL-2.0-or-later
// Goes at the end of a page of the simulated trace. It acts as a user would, and leaves what it saw
// in the page as lines of KEY=VALUE.

/** @type {string[]} */
const seen = [];

/** @param {string} key @param {unknown} value */
function note(key, value) { seen.push(`${key}=${String(value).replace(/\n/g, '|')}`); }

/** @param {number} x @param {number} y */
function place(x, y) {
  const corner = canvas.getBoundingClientRect();
  return { clientX: corner.left + x, clientY: corner.top + y - scroller.scrollTop, bubbles: true, cancelable: true };
}

/** @param {number} x @param {number} y */
function hover(x, y) {
  canvas.dispatchEvent(new PointerEvent('pointermove', place(x, y)));
  return tip.hidden ? 'nothing' : tip.textContent;
}

/** @param {number} x @param {number} y */
function colourAt(x, y) {
  draw();
  return canvas.getContext('2d')?.getImageData(x, y - scroller.scrollTop, 1, 1).data.slice(0, 3).join();
}

/** @param {string} text */
function searchFor(text) {
  searchBox.value = text;
  searchBox.dispatchEvent(new Event('input'));
  searchBox.dispatchEvent(new KeyboardEvent('keydown', { key: 'Enter', bubbles: true }));
  return /** @type {[Row, number]} */ (timeline.found[0]);
}

function act() {
  const middle = (scroller.clientWidth + LABEL_WIDTH) / 2;
  const [waiting] = searchFor('waiting');
  note('summary', `${element('summary').textContent}; ${element('losses').textContent}`);
  note('stall', hover(middle, waiting.top + 1));
  note('stall_colour', colourAt(middle, waiting.top + 1));
  note('instead', hover(middle, timeline.groups[0].rows[0].top + 1));

  const { begin, length } = timeline;
  canvas.dispatchEvent(new WheelEvent('wheel', { ...place(middle, 100), deltaY: -200, ctrlKey: true }));
  note('zoomed', (length / timeline.length).toFixed(2));
  note('stays', Math.abs(timeline.begin - begin - length / 4) < length / 100);
  const before = timeline.timeAt(middle, currentFrame());
  canvas.dispatchEvent(new PointerEvent('pointerdown', { ...place(middle, 100), buttons: 1 }));
  canvas.dispatchEvent(new PointerEvent('pointermove', { ...place(middle - 100, 100), buttons: 1 }));
  note('dragged', Math.abs(timeline.timeAt(middle - 100, currentFrame()) - before) < 2);

  const [lost] = searchFor('lost events');
  note('loss', hover(middle, lost.top + 1));
  note('loss_colour', colourAt(middle, lost.top + 1));
  note('hostile', hover(middle, searchFor('</script>/104')[0].top + 1));
  note('scripts', document.scripts.length);
  note('detail', element('detail').textContent);

  searchFor('');
  element('reset').click();
  note('whole', timeline.length === trace.length);
  element('show-flame').click();
  note('flame', [1, 2, 3].map((level) => hover(5, level * LEVEL_HEIGHT + 5)?.split('\n')[0]).join());
  note('flame_calls', hover(5, 3 * LEVEL_HEIGHT + 5));
  note('fetched', performance.getEntriesByType('resource').length);
}

try {
  act();
} catch (error) {
  note('error', error);
}
document.documentElement.textContent = `\n${seen.join('\n')}\n`;
