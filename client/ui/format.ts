import type { Size } from '../../pipeline/frame/format.ts';

/** `localTone` and `local-tone` both become `Local tone`. */
export function title(name: string): string {
  if (name === 'lut') return 'LUT';
  return capitalise(name.replaceAll(/-|(?=[A-Z])/g, ' ').toLowerCase());
}

/**
 * The server's messages are clauses. One may start with a name, such as `gain.factor`, which keeps its case, or end
 * with a `name=value` to be copied, which gets no full stop.
 */
export function sentence(clause: string): string {
  return (/^[a-z]+[ ,]/.test(clause) ? capitalise(clause) : clause).replace(/(?<![.?!]|=\w+)$/, '.');
}

function capitalise(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function dimensions({ width, height }: Size): string {
  return `${width}×${height}`;
}

export function clock(seconds: number, decimals = 0): string {
  const rounded = Number(seconds.toFixed(decimals));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals > 0 ? 3 + decimals : 2, '0');
  return hours > 0 ? `${hours}:${String(minutes).padStart(2, '0')}:${rest}` : `${minutes}:${rest}`;
}

const day = new Intl.DateTimeFormat(undefined, { dateStyle: 'full' });
const hour = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium' });
export const dayOf = (time: string): string => day.format(new Date(time));
export const hourOf = (time: string): string => hour.format(new Date(time));

export function fileSize(bytes: number): string {
  const power = Math.min(3, Math.max(1, Math.floor(Math.log10(bytes) / 3)));
  return `${(bytes / 1000 ** power).toFixed(power > 1 ? 1 : 0)} ${['kB', 'MB', 'GB'][power - 1]}`;
}
