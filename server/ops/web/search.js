// The search box. "/" reaches it, the arrows choose a match, and Enter opens that.

import {ask} from './api.js';
import {h, show} from './dom.js';
import * as format from './format.js';
import {here, link} from './place.js';

const PAUSE_MS = 120;
const input = document.getElementById('search');
const list = document.getElementById('matches');

let matches = [];
let remark = '';
let chosen = 0;
let timer;

function draw() {
  list.hidden = !matches.length && !remark;
  input.setAttribute('aria-expanded', !list.hidden);
  input.setAttribute('aria-activedescendant', matches.length ? `match-${chosen}` : '');
  show(list, [
    matches.map(({href, name, kind}, i) =>
      h(
        'a',
        {
          id: `match-${i}`,
          role: 'option',
          href,
          tabindex: -1,
          'aria-selected': String(i === chosen),
          onclick: close,
        },
        h('span', name),
        h('span.dim', kind),
      ),
    ),
    remark !== '' && h('p.dim', remark),
  ]);
  document.getElementById(`match-${chosen}`)?.scrollIntoView({block: 'nearest'});
}

function offer(found, note) {
  [matches, remark, chosen] = [found, note, 0];
  draw();
}

function close() {
  input.value = '';
  input.blur();
  offer([], '');
}

async function search(text) {
  const found = await ask('search', {q: text, title: here().parameters.title}).catch(error => ({
    error,
  }));
  if (input.value.trim() !== text) return;
  if (found.error) return offer([], `Cannot search: ${found.error.message}`);
  const all = [
    ...found.titles.map(({title}) => ({name: title, kind: 'title', href: link('title', {title})})),
    ...found.releases.map(({title, release}) => ({
      name: release,
      kind: `release of ${title}`,
      href: link('shaders', {title, release}),
    })),
    ...found.shaders.map(({title, module, label}) => ({
      name: label || format.digest(module),
      kind: `shader of ${title}`,
      href: link('shader', {title, module}),
    })),
  ];
  const note = all.length
    ? ''
    : 'Nothing matches. Shaders are found by their names in the newest release, or by digest.';
  offer(all, found.is_partial ? 'Some titles could not be searched.' : note);
}

input.oninput = input.onfocus = () => {
  clearTimeout(timer);
  const text = input.value.trim();
  if (text) timer = setTimeout(search, PAUSE_MS, text);
  else offer([], '');
};

input.onkeydown = event => {
  const move = {ArrowUp: -1, ArrowDown: 1}[event.key];
  if (event.key === 'Escape') close();
  if (matches.length === 0) return;
  if (event.key === 'Enter') list.children[chosen].click();
  if (move) {
    event.preventDefault();
    chosen = (chosen + move + matches.length) % matches.length;
    draw();
  }
};

input.onblur = () => offer([], '');
// Or else the box would lose focus, and the list would go, before the click.
list.onmousedown = event => event.preventDefault();

addEventListener('keydown', event => {
  if (event.key !== '/' || event.ctrlKey || event.metaKey || event.target.matches('input, select'))
    return;
  event.preventDefault();
  input.focus();
});
