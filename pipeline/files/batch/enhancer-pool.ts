import type { Enhancer } from '../../engines/engine.ts';
import type { Borrow } from '../job.ts';

/** A folder's photos come in a few sizes, and these bounds on idle enhancers cover them. */
const MAX_IDLE = 32;
const MAX_IDLE_BYTES = 192 * 2 ** 20;

interface Entry {
  readonly starting: Promise<Enhancer>;
  enhancer?: Enhancer;
  /** The formats that it has planned for, and whether for stills. */
  key: string;
  users: number;
}

/**
 * Lends enhancers that last saw the same formats: planning for others costs more than enhancing a small photo. A clip
 * has its enhancer to itself. Stills leave nothing behind in one, so they share it.
 */
export class EnhancerPool {
  readonly #create: () => Promise<Enhancer>;
  /** The least recently lent comes first. */
  readonly #entries = new Set<Entry>();

  /** Whoever gives `create` closes the enhancers. */
  constructor(create: () => Promise<Enhancer>) {
    this.#create = create;
  }

  /** Runs one job, which may borrow one enhancer. */
  async lend<T>(job: (borrow: Borrow) => Promise<T>): Promise<T> {
    let lent: Entry | undefined;
    try {
      return await job(async (need) => {
        const key = JSON.stringify(need);
        lent = this.#find(key, need.still) ?? { starting: this.#create(), key, users: 0 };
        Object.assign(lent, { key, users: lent.users + 1 });
        this.#entries.delete(lent);
        this.#entries.add(lent);
        return (lent.enhancer = await lent.starting);
      });
    } finally {
      if (lent) lent.users--;
    }
  }

  #find(key: string, shares: boolean): Entry | undefined {
    const entries = [...this.#entries];
    const idle = entries.filter(({ users }) => users === 0);
    const bytes = idle.reduce((sum, { enhancer }) => sum + (enhancer?.bytes ?? 0), 0);
    const match = (shares ? entries : idle).find((entry) => entry.key === key);
    return match ?? (idle.length >= MAX_IDLE || bytes >= MAX_IDLE_BYTES ? idle[0] : undefined);
  }
}
