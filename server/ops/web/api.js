// Asks the daemon. The token lasts as long as the tab, and is never part of a link.

export const token = {
  get: () => sessionStorage.getItem('token'),
  set: value => sessionStorage.setItem('token', value),
  clear: () => sessionStorage.removeItem('token'),
};

// `status` is HTTP's, or 0 if the daemon did not answer.
class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export function encode(parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value != null && value !== '');
  return given.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join('&');
}

export async function ask(view, parameters) {
  const headers = token.get() ? {Authorization: `Bearer ${token.get()}`} : {};
  let response;
  try {
    response = await fetch(`api/${view}?${encode(parameters)}`, {
      headers,
      signal: AbortSignal.timeout(120_000),
    });
  } catch {
    throw new Refusal(0, 'the daemon does not answer');
  }
  // A proxy's error is not JSON.
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  throw new Refusal(response.status, body?.error ?? `the answer was HTTP ${response.status}`);
}
