// The page of a title's channels and releases, with how far each has reached its devices.

import {ask} from './api.js';
import {h} from './dom.js';
import * as format from './format.js';
import {
  badge,
  card,
  dim,
  empty,
  fleetSize,
  meter,
  share,
  table,
  titleHead,
  twoLines,
  when,
} from './parts.js';
import {link, linkHere} from './place.js';

const RELEASES_SHOWN = 10;

function reach(fleet, devices, all) {
  if (!all) return dim('no devices');
  return h(
    'div.reach',
    meter(share(devices, all), format.percent(share(devices, all))),
    dim(`${fleetSize(fleet, devices)} of ${fleetSize(fleet, all)}`),
  );
}

function channels(data, title) {
  const name = format.quoted(title);
  if (data.channels.length === 0) {
    return card(
      'Channels',
      {},
      empty(
        'No channel yet',
        'Devices follow a channel. Point one at a release:',
        `kiln channel stable ${format.quoted(data.releases[0].name)} --title ${name}`,
      ),
    );
  }
  const idle = data.without_release
    ? ` ${fleetSize(data.fleet, data.without_release)} hold no release.`
    : '';
  return card(
    'Channels',
    {note: `${fleetSize(data.fleet)} of this title’s devices synced in the last 30 days.${idle}`},
    table(
      [
        {name: 'Channel', kind: 'name', cell: channel => badge(channel.name, 'plain')},
        {
          name: 'Points to',
          kind: 'wide.name',
          cell: ({release}) => h('a', {href: link('shaders', {title, release})}, release),
        },
        {
          name: 'Behind',
          kind: 'number.extra',
          cell: channel => fleetSize(data.fleet, channel.behind),
        },
        {
          name: 'Followers that hold it',
          cell: ({current, behind}) => reach(data.fleet, current, current + behind),
        },
      ],
      data.channels,
    ),
    data.fleet.count === 0 &&
      empty(
        'No device has synced',
        'On a device that has pinned the farm’s keys, run:',
        `kiln sync --title ${name} --target ${format.quoted(data.releases[0].builds[0]?.id ?? 'TARGET')}`,
      ),
  );
}

function releaseCard(release, {fleet}, title) {
  const shaders = (build, sort) =>
    link('shaders', {title, release: release.name, target: build.id, sort});
  return h(
    'section.card',
    {'aria-label': release.name},
    h(
      'div.card-head',
      h(
        'div',
        h(
          'h2',
          release.name,
          release.channels.map(name => badge(name, 'plain')),
        ),
        h('p', `${format.plural(release.shaders, 'shader')}, published `, when(release.published)),
      ),
      reach(fleet, release.devices, fleet.count),
    ),
    table(
      [
        {
          name: 'Target',
          kind: 'wide.name',
          cell: build => twoLines(h('a', {href: shaders(build)}, build.target), build.driver),
        },
        {name: 'Binaries', kind: 'number.extra', cell: build => format.number(build.binaries)},
        {
          name: 'Failed',
          kind: 'number',
          cell: build =>
            build.failures
              ? h('a.bad', {href: shaders(build, 'failed')}, format.number(build.failures))
              : dim(0),
        },
        {name: 'Size', kind: 'number.extra', cell: build => format.bytes(build.bytes)},
        {
          name: 'Devices that hold it',
          cell: build => reach(fleet, build.devices, build.devices_of_target),
        },
      ],
      release.builds,
    ),
  );
}

export const releases = {
  name: ({title}) => `Releases of ${title}`,
  isLive: true,
  load: ({title}) => ask('releases', {title}),
  draw(data, {title, all}) {
    if (data.releases.length === 0) {
      return [
        titleHead(title, 'releases'),
        h(
          'section.card',
          empty(
            'No release yet',
            'A release is a set of shaders, compiled for each target, that devices download.',
            `kiln publish 1.0 shaders/ --title ${format.quoted(title)} --target mali-g610 --channel stable`,
          ),
        ),
      ];
    }
    const shown = data.releases.filter(
      (release, age) =>
        all || age < RELEASES_SHOWN || release.devices > 0 || release.channels.length > 0,
    );
    const hidden = data.releases.length - shown.length;
    return [
      titleHead(title, 'releases'),
      channels(data, title),
      shown.map(release => releaseCard(release, data, title)),
      hidden > 0 &&
        h(
          'p',
          h(
            'a',
            {href: linkHere({all: 'yes'})},
            `Show ${format.plural(hidden, 'older release')} that no device holds`,
          ),
        ),
    ];
  },
};
