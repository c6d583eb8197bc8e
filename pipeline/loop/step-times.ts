export interface StepTime {
  readonly step: string;
  readonly calls: number;
  readonly milliseconds: number;
}

/** Totals of the time that each step of the pipeline has taken. */
export class StepTimes {
  readonly #steps = new Map<string, StepTime>();

  add(step: string, milliseconds: number): void {
    const total = this.#steps.get(step) ?? { calls: 0, milliseconds: 0 };
    this.#steps.set(step, { step, calls: total.calls + 1, milliseconds: total.milliseconds + milliseconds });
  }

  /** In the order in which the steps first finished. */
  list(): StepTime[] {
    return [...this.#steps.values()];
  }
}

/** Adds the time until `work` settles to a step, if anybody is counting. A function's first, synchronous part counts too. */
export function timed<T>(
  times: StepTimes | undefined,
  step: string,
  work: Promise<T> | (() => Promise<T>),
): Promise<T> {
  const start = performance.now();
  const running = typeof work === 'function' ? work() : work;
  return times ? running.finally(() => times.add(step, performance.now() - start)) : running;
}
