/** Faults closer together than this many seconds are one stretch of damage. */
const GAP = 1;
const MAX_LISTED = 8;

/** `1:05.20`, or `1:01:05.20` past an hour. */
export function formatTime(seconds: number): string {
  const hundredths = Math.round(Math.max(seconds, 0) * 100);
  const minutes = Math.floor(hundredths / 6000);
  const rest = ((hundredths % 6000) / 100).toFixed(2).padStart(5, '0');
  return minutes < 60
    ? `${minutes}:${rest}`
    : `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, '0')}:${rest}`;
}

/** Gathers the times of faults into one warning. */
export class DamageLog {
  readonly #stretches: { from: number; to: number }[] = [];
  #unlisted = false;

  add(time: number): void {
    const near = this.#stretches.find(({ from, to }) => time > from - GAP && time < to + GAP);
    if (near) Object.assign(near, { from: Math.min(near.from, time), to: Math.max(near.to, time) });
    else if (this.#stretches.length < MAX_LISTED) this.#stretches.push({ from: time, to: time });
    else this.#unlisted = true;
  }

  /** Undefined if there was no damage. */
  describe(still: boolean): string | undefined {
    if (this.#stretches.length === 0) return undefined;
    if (still) return 'the picture is damaged; what could be decoded was kept';
    const places = this.#stretches.map(({ from, to }) => [...new Set([from, to].map(formatTime))].join(' to '));
    return `damaged at ${places.join(', ')}${this.#unlisted ? ' and later' : ''}; every decodable frame was kept`;
  }
}
