export interface StepTime {
  readonly step: string;
  readonly calls: number;
  readonly milliseconds: number;
}

/** Totals of the time that each step of the pipeline has taken. */
export class StepTimes {
  readonly #steps = new Map<string, { calls: number; milliseconds: number }>();

  add(step: string, milliseconds: number): void {
    const total = this.#steps.get(step) ?? { calls: 0, milliseconds: 0 };
    total.calls++;
    total.milliseconds += milliseconds;
    this.#steps.set(step, total);
  }

  /** In the order in which the steps first finished. */
  list(): StepTime[] {
    return [...this.#steps].map(([step, total]) => ({ step, ...total }));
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
