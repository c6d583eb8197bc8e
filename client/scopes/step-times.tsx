import type { JSX } from 'preact';
import type { Timing } from '../../pipeline/engines/engine.ts';

interface Props {
  readonly timings: readonly Timing[];
  readonly engine?: string;
}

interface Row extends Timing {
  readonly parts: readonly Timing[];
}

/** The way of a frame. The engine has many passes, named for the stages that they hold, so each kind is one row. */
const ROWS: readonly (readonly [string, RegExp])[] = [
  ['decode', /^(decode|filter)$/],
  ['transfer', /^(upload|download)$/],
  ['measure', /^(measure|prepare|statistics)\b/],
  ['enhance', /^(?!(scale|encode|record|jpeg)$)/],
  ['encode', /^(scale|encode)$/],
  ['record', /^record$/],
  ['jpeg', /^jpeg$/],
];

function toRows(timings: readonly Timing[]): Row[] {
  return ROWS.flatMap((row) => {
    const parts = timings.filter(({ step }) => ROWS.find(([, pattern]) => pattern.test(step)) === row);
    const milliseconds = parts.reduce((sum, part) => sum + part.milliseconds, 0);
    return parts.length > 0 ? [{ step: row[0], milliseconds, parts }] : [];
  });
}

const duration = ({ milliseconds }: Timing): string => `${milliseconds.toFixed(1)} ms`;

/** What each step costs a frame. Steps overlap in time, so the slowest one limits the frame rate. */
export function StepTimes({ timings, engine }: Props): JSX.Element {
  const rows = toRows(timings);
  const [slowest] = rows.toSorted((a, b) => b.milliseconds - a.milliseconds);
  return (
    <section class="scope steps" aria-label="Time per step">
      <header>
        <h2>Time per frame</h2>
        <span class="legend">{engine}</span>
      </header>
      <ul tabIndex={0} aria-label="Steps">
        {rows.map((row) => (
          <li
            key={row.step}
            class={row === slowest ? 'slowest' : ''}
            title={row.parts.map((part) => `${part.step}: ${duration(part)}`).join('\n')}
          >
            <span>{row.step}</span>
            <i style={{ '--share': row.milliseconds / slowest.milliseconds }} />
            <b>{duration(row)}</b>
          </li>
        ))}
      </ul>
      {slowest ? (
        <p>
          Bottleneck: <b>{slowest.step}</b>
        </p>
      ) : (
        <p>No frames in the last second.</p>
      )}
    </section>
  );
}
