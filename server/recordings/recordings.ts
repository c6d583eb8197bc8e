import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import PQueue from 'p-queue';
import type { Logger } from 'pino';
import { systemReason } from '../config/config-text.ts';
import type { Settings } from '../config/schema.ts';
import { diskRoom } from '../disk-room.ts';
import type { StateFolder } from '../state/state-folder.ts';
import { Archive } from './archive.ts';
import type { Recorder, RecorderHost } from './recorder.ts';
import { Retention } from './retention.ts';

const CHECK_DISK_MS = 1000;
const PRUNE_MS = 60_000;

/** The folder that the streams' recorders share: its settings, its free space and its retention. */
export class Recordings implements RecorderHost {
  archive!: Archive;
  diskFault?: string;
  readonly retention: Retention;
  readonly recorders = new Set<Recorder>();
  /** Each queue has at most one run waiting, however slow the disk. */
  readonly #queues = { check: new PQueue({ concurrency: 1 }), prune: new PQueue({ concurrency: 1 }) };
  readonly #timers = [
    setInterval(() => this.#run('check', () => this.#checkDisk()), CHECK_DISK_MS).unref(),
    setInterval(() => this.prune(), PRUNE_MS).unref(),
  ];
  settings!: Settings['recording'];
  readonly #log: Logger;

  /** Call `configure` before any recorder starts. */
  constructor(state: StateFolder, log: Logger) {
    this.retention = new Retention(state, log);
    this.#log = log;
  }

  configure(settings: Settings['recording']): void {
    this.settings = settings;
    if (settings.folder !== this.archive?.folder) {
      const archive = (this.archive = new Archive(settings.folder, (stream, file) =>
        this.recorders.values().some((recorder) => recorder.isWriting(stream, file)),
      ));
      this.#run('check', () => archive.removeStubs());
    }
    this.#updateAll();
    this.prune();
  }

  /** Moves a stream's segments to its new name. If that name has segments already, both stay where they are. */
  async rename(from: string, to: string): Promise<void> {
    const { folder } = this.settings;
    await rename(join(folder, from), join(folder, to)).catch((error: NodeJS.ErrnoException) => {
      if (error.code === 'ENOENT') return;
      this.#log.warn({ stream: to }, `its earlier recordings stay under "${from}": ${systemReason(error)}`);
    });
  }

  async close(): Promise<void> {
    this.#timers.forEach(clearInterval);
    await Promise.all(Object.values(this.#queues).map((queue) => queue.onIdle()));
    await this.retention.close();
  }

  prune(): void {
    this.#run('prune', () => this.retention.prune(this.archive, this.settings, this.recorders.size > 0));
  }

  /** Stopping before the disk is quite full lets each segment end whole. */
  async #checkDisk(): Promise<void> {
    this.diskFault =
      this.recorders.size === 0
        ? undefined
        : await diskRoom(this.settings.folder).then(
            (room) => (room > 0 ? undefined : 'the disk is full'),
            (error: unknown) => `cannot use the recordings folder: ${systemReason(error)}`,
          );
    this.#updateAll();
  }

  #updateAll(): void {
    for (const recorder of this.recorders) recorder.update();
  }

  #run(kind: 'check' | 'prune', work: () => Promise<void>): void {
    if (this.#queues[kind].size > 0) return;
    this.#queues[kind]
      .add(work)
      .catch((error: Error) => this.#log.error(`cannot tidy the recordings: ${error.message}`));
  }
}
