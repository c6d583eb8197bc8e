import type { JSX } from 'preact';

/** Readings in a plot, one a second. */
export const HISTORY = 30;

interface Props {
  readonly name: string;
  readonly unit: string;
  readonly hint: string;
  readonly values: readonly (number | undefined)[];
  readonly decimals?: number;
  /** Any value above zero is trouble. */
  readonly alarm?: boolean;
}

/** A reading and its recent past, on a scale that starts at zero. */
export function Plot({ name, unit, hint, values, decimals = 0, alarm }: Props): JSX.Element {
  const top = 1.25 * Math.max(alarm ? 4 : 1e-6, ...values.map((value) => value ?? 0));
  const points = values.flatMap((value, index) =>
    value === undefined ? [] : [[HISTORY - values.length + index, 96 * (1 - value / top)]],
  );
  const line = points.map(([x, y], index) => `${index === 0 ? 'M' : 'L'}${x} ${y.toFixed(1)}`).join('');
  const latest = values.at(-1);
  return (
    <div class={`plot ${alarm && latest ? 'alarm' : ''}`} title={hint} role="group" aria-label={name}>
      <span>{name}</span>
      <p>
        <b>{latest?.toFixed(decimals) ?? '–'}</b> {unit}
      </p>
      <svg viewBox={`0 0 ${HISTORY - 1} 100`} preserveAspectRatio="none" aria-hidden>
        {line && <path class="area" d={`${line}V100H${points[0][0]}Z`} />}
        {line && <path class="line" d={line} />}
      </svg>
    </div>
  );
}
