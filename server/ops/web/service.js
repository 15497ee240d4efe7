// The page of the daemon itself: its queue, workers, latency and storage.

import {ask} from './api.js';
import {chart} from './chart.js';
import {h} from './dom.js';
import * as format from './format.js';
import {badge, card, columns, dim, empty, share, table, tiles} from './parts.js';

function summary(data) {
  const {compiles} = data.total;
  const isNearlyFull = data.disk_free_bytes < data.store_limit_bytes - data.store_bytes;
  return tiles(
    {name: 'Queue', value: format.compact(data.queued), note: 'jobs wait for a worker'},
    {
      name: 'Busy workers',
      value: `${data.running} of ${data.workers}`,
      tone: data.workers ? '' : 'bad',
      note: `${format.plural(compiles.count, 'compile')} in the last ${data.range.name}`,
    },
    {
      name: 'Median compile',
      value: format.duration(compiles.p50),
      note: compiles.count
        ? `99% took under ${format.duration(compiles.p99)}`
        : 'none in this range',
    },
    {
      name: data.is_cache ? 'Cache on this node' : 'Storage',
      value: format.bytes(data.store_bytes),
      note: [
        `${format.percent(share(data.store_bytes, data.store_limit_bytes))} of ${format.bytes(data.store_limit_bytes)}; `,
        h(
          isNearlyFull ? 'span.warning' : 'span',
          `${format.bytes(data.disk_free_bytes)} free on disk`,
        ),
      ],
    },
  );
}

function charts({range, steps, workers}) {
  const series = (name, colour, valueOf) => ({
    name,
    colour,
    values: steps.map((step, i) => (step ? valueOf(step, i) : null)),
  });
  const plot = (label, note, options) =>
    card(label, {note}, chart({label, range, empty: 'Nothing in this range.', ...options}));
  const latency = (label, note, name) =>
    plot(label, note, {
      write: format.duration,
      series: [
        ['Median', 'p50', 'plain'],
        ['95%', 'p95', 'warning'],
        ['99%', 'p99', 'bad'],
      ].map(([heading, quantile, colour]) => series(heading, colour, step => step[name][quantile])),
    });
  // The last step is still under way.
  const secondsOf = i => Math.min(range.step, range.now + 1 - range.first - i * range.step);
  return [
    columns(
      plot('Results', 'Given to clients', {
        isStacked: true,
        least: 4,
        series: [
          series('Cached', 'good', step => step.cached),
          series('Compiled', 'plain', step => step.compiled),
          series('Failed', 'bad', step => step.failed),
        ],
      }),
      plot('Queue', 'The most jobs that waited, of a sample each second', {
        least: 4,
        series: [series('Jobs', 'warning', step => step.most_queued)],
      }),
    ),
    columns(
      plot('Workers', 'The share of their time that went into compiles', {
        most: 1,
        write: format.percent,
        series: [
          series('Busy', 'plain', (step, i) =>
            Math.min(step.work_seconds / secondsOf(i) / (workers || 1), 1),
          ),
        ],
      }),
      plot('Storage', 'The size of the store’s files', {
        write: format.bytes,
        series: [series('Size', 'plain', step => step.store_bytes)],
      }),
    ),
    columns(
      latency('Compile time', 'Of one entry point for one target', 'compiles'),
      latency('Wait for a worker', 'From the queue to the start of a job', 'waits'),
    ),
  ];
}

function calls({methods}) {
  const count = (name, tone) => row =>
    row[name] ? h(`span.${tone}`, format.number(row[name])) : dim(0);
  const quantile = (name, field, kind) => ({name, kind, cell: row => format.duration(row[field])});
  return card(
    'Latency of calls',
    {note: 'A batch counts as one call, with all its compiles'},
    methods.length === 0
      ? empty('No calls', 'No client has called this daemon in this range.')
      : table(
          [
            {name: 'Method', kind: 'wide', cell: row => row.method},
            {name: 'Calls', kind: 'number', cell: row => format.number(row.count)},
            quantile('Median', 'p50', 'number'),
            quantile('95%', 'p95', 'number.extra'),
            quantile('99%', 'p99', 'number'),
            {name: 'Refused', kind: 'number.extra', cell: count('refusals', 'warning')},
            {name: 'Errors', kind: 'number', cell: count('errors', 'bad')},
          ],
          methods,
        ),
  );
}

export const service = {
  name: () => 'Service',
  hasRange: true,
  isLive: true,
  load: ({range}) => ask('service', {range}),
  draw: data => [
    h('h1', 'Service', data.problem ? badge('not ready', 'bad') : badge('ready', 'good')),
    h(
      'p.lead.dim',
      `Kiln ${data.version}, compiler `,
      h('span.digest', {title: data.compiler}, format.digest(data.compiler)),
      '. The charts are of this process, since it started.',
    ),
    data.problem !== '' && h('p.notice', data.problem),
    summary(data),
    charts(data),
    calls(data),
  ],
};
