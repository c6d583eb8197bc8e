import type { JSX } from 'preact';

const HEIGHT = 100;
/** A stretched picture has empty levels between full ones. Each point is the mean of this many on either side too. */
const REACH = 2;

interface Props {
  readonly before?: readonly number[];
  readonly after?: readonly number[];
}

/** Brightness before and after, on one scale. Height is the square root of the share, so that small areas show. */
export function Histogram({ before, after }: Props): JSX.Element {
  const curves = [before ?? [], after ?? []].map(smooth);
  const peak = Math.max(...curves.flatMap((curve) => curve.slice(REACH + 1, -REACH - 1)), 0.01);
  const outline = (curve: number[]): string =>
    curve
      .map((share, level) => `L${level} ${(HEIGHT * (1 - Math.min(1, 0.94 * Math.sqrt(share / peak)))).toFixed(1)}`)
      .join('');
  return (
    <section class="scope histogram" aria-label="Histogram">
      <header>
        <h2>Brightness</h2>
        <Legend name="Before" shares={before} />
        <Legend name="After" shares={after} />
      </header>
      <svg viewBox={`0 0 255 ${HEIGHT}`} preserveAspectRatio="none" aria-hidden>
        <path class="grid" d={[64, 128, 192].map((level) => `M${level} 0V${HEIGHT}`).join('')} />
        {curves.map((curve, index) => (
          <path
            key={index}
            class={index === 0 ? 'before' : 'after'}
            d={curve.length > 0 ? `M-1 ${HEIGHT + 2}${outline(curve)}L256 ${HEIGHT + 2}Z` : ''}
          />
        ))}
      </svg>
      <div class="axis" aria-hidden>
        {[0, 64, 128, 192, 255].map((level) => (
          <span key={level}>{level}</span>
        ))}
      </div>
    </section>
  );
}

function Legend({ name, shares }: { readonly name: string; readonly shares?: readonly number[] }): JSX.Element {
  return (
    <span class={`legend ${name.toLowerCase()}`} title="Mean level">
      {name} <b>{shares ? Math.round(shares.reduce((sum, share, level) => sum + share * level, 0)) : '–'}</b>
    </span>
  );
}

function smooth(shares: readonly number[]): number[] {
  return shares.map((_, level) => {
    const near = shares.slice(Math.max(0, level - REACH), level + REACH + 1);
    return near.reduce((sum, share) => sum + share) / near.length;
  });
}
