// The page of a release's costliest shaders, and of the title's slowest compiles.

import {ask} from './api.js';
import {h} from './dom.js';
import * as format from './format.js';
import {
  FIGURES,
  card,
  causeBadge,
  choices,
  dim,
  empty,
  entryPoint,
  figure,
  menu,
  meter,
  shaderLink,
  share,
  table,
  titleHead,
  twoLines,
  when,
} from './parts.js';
import {linkHere} from './place.js';

const COMPILES_SHOWN = 10;

// Another list starts at its first page.
const listWith = changes => linkHere({...changes, offset: null});

const isMesa = ({targets, target}) => targets.some(one => one.id === target && one.is_mesa);

function filters(data, {q}) {
  const wantsFailures = data.sort === 'failed';
  return h(
    'div.filters',
    menu(
      'Release',
      data.releases.map(release => [
        release,
        listWith({release, target: null}),
        release === data.release,
      ]),
    ),
    menu(
      'Target',
      data.targets.map(({id, target, driver, is_mesa}) => [
        is_mesa ? `${driver} on ${target}` : target,
        listWith({release: data.release, target: id}),
        id === data.target,
      ]),
    ),
    h(
      'label.field.grow',
      'Filter',
      h('input', {
        type: 'search',
        value: q,
        placeholder: 'Part of a name, or the start of a digest',
        oninput: event => location.replace(listWith({q: event.target.value})),
      }),
    ),
    choices('segments', 'Outcome', [
      [`Compiled ${format.number(data.binaries)}`, listWith({sort: null}), !wantsFailures],
      [`Failed ${format.number(data.failures)}`, listWith({sort: 'failed'}), wantsFailures],
    ]),
  );
}

function figureColumns({shaders, sort, most}) {
  const has = name => shaders.some(shader => shader.figures?.[name] != null);
  const column = ([name, heading]) =>
    name === sort
      ? {
          name: heading,
          sort: 'descending',
          kind: 'number',
          cell: ({figures}) => meter(share(figures?.[name], most), figure(figures, name), 'plain'),
        }
      : {
          name: h('a', {href: listWith({sort: name}), title: 'Sort by this'}, heading),
          kind: 'number',
          cell: ({figures}) => figure(figures, name),
        };
  return [
    ...FIGURES.filter(([name]) => has(name)).map(column),
    has('cycles') && {
      name: 'Limited by',
      kind: 'extra',
      cell: ({figures}) => dim(figures?.limiting_unit.replace('_', '/')),
    },
  ];
}

function pager({offset, page, matches, last_offset, shaders}) {
  const step = (name, to) => h('a.button', {href: linkHere({offset: to || null})}, name);
  const next = offset + page;
  return h(
    'div.pager',
    dim(
      `${format.number(offset + 1)}–${format.number(offset + shaders.length)} of ${format.number(matches)}`,
    ),
    offset > 0 && step('Previous', Math.max(offset - page, 0)),
    next < matches && next <= last_offset && step('Next', next),
  );
}

function list(data, {title, q}) {
  const wantsFailures = data.sort === 'failed';
  if (!data.shaders?.length) {
    if (q) return empty('No shader matches', `Nothing in this list is named like “${q}”.`);
    return wantsFailures
      ? empty('No failures', 'Every shader of this release compiled for this target.')
      : empty('No shaders', 'The release has no binaries for this target.');
  }
  const name = {
    name: 'Shader',
    kind: wantsFailures ? 'name' : 'wide.name',
    cell: shader =>
      twoLines(
        shaderLink(title, shader, {release: data.release, key: shader.key}),
        entryPoint(shader),
      ),
  };
  const rest = wantsFailures
    ? [
        {name: 'Cause', cell: shader => causeBadge(shader.cause)},
        {name: 'Message', kind: 'wide.message', cell: shader => shader.message},
      ]
    : figureColumns(data);
  return [table([name, ...rest], data.shaders), pager(data)];
}

function slowest(compiles, title) {
  return card(
    'Slowest to compile',
    {note: 'In the last 30 days, with a release or without'},
    table(
      [
        {
          name: 'Shader',
          kind: 'wide',
          cell: compile =>
            twoLines(shaderLink(title, compile, {target: compile.target}), entryPoint(compile)),
        },
        {name: 'Target', cell: compile => compile.target},
        {name: 'When', kind: 'extra', cell: compile => when(compile.time)},
        {
          name: 'Time',
          kind: 'number',
          cell: ({seconds}) =>
            meter(share(seconds, compiles[0].seconds), format.duration(seconds), 'warning'),
        },
      ],
      compiles.slice(0, COMPILES_SHOWN),
    ),
  );
}

export const shaders = {
  name: ({title}) => `Shaders of ${title}`,
  async load({title, release, target, q, sort, offset}) {
    const [ranking, {compiles}] = await Promise.all([
      ask('shaders', {title, release, target, q, sort, offset}),
      ask('title', {title, range: '10m'}),
    ]);
    return {...ranking, compiles};
  },
  draw: (data, parameters) => [
    titleHead(parameters.title, 'shaders'),
    card(
      'Costliest shaders',
      {note: isMesa(data) && 'These are whole pipelines. Mesa gives no figures for them.'},
      data.release
        ? [filters(data, parameters), list(data, parameters)]
        : empty(
            'No release to rank',
            'Shaders get their names from a release. Publish one to rank them by cycles, instructions and spills.',
            `kiln publish 1.0 shaders/ --title ${format.quoted(parameters.title)} --target mali-g610`,
          ),
    ),
    data.compiles.length > 0 && slowest(data.compiles, parameters.title),
  ],
};
