import type { JSX } from 'preact';

interface Props {
  readonly name: string;
  readonly unit: string;
  readonly hint: string;
  readonly values: readonly (number | undefined)[];
  /** Any value above zero is trouble. */
  readonly alarm?: boolean;
}

/** A reading and its recent past, on a scale that starts at zero. */
export function Plot({ name, unit, hint, values, alarm }: Props): JSX.Element {
  const top = 1.25 * Math.max(alarm ? 4 : 1e-6, ...values.map((value) => value ?? 0));
  const points = values.flatMap((value, index) => (value === undefined ? [] : [[index, 96 * (1 - value / top)]]));
  const line = points.map(([x, y], index) => `${index === 0 ? 'M' : 'L'}${x} ${y.toFixed(1)}`).join('');
  const latest = values.at(-1);
  return (
    <div class={`plot ${alarm && latest ? 'alarm' : ''}`} title={hint} role="group" aria-label={name}>
      <span>{name}</span>
      <p>
        <b>{latest?.toFixed(0) ?? '–'}</b> {unit}
      </p>
      <svg viewBox={`0 0 ${Math.max(1, values.length - 1)} 100`} preserveAspectRatio="none" aria-hidden>
        {line && <path class="area" d={`${line}V100H${points[0][0]}Z`} />}
        {line && <path class="line" d={line} />}
      </svg>
    </div>
  );
}
