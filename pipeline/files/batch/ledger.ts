import type { BatchItem } from './plan.ts';
import type { JobProgress, JobResult } from '../job.ts';

export type FileOutcome = { readonly input: string; readonly output: string } & (
  | ({ readonly status: 'done' } & JobResult)
  | { readonly status: 'skipped' }
  | { readonly status: 'failed'; readonly error: string }
);

export interface BatchProgress {
  readonly frames: number;
  /** Files that are done, skipped or failed. */
  readonly finished: number;
  readonly total: number;
  /** 0 to 1, of the files that need work. */
  readonly fraction: number;
}

export interface BatchListener {
  readonly onProgress?: (progress: BatchProgress) => void;
  /** Fires as each file is settled. */
  readonly onFile?: (outcome: FileOutcome) => void;
}

type Entry = Pick<BatchItem, 'input' | 'destination' | 'verdict'>;

/** A batch's outcomes and its combined progress, wherever its files are processed. */
export class BatchLedger<Item extends Entry> {
  /** The items that need a job. The others are settled from the start. */
  readonly work: readonly Item[];
  readonly #outcomes = new Map<Item, FileOutcome>();
  readonly #running = new Map<Item, JobProgress>();
  #finishedFrames = 0;
  readonly #items: readonly Item[];
  readonly #listener: BatchListener;

  constructor(items: readonly Item[], listener: BatchListener) {
    this.#items = items;
    this.#listener = listener;
    this.work = items.filter(({ verdict }) => !verdict);
    for (const item of items) if (item.verdict) this.settle(item, item.verdict);
  }

  /** In the order of the items, once all are settled. */
  get outcomes(): FileOutcome[] {
    return this.#items.map((item) => this.#outcomes.get(item)!);
  }

  advance(item: Item, progress: JobProgress): void {
    this.#running.set(item, progress);
    this.#report();
  }

  /** `done` means that the result was there already. */
  settle(item: Item, result: JobResult | Error | 'done'): void {
    const { input, destination: output } = item;
    let outcome: FileOutcome = { input, output, status: 'skipped' };
    if (result instanceof Error) outcome = { input, output, status: 'failed', error: result.message };
    else if (result !== 'done') outcome = { input, output, status: 'done', ...result };
    if (outcome.status === 'done') this.#finishedFrames += outcome.frames;
    this.#running.delete(item);
    this.#outcomes.set(item, outcome);
    this.#listener.onFile?.(outcome);
    this.#report();
  }

  #report(): void {
    const [finished, total, partial] = [this.#outcomes.size, this.#items.length, [...this.#running.values()]];
    const left = total - finished - partial.reduce((sum, { fraction = 0 }) => sum + fraction, 0);
    const frames = partial.reduce((sum, progress) => sum + progress.frames, this.#finishedFrames);
    const fraction = Math.max(0, 1 - left / Math.max(this.work.length, 1));
    this.#listener.onProgress?.({ frames, finished, total, fraction });
  }
}
