// What pages are made of: cards, tiles, tables, meters and empty states.

import {h} from './dom.js';
import * as format from './format.js';
import {link} from './place.js';

export const sum = values => values.reduce((total, value) => total + value, 0);
export const share = (part, whole) => (whole ? part / whole : null);

export function card(heading, {note, action}, ...content) {
  return h(
    'section.card',
    {'aria-label': heading},
    h('div.card-head', h('div', h('h2', heading), note && h('p', note)), action),
    content,
  );
}

export const columns = (...cards) => h('div.columns', cards);

// Each has a name and a value, and perhaps a note and a tone.
export function tiles(...list) {
  return h(
    'dl.tiles',
    list.map(({name, value, note, tone = ''}) =>
      h('div.tile', h('dt', name), h(`dd.value.${tone}`, value), h('dd.note', note)),
    ),
  );
}

// A column has a `name` and a `cell(row)`. Its `kind` is a list of classes: `number`, `wide` for
// the one that takes the spare room, and `extra` for one that a narrow screen can do without.
export function table(columnList, rows, isChosen = () => false) {
  const shown = columnList.filter(Boolean);
  return h(
    'div.scroll',
    h(
      'table',
      h(
        'thead',
        h(
          'tr',
          shown.map(({name, kind = '', sort}) =>
            h(`th.${kind}`, {scope: 'col', 'aria-sort': sort}, name),
          ),
        ),
      ),
      h(
        'tbody',
        rows.map(row =>
          h(
            isChosen(row) ? 'tr.chosen' : 'tr',
            shown.map(({cell, kind = ''}) => h(`td.${kind}`, cell(row))),
          ),
        ),
      ),
    ),
  );
}

export function meter(part, text, colour = 'good') {
  return h(
    'div.meter',
    h('span.track', h(`i.${colour}`, {style: `width: ${100 * (part ?? 0)}%`})),
    h('span', text),
  );
}

export function empty(heading, explanation, ...commands) {
  return h(
    'div.empty',
    h('h3', heading),
    h('p', explanation),
    commands.length > 0 && h('pre', commands.join('\n')),
  );
}

export const badge = (text, tone = '') => h(`span.badge.${tone}`, text);
export const dim = text => h('span.dim', text);
export const when = time => h('time', {title: format.date(time)}, format.ago(time));
export const twoLines = (first, second) => [h('div', first), second && h('div.small.dim', second)];

// Each choice is a name, a link, and whether it is the current one.
export function choices(kind, label, list) {
  return h(
    `nav.${kind}`,
    {'aria-label': label},
    list.map(([name, href, isCurrent]) =>
      h('a', {href, 'aria-current': isCurrent && 'true'}, name),
    ),
  );
}

// Each option is a name, a link, and whether it is the current one.
export function menu(label, options) {
  return h(
    'label.field',
    label,
    h(
      'select',
      {
        onchange: event => {
          location.hash = event.target.value;
        },
      },
      options.map(([name, value, selected]) => h('option', {value, selected}, name)),
    ),
  );
}

export function titleHead(title, current) {
  const tabs = [
    ['title', 'Activity'],
    ['releases', 'Releases'],
    ['shaders', 'Shaders'],
    ['failures', 'Failures'],
  ];
  return [
    h('h1', h('a.crumb', {href: link('')}, 'Titles'), title),
    choices(
      'tabs',
      'Pages of the title',
      tabs.map(([page, name]) => [name, link(page, {title}), page === current]),
    ),
  ];
}

export const entryPoint = ({entry, stage}) => [entry, stage].filter(Boolean).join(' · ');

// By its label if it has one, and else by its digest.
export function shaderLink(title, shader, parameters = {}) {
  const {label, module, pipeline} = shader;
  if (!module) return label || dim(pipeline ? `pipeline ${format.digest(pipeline)}` : 'any');
  const href = link('shader', {title, module, ...parameters});
  return label ? h('a', {href}, label) : h('a.digest', {href}, format.digest(module));
}

export const fleetSize = (fleet, count = fleet.count) =>
  `${fleet.is_estimate ? '≈' : ''}${format.number(count)}`;

export const FIGURES = [
  ['cycles', 'Cycles'],
  ['instructions', 'Instructions'],
  ['registers', 'Registers'],
  ['spills', 'Spills'],
  ['code_bytes', 'Code size'],
];

export function figure(figures, name) {
  const text = (name === 'code_bytes' ? format.bytes : format.number)(figures?.[name]);
  return name === 'spills' && figures?.spills > 0 ? h('span.warning', text) : text;
}

export const causeBadge = cause => badge(cause, cause === 'error' ? 'bad' : 'warning');

export function failureTable(failures, {namesTitles}) {
  return table(
    [
      {name: 'When', cell: failure => when(failure.time)},
      namesTitles && {
        name: 'Title',
        kind: 'name',
        cell: failure => h('a', {href: link('failures', {title: failure.title})}, failure.title),
      },
      {
        name: 'Shader',
        kind: 'label',
        cell: failure => twoLines(shaderLink(failure.title, failure), entryPoint(failure)),
      },
      {name: 'Target', kind: 'extra', cell: failure => failure.target || dim('any')},
      {name: 'Cause', cell: failure => causeBadge(failure.cause)},
      {name: 'Message', kind: 'wide.message', cell: failure => failure.message},
      {name: 'Times', kind: 'number.extra', cell: failure => format.number(failure.count)},
    ],
    failures,
  );
}
