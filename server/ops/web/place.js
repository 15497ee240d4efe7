// All that chooses what is shown is in the address, so any view can be shared as a link.

import {encode} from './api.js';

export function here() {
  const [, page, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return {page, parameters: Object.fromEntries(new URLSearchParams(query))};
}

// The range follows the reader from page to page.
export function link(page, parameters = {}) {
  const query = encode({...parameters, range: parameters.range ?? here().parameters.range});
  return `#/${page}${query && '?'}${query}`;
}

// This page, with some parameters changed.
export function linkHere(changes) {
  const {page, parameters} = here();
  return link(page, {...parameters, ...changes});
}
