import type { Enhancer } from '../engines/engine.ts';
import type { FrameFormat } from '../frame/format.ts';

/** A folder's photos come in a few sizes, and these bounds on idle enhancers cover them. */
const MAX_IDLE = 32;
const MAX_IDLE_BYTES = 192 * 2 ** 20;

/** Lends enhancers that last saw the same format: planning for another costs more than enhancing a small photo. */
export class EnhancerPool {
  readonly #create: () => Promise<Enhancer>;
  /** Oldest first. */
  readonly #idle: { key: string; enhancer: Enhancer }[] = [];

  /** Whoever gives `create` closes the enhancers. */
  constructor(create: () => Promise<Enhancer>) {
    this.#create = create;
  }

  /** Runs one job, which may borrow one enhancer. */
  async lend<T>(job: (borrow: (format: FrameFormat) => Promise<Enhancer>) => Promise<T>): Promise<T> {
    let lent: { key: string; enhancer: Enhancer } | undefined;
    try {
      return await job(async (format) => {
        const key = JSON.stringify(format);
        lent = { key, enhancer: this.#take(key) ?? (await this.#create()) };
        return lent.enhancer;
      });
    } finally {
      if (lent) this.#idle.push(lent);
    }
  }

  #take(key: string): Enhancer | undefined {
    const match = this.#idle.findLastIndex((idle) => idle.key === key);
    const bytes = this.#idle.reduce((sum, { enhancer }) => sum + enhancer.bytes, 0);
    if (match < 0 && this.#idle.length < MAX_IDLE && bytes < MAX_IDLE_BYTES) return undefined;
    return this.#idle.splice(Math.max(match, 0), 1)[0].enhancer;
  }
}
