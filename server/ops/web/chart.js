// Charts over time. The drawing stretches to fit and its labels are ordinary text, so nothing is
// measured. Point at one, or focus it and use the arrow keys, to read a step's values.

import {h, show} from './dom.js';
import * as format from './format.js';

const HEIGHT = 100;
const TICKS = 4;
const tip = document.getElementById('tip');

// The least round number that is at least `value`, and whose quarters are round too.
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value / TICKS));
  return TICKS * power * [1, 2, 2.5, 5, 10].find(factor => TICKS * power * factor >= value);
}

// A step with no value is passed over. Each value has a dot, unless there are many.
function line({values, colour}, y) {
  const points = values.flatMap((value, i) => (value == null ? [] : `${i + 0.5},${y(value)}`));
  if (points.length === 0) return [];
  const hasDots = points.length < values.length / 2;
  return [
    h(`path.line.${colour}`, {d: `M${points.join('L')}`}),
    h(`path.dots.${colour}`, {
      d: (hasDots ? points : points.slice(-1)).map(p => `M${p}h0`).join(''),
    }),
  ];
}

function stackedBars(series, y) {
  const floors = series[0].values.map(() => 0);
  return series.map(({values, colour}) => {
    const bars = values.map((value, i) => {
      if (!value) return '';
      const floor = y(floors[i]);
      floors[i] += value;
      return `M${i + 0.12},${floor}V${y(floors[i])}h0.76V${floor}z`;
    });
    return h(`path.bars.${colour}`, {d: bars.join('')});
  });
}

function drawing(steps, shapes) {
  return h(
    'svg',
    {viewBox: `0 0 ${steps} ${HEIGHT}`, preserveAspectRatio: 'none', 'aria-hidden': 'true'},
    shapes,
  );
}

let pointedStep = null;

export function hideTip() {
  tip.hidden = true;
  pointedStep = null;
  document.querySelector('.cursor')?.remove();
}

function showTip(plot, step, {range, series, write}) {
  hideTip();
  pointedStep = Math.min(Math.max(step, 0), range.steps - 1);
  show(tip, [
    h('b', format.clock(range.first + pointedStep * range.step, range.step)),
    series.map(({name, values, colour}) =>
      h('div', h(`i.swatch.${colour}`), name, h('b', write(values[pointedStep]))),
    ),
  ]);
  tip.hidden = false;
  const box = plot.getBoundingClientRect();
  const x = box.left + ((pointedStep + 0.5) / range.steps) * box.width;
  const top = box.top + scrollY;
  const left = x + tip.offsetWidth + 24 > innerWidth ? x - tip.offsetWidth - 12 : x + 12;
  tip.style.cssText = `left: ${Math.max(left, 0)}px; top: ${top}px`;
  document.body.append(
    h('i.cursor', {style: `left: ${x}px; top: ${top}px; height: ${box.height}px`}),
  );
}

function pointing(reading) {
  const {steps} = reading.range;
  return {
    tabindex: 0,
    onpointermove({currentTarget: plot, clientX}) {
      const box = plot.getBoundingClientRect();
      showTip(plot, Math.floor(((clientX - box.left) / box.width) * steps), reading);
    },
    onkeydown(event) {
      const move = {ArrowLeft: -1, ArrowRight: 1}[event.key];
      if (move) showTip(event.currentTarget, (pointedStep ?? steps) + move, reading);
    },
    onpointerleave: hideTip,
    onblur: hideTip,
  };
}

// Each of `series` has a name, a colour, and a value or null for each step of the range.
// The axis reaches `most` if that is given, and else fits the values, but is no less than `least`.
export function chart({
  label,
  range,
  series,
  isStacked,
  write = format.compact,
  most,
  least = 0,
  empty,
}) {
  const heights = isStacked
    ? series[0].values.map((_, i) => series.reduce((sum, {values}) => sum + (values[i] ?? 0), 0))
    : series.flatMap(({values}) => values).filter(value => value != null);
  const isEmpty = isStacked ? !heights.some(Boolean) : heights.length === 0;
  const top = most ?? roundUp(Math.max(least, ...heights) || TICKS);
  const y = value => (HEIGHT * (1 - Math.min(value / top, 1))).toFixed(2);
  const ticks = Array.from({length: TICKS + 1}, (_, i) => i / TICKS);
  const timeAt = share => range.first + Math.round(share * range.steps) * range.step;

  return h(
    'figure.chart',
    h(
      'div.values',
      ticks.map(share => h('span', isEmpty ? '' : write(top * (1 - share)))),
    ),
    h(
      'div.plot',
      {role: 'img', 'aria-label': label, ...(!isEmpty && pointing({range, series, write}))},
      drawing(range.steps, [
        h('path.grid', {d: ticks.map(share => `M0,${share * HEIGHT}H${range.steps}`).join('')}),
        isStacked ? stackedBars(series, y) : series.map(one => line(one, y)),
      ]),
      isEmpty && h('p', empty),
    ),
    h(
      'div.times',
      ticks.map(share =>
        h('span', share === 1 ? 'now' : format.clock(timeAt(share), Math.max(range.step, 60))),
      ),
    ),
    h(
      'figcaption',
      series.map(({name, colour}) => h('span', h(`i.swatch.${colour}`), name)),
    ),
  );
}

// Small stacked bars with no axes, for a table's row.
export function sparkline(series) {
  const totals = series[0].values.map((_, i) =>
    series.reduce((sum, one) => sum + one.values[i], 0),
  );
  const top = Math.max(1, ...totals);
  return h(
    'div.sparkline',
    drawing(
      totals.length,
      stackedBars(series, value => HEIGHT * (1 - value / top)),
    ),
  );
}
