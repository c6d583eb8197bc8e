import type { JSX } from 'preact';
import type { Timing } from '../../pipeline/engines/engine.ts';

interface Props {
  readonly timings: readonly Timing[];
  readonly engine?: string;
}

/** What each step costs a frame. Steps overlap in time, so the slowest one limits the frame rate. */
export function StepTimes({ timings, engine }: Props): JSX.Element {
  const [slowest] = timings.toSorted((a, b) => b.milliseconds - a.milliseconds);
  const steps = timings.toSorted((a, b) => rank(a.step) - rank(b.step));
  return (
    <section class="scope steps" aria-label="Time per step">
      <header>
        <h2>Time per frame</h2>
        <span class="legend">{engine}</span>
      </header>
      <ul tabIndex={0} aria-label="Steps">
        {steps.map(({ step, milliseconds }) => (
          <li key={step} class={step === slowest.step ? 'slowest' : ''} title={step}>
            <span>{step}</span>
            <i style={{ '--share': milliseconds / slowest.milliseconds }} />
            <b>{milliseconds.toFixed(1)} ms</b>
          </li>
        ))}
      </ul>
      <p>
        {slowest ? (
          <>
            Bottleneck: <b>{slowest.step}</b>
          </>
        ) : (
          'No frames in the last second.'
        )}
      </p>
    </section>
  );
}

/** The way of a frame. The engine's passes, whose names vary, keep their order in the middle. */
function rank(step: string): number {
  return { decode: -3, filter: -2, upload: -1, download: 1, scale: 2, encode: 3 }[step] ?? 0;
}
