import { isDeepStrictEqual } from 'node:util';
import { type StepTime, StepTimes } from '../loop/step-times.ts';
import { MeanFindings } from '../signal/findings.ts';
import { now } from './clock.ts';
import type { PipelineStatus } from './protocol.ts';

type Facts = Pick<PipelineStatus, 'state' | 'cause' | 'input' | 'output' | 'audio'>;

/** A pipeline's status. It reports at once when a fact changes, and the counters every second. */
export class StatusKeeper {
  readonly times = new StepTimes();
  current: PipelineStatus;
  /** Of the frames since the last second's report. */
  findings = new MeanFindings();
  /** The pipeline adds to these, and they go out with the next report. */
  readonly counts: { frames: number; drops: number; lastFrameAt?: number } = { frames: 0, drops: 0 };
  #lastTick = { at: now(), frames: 0, steps: [] as StepTime[] };
  readonly #report: (status: PipelineStatus) => void;

  constructor(engine: string, report: (status: PipelineStatus) => void) {
    this.#report = report;
    this.current = { state: 'connecting', engine, audio: false, fps: 0, timings: [], findings: [], ...this.counts };
    this.#send({});
    setInterval(() => this.#tick(), 1000);
  }

  update(facts: Partial<Facts>): void {
    const changed = Object.entries(facts).some(
      ([key, value]) => !isDeepStrictEqual(this.current[key as keyof Facts], value),
    );
    if (changed) this.#send(facts);
  }

  #tick(): void {
    const before = this.#lastTick;
    const tick = (this.#lastTick = { at: now(), frames: this.counts.frames, steps: this.times.list() });
    const frames = tick.frames - before.frames;
    // A live source's `demux` is the wait for its next packet.
    const timings = (frames === 0 ? [] : tick.steps)
      .map(({ step, milliseconds }) => ({
        step,
        milliseconds: (milliseconds - (before.steps.find((each) => each.step === step)?.milliseconds ?? 0)) / frames,
      }))
      .filter(({ step, milliseconds }) => step !== 'demux' && milliseconds > 0);
    const findings = this.findings.list();
    this.findings = new MeanFindings();
    this.#send({ fps: Math.round((10 * frames) / (tick.at - before.at)) / 10, timings, findings });
  }

  #send(changes: Partial<PipelineStatus>): void {
    this.current = { ...this.current, ...this.counts, ...changes };
    this.#report(this.current);
  }
}
