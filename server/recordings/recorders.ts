import PQueue from 'p-queue';
import type { Logger } from 'pino';
import { systemReason } from '../config/config-text.ts';
import type { Settings } from '../config/schema.ts';
import { diskRoom } from '../disk-room.ts';
import type { StreamRegistry } from '../streams/registry.ts';
import type { Stream } from '../streams/stream.ts';
import { Archive } from './archive.ts';
import { Recorder, type RecorderHost } from './recorder.ts';

const CHECK_DISK_MS = 1000;
const PRUNE_MS = 60_000;

/** Every stream's recorder, and the folder that they share. */
export class Recorders implements RecorderHost {
  archive!: Archive;
  diskFault?: string;
  readonly #recorders = new WeakMap<Stream, Recorder>();
  /** Each kind of chore has at most one run waiting, however slow the disk. */
  readonly #chores = { check: new PQueue({ concurrency: 1 }), prune: new PQueue({ concurrency: 1 }) };
  readonly #timers = [
    setInterval(() => this.#run('check', () => this.#checkDisk()), CHECK_DISK_MS).unref(),
    setInterval(() => this.#prune(), PRUNE_MS).unref(),
  ];
  readonly #streams: StreamRegistry;
  public settings: Settings['recording'];
  readonly #log: Logger;

  constructor(streams: StreamRegistry, settings: Settings['recording'], log: Logger) {
    this.#streams = streams;
    this.settings = settings;
    this.#log = log;
  }

  of(stream: Stream): Recorder {
    const recorder =
      this.#recorders.get(stream) ?? new Recorder(stream, this, this.#log.child({ stream: stream.name }));
    this.#recorders.set(stream, recorder);
    return recorder;
  }

  configure(settings: Settings['recording']): void {
    this.settings = settings;
    if (settings.folder !== this.archive?.folder) {
      const archive = (this.archive = new Archive(settings.folder, (name, file) => {
        const stream = this.#streams.get(name);
        return stream !== undefined && this.of(stream).isWriting(file);
      }));
      this.#run('check', () => archive.removeStubs());
    }
    this.#updateAll();
    this.#prune();
  }

  onSegment(): void {
    this.#prune();
  }

  async close(): Promise<void> {
    this.#timers.forEach(clearInterval);
    await Promise.all(Object.values(this.#chores).map((queue) => queue.onIdle()));
  }

  #prune(): void {
    this.#run('prune', async () => {
      const removed = await this.archive.prune(this.settings);
      if (removed > 0) this.#log.info({ segments: removed }, 'old recordings were deleted');
    });
  }

  /** Stopping before the disk is quite full lets each segment end whole. */
  async #checkDisk(): Promise<void> {
    const { folder } = this.settings;
    const wanted = this.#streams.list().some((stream) => this.of(stream).status.mode !== 'off');
    this.diskFault = !wanted
      ? undefined
      : await diskRoom(folder).then(
          (room) => (room > 0 ? undefined : 'the disk is full'),
          (error: unknown) => `cannot use the recordings folder: ${systemReason(error)}`,
        );
    this.#updateAll();
  }

  #updateAll(): void {
    for (const stream of this.#streams.list()) this.of(stream).update();
  }

  #run(kind: 'check' | 'prune', chore: () => Promise<void>): void {
    if (this.#chores[kind].size > 0) return;
    this.#chores[kind]
      .add(chore)
      .catch((error: Error) => this.#log.error(`cannot tidy the recordings: ${error.message}`));
  }
}
