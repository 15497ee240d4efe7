// Numbers, sizes and times as people read them. What is not known is a dash.

const NOTHING = '–';
const known = write => value => (value == null || Number.isNaN(value) ? NOTHING : write(value));
const formatter = options => known(new Intl.NumberFormat('en', options).format);

export const number = formatter({maximumFractionDigits: 2});
export const compact = formatter({notation: 'compact', maximumSignificantDigits: 3});
const short = formatter({maximumSignificantDigits: 3});
const shorter = formatter({maximumSignificantDigits: 2});

// Never 100% for a share that falls short of it, nor 0% for one that is not nothing.
export const percent = known(share => {
  if (share > 0 && share < 0.0005) return '<0.1%';
  if (share < 1 && share >= 0.9995) return '>99.9%';
  return `${number(Math.round(share * 1000) / 10)}%`;
});

export const bytes = known(count => {
  const units = ['B', 'kB', 'MB', 'GB', 'TB', 'PB'];
  const power = Math.max(0, Math.floor(Math.log10(count / 0.9995) / 3));
  return `${short(count / 1000 ** power)} ${units[power]}`;
});

export const duration = known(seconds => {
  if (seconds === 0) return '0';
  return seconds < 1 ? `${shorter(seconds * 1000)} ms` : `${shorter(seconds)} s`;
});

export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

export function ago(time) {
  const seconds = Date.now() / 1000 - time;
  for (const [unit, length] of [
    ['day', 86400],
    ['hour', 3600],
    ['minute', 60],
  ]) {
    if (seconds >= length) return `${plural(Math.floor(seconds / length), unit)} ago`;
  }
  return 'just now';
}

export const date = time => new Date(time * 1000).toLocaleString();

// As finely as steps of that many seconds need.
export function clock(time, step) {
  return new Date(time * 1000).toLocaleString(undefined, {
    weekday: step >= 3600 ? 'short' : undefined,
    hour: '2-digit',
    minute: '2-digit',
    hourCycle: 'h23',
    second: step < 60 ? '2-digit' : undefined,
  });
}

export const digest = hex => hex.slice(0, 12);

// For a command that the reader may paste into a shell.
export function quoted(word) {
  return /^\w[\w.-]*$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
