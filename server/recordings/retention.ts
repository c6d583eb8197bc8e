import type { Logger } from 'pino';
import * as z from 'zod';
import { now } from '../../pipeline/live/clock.ts';
import { systemReason } from '../config/config-text.ts';
import type { Settings } from '../config/schema.ts';
import type { Segment } from '../http/schemas.ts';
import type { StateFolder } from '../state/state-folder.ts';
import type { Store } from '../state/store.ts';
import type { Archive } from './archive.ts';
import {
  agesOf,
  type ClockHistory,
  DAY,
  extend,
  historySchema,
  NO_HISTORY,
  readClocks,
  SAVE_EVERY,
} from './clock-history.ts';

/** The longest that a segment can be. A step of the clock makes one that was not closed seem longer. */
const LONGEST_SEGMENT = DAY;

const schema = z.object({ history: historySchema, chosen: z.boolean() });
type Stored = z.infer<typeof schema>;

/** Deletes segments that are past `keepDays` or `keepGigabytes`, by ages that a wrong clock cannot change. */
export class Retention {
  readonly #store: Promise<Store<Stored>>;
  readonly #log: Logger;
  /** Taken before any segment is begun. */
  readonly #started = readClocks();
  #history?: ClockHistory;
  #savedAt = -Infinity;

  constructor(state: StateFolder, log: Logger) {
    this.#log = log;
    this.#store = state.open({
      name: 'retention',
      version: 1,
      schema,
      initial: { history: NO_HISTORY, chosen: false },
    });
    // Each use rejects in its place, so nothing is deleted.
    this.#store.catch(() => {});
  }

  /** Whether somebody has chosen a retention, which may be to keep everything. */
  async wasChosen(): Promise<boolean> {
    return (await this.#store).value.chosen;
  }

  async noteChosen(): Promise<void> {
    await (await this.#store).update((stored) => ({ ...stored, chosen: true }));
  }

  /**
   * Walks from the youngest segment to the oldest, adding up their sizes, and deletes each finished one that is past the
   * age or the total. Without a limit it only follows the clock, for a limit that is set later. One call at a time.
   */
  async prune(archive: Archive, settings: Settings['recording'], recording: boolean): Promise<void> {
    const { keepDays = Infinity, keepGigabytes = Infinity } = settings;
    const limited = keepDays < Infinity || keepGigabytes < Infinity;
    const segments = limited ? await archive.describeAll() : [];
    const history = await this.#followClock(recording || segments.length > 0);
    const ages = agesOf(
      history,
      segments.map(({ start }) => Date.parse(start)),
      keepDays * DAY,
    );
    const youngestFirst = segments
      .map((segment, index) => ({ segment, age: ages[index] }))
      .sort((a, b) => a.age - b.age);
    let total = 0;
    const expired = youngestFirst.filter(({ segment, age }) => {
      total += segment.bytes;
      const sinceEnd = age - Math.min(1000 * segment.seconds, LONGEST_SEGMENT);
      return !segment.active && (sinceEnd > keepDays * DAY || total > keepGigabytes * 1e9);
    });
    await this.#remove(
      archive,
      expired.map(({ segment }) => segment),
    );
  }

  /** Writes the history, if it has ever been worth writing. */
  async close(): Promise<void> {
    if (this.#savedAt === -Infinity) return;
    this.#savedAt = -Infinity;
    await this.#followClock(true);
  }

  async #followClock(matters: boolean): Promise<ClockHistory> {
    const store = await this.#store;
    const before = this.#history ?? extend(store.value.history, this.#started, true);
    const history = (this.#history = extend(before, readClocks()));
    const stepped = history.spans.at(-1)!.from !== before.spans.at(-1)!.from;
    if (!matters || (!stepped && 1000 * (now() - this.#savedAt) < SAVE_EVERY)) return history;
    if (stepped) this.#log.warn('the clock has jumped: recordings are kept by the time that has really passed');
    this.#savedAt = now();
    await store.update((stored) => ({ ...stored, history })).catch((error: Error) => this.#log.warn(error.message));
    return history;
  }

  /** Windows deletes no file that a player or a virus scanner has open. The next round tries it again. */
  async #remove(archive: Archive, segments: readonly Segment[]): Promise<void> {
    const faults: unknown[] = [];
    for (const segment of segments) await archive.remove(segment).catch((error: unknown) => faults.push(error));
    const removed = segments.length - faults.length;
    if (removed > 0) this.#log.info({ segments: removed }, 'old recordings were deleted');
    if (faults.length > 0)
      this.#log.warn({ segments: faults.length }, `old recordings cannot be deleted: ${systemReason(faults[0])}`);
  }
}
