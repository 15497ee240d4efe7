// Shows the page that the address names, and keeps it up to date.
//
// A page has a `name`, a `load` that asks the daemon, and a `draw` that turns the answer into
// elements. It may also have a range, and be live.

import {token} from './api.js';
import {hideTip} from './chart.js';
import {h, show} from './dom.js';
import {choices, empty} from './parts.js';
import {here, link, linkHere} from './place.js';
import {releases} from './releases.js';
import './search.js';
import {service} from './service.js';
import {shader} from './shader.js';
import {shaders} from './shaders.js';
import {failures, overview, title} from './traffic.js';

const PAGES = new Map(
  Object.entries({'': overview, service, title, releases, shaders, shader, failures}),
);
const RANGES = ['10m', '1h', '24h', '7d'];
const DEFAULT_RANGE = '1h';
const REFRESH_MS = 3000;

const element = id => document.getElementById(id);
const main = element('page');

// What is on the screen: a page with its parameters, its data, and when that came.
let shown = null;
let isPaused = false;
let timer;
let latestRequest = 0;

const isDark = () => getComputedStyle(document.documentElement).colorScheme === 'dark';

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  localStorage.setItem('theme', theme);
}

function drawHeader() {
  const {
    page: name,
    parameters: {range = DEFAULT_RANGE},
  } = here();
  const page = PAGES.get(name) ?? {};
  const button = (text, attributes, act) =>
    h(
      'button',
      {
        ...attributes,
        onclick() {
          act();
          drawHeader();
        },
      },
      text,
    );
  show(
    element('sections'),
    [
      ['Titles', '', name !== 'service'],
      ['Service', 'service', name === 'service'],
    ].map(([text, to, isCurrent]) =>
      h('a', {href: link(to), 'aria-current': isCurrent && 'true'}, text),
    ),
  );
  show(element('controls'), [
    page.hasRange &&
      choices(
        'segments',
        'Range',
        RANGES.map(one => [one, linkHere({range: one}), one === range]),
      ),
    page.isLive &&
      button(
        [h(isPaused ? 'i.swatch' : 'i.swatch.good'), isPaused ? 'Paused' : 'Live'],
        {id: 'live', title: isPaused ? 'Resume updates' : 'Pause updates'},
        () => {
          isPaused = !isPaused;
          refresh();
        },
      ),
    button('◐', {id: 'theme', title: 'Light or dark', 'aria-label': 'Light or dark'}, () =>
      setTheme(isDark() ? 'light' : 'dark'),
    ),
    token.get() &&
      button('Sign out', {id: 'sign-out'}, () => {
        token.clear();
        location.reload();
      }),
  ]);
}

function draw() {
  if (!shown) return;
  const {page, parameters, data} = shown;
  document.title = `${page.name(parameters, data)} · Kiln`;
  show(main, page.draw(data, parameters, draw));
}

function signIn(refusal) {
  const onsubmit = event => {
    event.preventDefault();
    token.set(event.target.elements.token.value.trim());
    open();
  };
  const heading = refusal.status === 401 ? 'Sign in' : 'Your token cannot see this';
  return h(
    'form.card.sign-in',
    {onsubmit},
    h('h1', heading),
    h(
      'p.dim',
      'Give a token that may read. It is kept until this tab closes. An administrator makes one with:',
    ),
    h('pre', 'kiln token create dashboard --role read --all-titles'),
    h(
      'label.field',
      'Token',
      h('input', {
        name: 'token',
        type: 'password',
        required: true,
        pattern: '\\s*[!-~]+\\s*',
        autocomplete: 'off',
      }),
    ),
    token.get() && h('p.bad', {role: 'alert'}, refusal.message),
    h('button.primary', 'Sign in'),
  );
}

const deadEnd = (heading, explanation) =>
  h('section.card', empty(heading, [explanation, '. ', h('a', {href: '#/'}, 'Go to the titles')]));

// A page that was there stays, with a warning. Returns whether to try again.
function showRefusal(refusal, address) {
  const needsToken = refusal.status === 401 || refusal.status === 403;
  const mayPass = refusal.status === 0 || refusal.status === 429 || refusal.status >= 500;
  if (mayPass && shown?.address === address) {
    show(
      element('trouble'),
      `Not updated since ${shown.time.toLocaleTimeString()}: ${refusal.message}. Trying again.`,
    );
    return true;
  }
  shown = null;
  document.title = 'Kiln';
  show(element('trouble'), []);
  show(main, needsToken ? signIn(refusal) : deadEnd('Cannot show this page', refusal.message));
  if (needsToken) main.querySelector('input').focus();
  return mayPass;
}

async function load() {
  const request = ++latestRequest;
  const address = location.hash;
  const place = here();
  const page = PAGES.get(place.page);
  const parameters = {title: 'default', ...place.parameters};
  clearTimeout(timer);
  const answer = page
    ? await page.load(parameters).then(
        data => ({data}),
        refusal => ({refusal}),
      )
    : {refusal: {status: 404, message: 'there is no such page'}};
  if (request !== latestRequest) return;

  main.removeAttribute('aria-busy');
  if (answer.data) {
    const isElsewhere = shown?.page !== page || shown.parameters.title !== parameters.title;
    if (isElsewhere) main.replaceChildren();
    if (shown && (isElsewhere || shown.parameters.offset !== parameters.offset)) scrollTo(0, 0);
    shown = {page, parameters, address, data: answer.data, time: new Date()};
    show(element('trouble'), []);
    draw();
  }
  if (answer.data ? page.isLive : showRefusal(answer.refusal, address)) {
    timer = setTimeout(refresh, REFRESH_MS);
  }
}

function refresh() {
  if (!isPaused && !document.hidden) load();
}

function open() {
  hideTip();
  drawHeader();
  main.setAttribute('aria-busy', 'true');
  load();
}

if (localStorage.getItem('theme')) setTheme(localStorage.getItem('theme'));
addEventListener('hashchange', open);
document.addEventListener('visibilitychange', refresh);
open();
