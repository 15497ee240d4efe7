// The page of one shader: its figures on every target, and its code on one or two.

import {ask} from './api.js';
import {h} from './dom.js';
import * as format from './format.js';
import {
  FIGURES,
  badge,
  card,
  causeBadge,
  choices,
  dim,
  empty,
  entryPoint,
  figure,
  menu,
  table,
  titleHead,
  twoLines,
} from './parts.js';
import {linkHere} from './place.js';

const VIEWS = [
  ['disassembly', 'Disassembly'],
  ['ir', 'IR'],
  ['interface', 'Interface'],
];
// Browsers crawl past this many coloured lines.
const MAX_COLOURED_LINES = 3000;
const TOKENS =
  /(?<comment>(?:\/\/|;\s|#\s).*)|(?<name>%[\w.]+|\b[rxwvu]\d+\b|\b[xyz]mm\d+\b)|(?<literal>\b(?:0x[\da-f]+|\d+(?:\.\d+)?)\b)/gi;

// The answers for the panes that are on the page, as each costs the daemon a compile.
let listings = new Map();

function coloured(text) {
  const pieces = [];
  let end = 0;
  for (const match of text.matchAll(TOKENS)) {
    const kind = Object.keys(match.groups).find(name => match.groups[name]);
    pieces.push(text.slice(end, match.index), h(`span.token-${kind}`, match[0]));
    end = match.index + match[0].length;
  }
  return [pieces, text.slice(end)];
}

function listingBody({text, is_cut, error}) {
  if (error) return empty('Cannot show this', error.message);
  if (text == null) return h('p.empty.dim', 'Compiling…');
  const lines = text.trimEnd().split('\n');
  return [
    h(
      'div.listing',
      {tabindex: 0},
      h('pre.gutter', {'aria-hidden': 'true'}, lines.map((_, i) => i + 1).join('\n')),
      h('pre.code', lines.length <= MAX_COLOURED_LINES ? coloured(text) : text),
    ),
    is_cut && h('p.dim', 'The rest is left out. kiln inspect prints all of it.'),
  ];
}

const describe = result => [result.target, result.entry, ...result.variant].join(' · ');

function code(data, parameters, chosen, redraw) {
  const view = VIEWS.some(([name]) => name === parameters.view) ? parameters.view : VIEWS[0][0];
  const beside = data.results.find(result => result.key === parameters.beside && result !== chosen);
  const earlier = listings;
  listings = new Map();
  const pane = result => {
    const question = {title: parameters.title, module: data.module, key: result.key, view};
    const id = JSON.stringify(question);
    const listing = earlier.get(id) ?? {};
    listings.set(id, listing);
    listing.asked ??= ask('code', question)
      .catch(error => ({error}))
      .then(answer => Object.assign(listing, answer))
      .then(redraw);
    return h('div.pane', h('h3', describe(result)), listingBody(listing));
  };
  const others = data.results.filter(result => result !== chosen);
  return card(
    'Code',
    {
      note: 'Compiled afresh by this daemon',
      action: h(
        'div.filters',
        others.length > 0 &&
          menu('Compare with', [
            ['nothing', linkHere({beside: null}), !beside],
            ...others.map(result => [
              describe(result),
              linkHere({beside: result.key}),
              result === beside,
            ]),
          ]),
        choices(
          'segments',
          'View',
          VIEWS.map(([name, heading]) => [heading, linkHere({view: name}), name === view]),
        ),
      ),
    },
    h('div.panes', [chosen, beside].filter(Boolean).map(pane)),
  );
}

function figures({results, more_results}, chosen) {
  return card(
    'Across targets',
    {
      note: more_results
        ? `Only the first ${results.length} results`
        : 'Choose a target to see its code',
    },
    table(
      [
        {
          name: 'Target',
          kind: 'wide.name',
          cell: result =>
            twoLines(
              [
                h('a', {href: linkHere({key: result.key})}, result.target),
                !result.is_current && badge('other compiler'),
              ],
              [entryPoint(result), ...result.variant].join(' · '),
            ),
        },
        ...FIGURES.map(([name, heading]) => ({
          name: heading,
          kind: 'number',
          cell: result => figure(result.figures, name),
        })),
        {
          name: 'SIMD width',
          kind: 'number.extra',
          cell: result => figure(result.figures, 'simd_width'),
        },
        {
          name: 'Occupancy',
          kind: 'number.extra',
          cell: result => format.percent(result.figures.occupancy),
        },
        {
          name: 'Limited by',
          kind: 'extra',
          cell: result => dim(result.figures.limiting_unit.replace('_', '/') || '–'),
        },
      ],
      results,
      result => result === chosen,
    ),
  );
}

function failures(list) {
  return card(
    'Failures',
    {},
    table(
      [
        {name: 'Target', cell: failure => twoLines(failure.target, entryPoint(failure))},
        {name: 'Cause', cell: failure => causeBadge(failure.cause)},
        {name: 'Message', kind: 'wide.message', cell: failure => failure.message},
      ],
      list,
    ),
  );
}

export const shader = {
  name: ({module = ''}, data) => data?.labels[0] ?? `Shader ${format.digest(module)}`,
  async load({title, module, release, key}) {
    for (const [id, listing] of listings) if (listing.error) listings.delete(id);
    const data = await ask('shader', {title, module, release, key});
    data.results.sort(
      (a, b) => b.is_current - a.is_current || describe(a).localeCompare(describe(b)),
    );
    return data;
  },
  draw(data, parameters, redraw) {
    const {results, labels} = data;
    const chosen =
      results.find(result => result.key === parameters.key) ??
      results.find(result => result.target === parameters.target) ??
      results[0];
    const facts = [
      data.bytes != null && format.bytes(data.bytes),
      data.release && `in release ${data.release}`,
      labels.length > 1 && `also called ${labels.slice(1).join(', ')}`,
    ];
    return [
      titleHead(parameters.title, 'shaders'),
      h(
        'div.subject',
        h('h2', shader.name(parameters, data)),
        h(
          'p.dim',
          h('span.digest', data.module),
          facts.filter(Boolean).map(fact => ` · ${fact}`),
        ),
      ),
      chosen
        ? figures(data, chosen)
        : h(
            'section.card',
            data.bytes == null
              ? empty(
                  'The title does not have this module',
                  'It was never sent, gave no result, or has been collected.',
                )
              : empty('No results', 'The module is stored, but no target has a binary of it.'),
          ),
      data.failures.length > 0 && failures(data.failures),
      chosen && code(data, parameters, chosen, redraw),
    ];
  },
};
