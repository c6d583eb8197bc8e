import type { Dirent } from 'node:fs';
import { lstat, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { now } from '../../pipeline/live/clock.ts';
import { isStub, parseSegmentName } from '../../pipeline/live/recording/segment-name.ts';
import type { Segment } from '../http/schemas.ts';
import { STREAM_NAME } from '../streams/spec.ts';

export type SegmentEntry = Pick<Segment, 'stream' | 'file' | 'track' | 'start'>;

/** A file that has been seen unchanged for this many seconds is finished, and is not looked at again. */
const SETTLED = 50;

/** A segment as it was last described, and since when its size has stood. */
interface Seen {
  readonly segment: Segment;
  readonly since: number;
  readonly settled: boolean;
}

const entriesOf = (folder: string): Promise<Dirent[]> => readdir(folder, { withFileTypes: true }).catch(() => []);

/** The segments in a folder: plain files named exactly as we name them, in a stream's folder. It touches no other. */
export class Archive {
  #seen = new Map<string, Seen>();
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
    const name = STREAM_NAME.test(stream.normalize()) ? parseSegmentName(file) : undefined;
    const stats = name && (await lstat(join(this.folder, stream, file)).catch(() => undefined));
    if (!name || !stats?.isFile()) return undefined;
    const seconds = Math.max(0, Math.round(stats.mtimeMs - Date.parse(name.start)) / 1000);
    const path = `api/recordings/${encodeURIComponent(stream)}/${file}`;
    return { stream, file, ...name, seconds, bytes: stats.size, active: this.#isWriting(stream, file), path };
  }

  remove({ stream, file }: Pick<Segment, 'stream' | 'file'>): Promise<void> {
    return rm(join(this.folder, stream, file), { force: true });
  }

  /** Every segment, newest first. */
  async describeAll(): Promise<Segment[]> {
    const [before, seen] = [this.#seen, new Map<string, Seen>()];
    for (const { stream, file } of await this.list()) {
      const known = before.get(join(stream, file));
      const segment = known?.settled ? known.segment : await this.describe(stream, file);
      if (!segment) continue;
      const since = !segment.active && segment.bytes === known?.segment.bytes ? known.since : now();
      seen.set(join(stream, file), { segment, since, settled: now() - since > SETTLED });
    }
    this.#seen = seen;
    return [...seen.values()].map(({ segment }) => segment);
  }

  async removeStubs(): Promise<void> {
    for (const entry of await this.#files()) if (isStub(entry.file)) await this.remove(entry);
  }

  /** One stream's folder is opened by its name, since on Windows and macOS `Door` may be stored as `door`. */
  async #files(only?: string): Promise<{ stream: string; file: string }[]> {
    // macOS may hand back accents as separate marks.
    const names = only ? [only] : (await entriesOf(this.folder)).map(({ name }) => name);
    const lists = names
      .filter((name) => STREAM_NAME.test(name.normalize()))
      .map(async (stream) =>
        (await entriesOf(join(this.folder, stream)))
          .filter((entry) => entry.isFile())
          .map(({ name }) => ({ stream, file: name })),
      );
    return (await Promise.all(lists)).flat();
  }
}
