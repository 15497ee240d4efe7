// The pages of hits and misses: of all titles together, and of one.

import {ask} from './api.js';
import {chart, sparkline} from './chart.js';
import {h} from './dom.js';
import * as format from './format.js';
import {
  badge,
  card,
  columns,
  dim,
  empty,
  entryPoint,
  failureTable,
  fleetSize,
  meter,
  shaderLink,
  share,
  sum,
  table,
  tiles,
  titleHead,
  twoLines,
  when,
} from './parts.js';
import {link} from './place.js';

// What each means, and what to do about it.
const REASONS = {
  unknown_module: [
    'Unknown shader',
    'The farm has never had the module. Add it to the next release.',
  ],
  not_in_release: [
    'Not in the release',
    'The farm has the module, but the device’s release lacks it.',
  ],
  no_release: ['No release', 'The device held no release. Run kiln sync on it.'],
  failed: ['Failed to compile', 'The release left it out. Its failures say why.'],
  entry_point: ['Other entry point', 'The module or the release lacks that entry point.'],
  target: ['Other target', 'The release is not built for the device’s target.'],
  constants: ['Other constants', 'The release has it with other specialisation constants.'],
  state: ['Other pipeline state', 'The release has it for other formats, samples or the like.'],
  options: ['Other options', 'The release has it with other compile options.'],
  debug_text: ['Other debug text', 'The game ships a file that differs only in names or ids.'],
  damaged_pack: ['Damaged pack', 'The release has it, so the device could not read its pack.'],
  new_pipeline: ['New pipeline', 'Mesa met a pipeline that the release had not captured.'],
  unexamined: [
    'Not examined',
    'The device only counted it, or the daemon had too many to look at.',
  ],
};
const reasonName = reason => REASONS[reason]?.[0] ?? reason;

// Adds lines up, step by step.
function combine(lines, range) {
  const steps = name =>
    Array.from({length: range.steps}, (_, i) => sum(lines.map(line => line[name][i])));
  const [hits, misses, failures] = ['hits', 'misses', 'failures'].map(steps);
  return {
    hits,
    misses,
    failures,
    count: sum(hits) + sum(misses),
    rate: share(sum(hits), sum(hits) + sum(misses)),
    rates: hits.map((count, i) => share(count, count + misses[i])),
  };
}

const lookupSeries = devices => [
  {name: 'Hits', values: devices.hits, colour: 'good'},
  {name: 'Misses', values: devices.misses, colour: 'warning'},
];

function rateColumns() {
  const rate = ({rate}, colour) =>
    rate == null ? dim('–') : meter(rate, format.percent(rate), colour);
  return [
    {name: 'Device hits', cell: row => rate(row.devices, 'good')},
    {name: 'Lookups', kind: 'number.extra', cell: row => format.compact(row.devices.count)},
    {name: 'Farm hits', cell: row => rate(row.farm, 'plain')},
  ];
}

function summary(data, fleet) {
  const [devices, farm] = [combine(data.devices, data.range), combine(data.farm, data.range)];
  const failed = sum(farm.failures);
  return [
    tiles(
      {
        name: 'Hit rate on devices',
        value: format.percent(devices.rate),
        note: `${format.compact(sum(devices.misses))} missed of ${format.compact(devices.count)} lookups`,
      },
      {
        name: 'Hit rate on the farm',
        value: format.percent(farm.rate),
        note: `${format.compact(sum(farm.misses))} compiled of ${format.compact(farm.count)} results`,
      },
      {name: 'Devices', value: fleetSize(fleet), note: 'synced in the last 30 days'},
      {
        name: 'Failed results',
        value: format.compact(failed),
        tone: failed ? 'bad' : '',
        note: `in the last ${data.range.name}`,
      },
    ),
    columns(
      card(
        'Hit rate',
        {note: 'Lookups that a pack answered, and results that needed no compile'},
        chart({
          label: 'Hit rate over time',
          range: data.range,
          most: 1,
          write: format.percent,
          empty: 'Nothing was asked for in this range.',
          series: [
            {name: 'Devices', values: devices.rates, colour: 'good'},
            {name: 'Farm', values: farm.rates, colour: 'plain'},
          ],
        }),
      ),
      card(
        'Lookups on devices',
        {note: 'Counted when a device reports them'},
        chart({
          label: 'Lookups over time',
          range: data.range,
          isStacked: true,
          least: 4,
          empty: 'No device has reported in this range.',
          series: lookupSeries(devices),
        }),
      ),
    ),
  ];
}

function breakdown(data, noun, field) {
  const names = [...new Set([...data.devices, ...data.farm].map(line => line[field]))];
  const of = (lines, name) =>
    combine(
      lines.filter(line => line[field] === name),
      data.range,
    );
  const rows = names.map(name => ({
    name,
    devices: of(data.devices, name),
    farm: of(data.farm, name),
  }));
  rows.sort((a, b) => b.devices.count - a.devices.count || b.farm.count - a.farm.count);
  return card(
    `By ${noun.toLowerCase()}`,
    {},
    rows.length
      ? table([{name: noun, kind: 'wide.name', cell: row => row.name}, ...rateColumns()], rows)
      : empty('Nothing in this range', 'Try a longer one.'),
  );
}

