import type { Dirent } from 'node:fs';
import { lstat, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isHiddenSegment, parseSegmentName } from '../../pipeline/live/recording/segment-name.ts';
import type { Segment } from '../http/schemas.ts';
import type { Settings } from '../config/schema.ts';
import { STREAM_NAME } from '../streams/spec.ts';

export type SegmentEntry = Pick<Segment, 'stream' | 'file' | 'track' | 'start'>;

/** A file that has not changed for this long is finished, and its size is remembered. */
const SETTLED_MS = 60_000;

const entriesOf = (folder: string): Promise<Dirent[]> => readdir(folder, { withFileTypes: true }).catch(() => []);

/** The segments in a folder: plain files named exactly as we name them, in a stream's folder. It touches no other. */
export class Archive {
  #finished = new Map<string, Segment>();
  readonly folder: string;
  readonly #isWriting: (stream: string, file: string) => boolean;

  constructor(folder: string, isWriting: (stream: string, file: string) => boolean) {
    this.folder = folder;
    this.#isWriting = isWriting;
  }

  /** Newest first. */
  async list(only?: string): Promise<SegmentEntry[]> {
    const segments = (await this.#files(only)).flatMap(({ stream, file }) => {
      const name = parseSegmentName(file);
      return name ? [{ stream, file, ...name }] : [];
    });
    return segments.sort((a, b) => (a.file < b.file ? 1 : -1));
  }

  /** Undefined if there is no such segment. */
  async describe(stream: string, file: string): Promise<Segment | undefined> {
    const name = STREAM_NAME.test(stream) ? parseSegmentName(file) : undefined;
    const stats = name && (await lstat(join(this.folder, stream, file)).catch(() => undefined));
    if (!name || !stats?.isFile()) return undefined;
    const seconds = Math.max(0, Math.round(stats.mtimeMs - Date.parse(name.start)) / 1000);
    const path = `api/recordings/${encodeURIComponent(stream)}/${file}`;
    return { stream, file, ...name, seconds, bytes: stats.size, active: this.#isWriting(stream, file), path };
  }

  remove({ stream, file }: Pick<Segment, 'stream' | 'file'>): Promise<void> {
    return rm(join(this.folder, stream, file), { force: true });
  }

  /**
   * Walks from the newest segment to the oldest, adding up their sizes, and deletes each finished one that is past the
   * age or the total. Resolves to how many.
   */
  async prune({ keepDays = Infinity, keepGigabytes = Infinity }: Settings['recording']): Promise<number> {
    if (keepDays === Infinity && keepGigabytes === Infinity) return 0;
    const [known, kept] = [this.#finished, new Map<string, Segment>()];
    let [total, removed] = [0, 0];
    for (const { stream, file } of await this.list()) {
      const segment = known.get(join(stream, file)) ?? (await this.describe(stream, file));
      if (!segment) continue;
      total += segment.bytes;
      const age = Date.now() - Date.parse(segment.start) - segment.seconds * 1000;
      if (!segment.active && (age > keepDays * 86_400_000 || total > keepGigabytes * 1e9)) {
        await this.remove(segment);
        removed++;
      } else if (!segment.active && age > SETTLED_MS) kept.set(join(stream, file), segment);
    }
    this.#finished = kept;
    return removed;
  }

  /** Deletes the stubs that a kill leaves when it comes before a segment's first fragment. */
  async removeStubs(): Promise<void> {
    for (const entry of (await this.#files()).filter(({ file }) => isHiddenSegment(file))) {
      const { mtimeMs } = await lstat(join(this.folder, entry.stream, entry.file));
      if (Date.now() - mtimeMs > SETTLED_MS) await this.remove(entry);
    }
  }

  async #files(only?: string): Promise<{ stream: string; file: string }[]> {
    const folders = (await entriesOf(this.folder)).filter(
      (entry) => STREAM_NAME.test(entry.name) && entry.name === (only ?? entry.name),
    );
    const lists = folders.map(async ({ name: stream }) =>
      (await entriesOf(join(this.folder, stream)))
        .filter((entry) => entry.isFile())
        .map(({ name }) => ({ stream, file: name })),
    );
    return (await Promise.all(lists)).flat();
  }
}
