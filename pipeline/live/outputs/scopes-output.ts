import { now } from '../clock.ts';
import type { Output, OutputContext } from './output.ts';

/** Seconds between readings. */
const INTERVAL = 0.1;

export interface Scopes {
  /** Shares of the picture in each of 256 brightness levels. */
  readonly before: readonly number[];
  readonly after: readonly number[];
  /** Milliseconds from the frame's time until it had been enhanced. */
  readonly delay: number;
}

/** The brightness before and after. While it is open, the stream's status also has the time of each pass. */
export function scopesOutput({ emit }: OutputContext<Scopes>): Output {
  let sentAt = -Infinity;
  return {
    needs: { scopes: true, profile: true },
    picture({ pair, time }) {
      const histograms = pair?.enhanced.histograms;
      if (!histograms || now() - sentAt < INTERVAL) return;
      sentAt = now();
      const delay = Math.max(0, 1000 * (now() - time));
      emit({ before: shorten(histograms.before), after: shorten(histograms.after), delay });
    },
  };
}

/** Five decimals are finer than any plot, and a quarter as long in JSON. */
function shorten(shares: Float32Array): number[] {
  return Array.from(shares, (share) => Math.round(share * 1e5) / 1e5);
}