const breakdowns = data =>
  columns(breakdown(data, 'Target', 'label'), breakdown(data, 'Driver', 'driver'));

function reasons(data) {
  const rows = data.reasons.map(line => ({reason: line.label, count: sum(line.misses)}));
  rows.sort((a, b) => b.count - a.count);
  const total = sum(rows.map(row => row.count));
  return card(
    'Why devices miss',
    {},
    rows.length === 0
      ? empty('No misses', 'No device has reported one in this range.')
      : table(
          [
            {name: 'Reason', cell: row => reasonName(row.reason)},
            {
              name: 'Share',
              cell: row => meter(row.count / total, format.percent(row.count / total), 'warning'),
            },
            {name: 'Misses', kind: 'number', cell: row => format.number(row.count)},
            {name: 'What it means', kind: 'wide.extra.dim', cell: row => REASONS[row.reason]?.[1]},
          ],
          rows,
        ),
  );
}

function titleTable({titles, range}) {
  const rows = titles.map(title => ({
    ...title,
    devices: combine([title.devices], range),
    farm: combine([title.farm], range),
  }));
  return card(
    'By title',
    {},
    table(
      [
        {
          name: 'Title',
          kind: 'wide.name',
          cell: row => h('a', {href: link('title', {title: row.name})}, row.name),
        },
        {
          name: 'Lookups over time',
          kind: 'extra',
          cell: row => sparkline(lookupSeries(row.devices)),
        },
        ...rateColumns(),
        {
          name: 'Failed',
          kind: 'number.extra',
          cell: row => {
            const failed = sum(row.farm.failures);
            return failed
              ? h('a.bad', {href: link('failures', {title: row.name})}, format.compact(failed))
              : dim(0);
          },
        },
        {name: 'Devices', kind: 'number.extra', cell: row => fleetSize(row.fleet)},
      ],
      rows,
    ),
  );
}

export const overview = {
  name: () => 'Titles',
  hasRange: true,
  isLive: true,
  load: ({range}) => ask('titles', {range}),
  draw(data) {
    if (data.titles.length === 0) {
      return [
        h('h1', 'Titles'),
        h(
          'section.card',
          empty(
            'Nothing has been compiled yet',
            'Compile some shaders, or publish a release for devices to sync. This page then fills in by itself.',
            'kiln compile shaders/ --title racer --target mali-g610',
            'kiln publish 1.0 shaders/ --title racer --target mali-g610 --channel stable',
          ),
        ),
      ];
    }
    const fleet = {
      count: sum(data.titles.map(title => title.fleet.count)),
      is_estimate: data.titles.some(title => title.fleet.is_estimate),
    };
    return [
      h('h1', 'Titles'),
      summary(data, fleet),
      titleTable(data),
      breakdowns(data),
      reasons(data),
      data.failures.length > 0 &&
        card('Latest failures', {}, failureTable(data.failures, {namesTitles: true})),
    ];
  },
};

function recentMisses(title, misses) {
  return card(
    'Latest misses',
    {note: 'Each is compared with the release that the device held'},
    table(
      [
        {name: 'When', cell: miss => when(miss.time)},
        {
          name: 'Shader',
          kind: 'label',
          cell: miss => twoLines(shaderLink(title, miss), entryPoint(miss)),
        },
        {name: 'Target', kind: 'extra', cell: miss => miss.target},
        {name: 'Reason', cell: miss => badge(reasonName(miss.cause))},
        {name: 'Detail', kind: 'wide.message', cell: miss => miss.message},
        {name: 'Times', kind: 'number.extra', cell: miss => format.number(miss.count)},
      ],
      misses,
    ),
  );
}

export const title = {
  name: ({title}) => title,
  hasRange: true,
  isLive: true,
  load: ({title, range}) => ask('title', {title, range}),
  draw: (data, {title}) => [
    titleHead(title, 'title'),
    summary(data, data.fleet),
    breakdowns(data),
    reasons(data),
    data.misses.length > 0 && recentMisses(title, data.misses),
  ],
};

export const failures = {
  name: ({title}) => `Failures of ${title}`,
  isLive: true,
  load: ({title}) => ask('title', {title, range: '10m'}),
  draw: (data, {title}) => [
    titleHead(title, 'failures'),
    card(
      'Latest failures',
      {
        note: 'An error is the fault of Kiln or its machine, and is tried again. The rest need a change to the shader or to a limit.',
      },
      data.failures.length
        ? failureTable(data.failures, {namesTitles: false})
        : empty('No failures', 'No compile of this title has failed in the last 30 days.'),
    ),
  ],
};
