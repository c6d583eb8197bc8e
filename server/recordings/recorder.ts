import { join } from 'node:path';
import type { Logger } from 'pino';
import type { RecordedTrack } from '../../pipeline/live/recording/segment-name.ts';
import type { RecordingEvent } from '../../pipeline/live/recording/segmenter.ts';
import type { RecordingStatus } from '../http/schemas.ts';
import type { Settings } from '../config/schema.ts';
import type { RecordMode } from '../streams/spec.ts';
import type { OutputSource, Subscription } from '../streams/subscriptions.ts';

export const TRACKS: Record<RecordMode, readonly RecordedTrack[]> = {
  off: [],
  enhanced: ['enhanced'],
  original: ['original'],
  both: ['enhanced', 'original'],
};
/** How long a recording that failed waits before it tries again. */
const RETRY_MS = 5000;

export interface RecorderHost {
  readonly settings: Settings['recording'];
  /** Why nothing can be written just now. */
  readonly diskFault?: string;
  /** Those that are switched on. Each enters and leaves by itself. */
  readonly recorders: Set<Recorder>;
  /** Deletes what is past the retention. */
  prune(): void;
}

/** One track's current attempt. It has a `file` once that plays, and an `error` from a failure until then. */
interface Take {
  readonly place: string;
  subscription?: Subscription;
  file?: string;
  error?: string;
  retry?: NodeJS.Timeout;
}

let takes = 0;

/** Keeps one stream's recording going. A failure stops it, shows in its status, and is retried. */
export class Recorder {
  readonly #takes = new Map<RecordedTrack, Take>();
  #mode: RecordMode = 'off';
  #announced: string;
  readonly #stream: OutputSource;
  readonly #host: RecorderHost;
  readonly #log: Logger;
  readonly #onStatus: () => void;

  constructor(stream: OutputSource, host: RecorderHost, log: Logger, onStatus: () => void) {
    this.#stream = stream;
    this.#host = host;
    this.#log = log;
    this.#announced = JSON.stringify(this.status);
    this.#onStatus = onStatus;
  }

  get status(): RecordingStatus {
    const mode = this.#mode;
    if (mode === 'off') return { mode, state: 'off' };
    const all = [...this.#takes.values()];
    const error = this.#host.diskFault ?? all.find((take) => take.error)?.error;
    if (error) return { mode, state: 'failed', error };
    return { mode, state: all.every((take) => take.file) ? 'recording' : 'waiting' };
  }

  isWriting(stream: string, file: string): boolean {
    // A folder's name may differ from its stream's in case and in the form of accents.
    const fold = (name: string): string => name.normalize().toLowerCase();
    return fold(stream) === fold(this.#stream.name) && [...this.#takes.values()].some((take) => take.file === file);
  }

  setMode(mode: RecordMode): void {
    this.#mode = mode;
    this.#host.recorders[mode === 'off' ? 'delete' : 'add'](this);
    this.update();
  }

  /** Starts and stops tracks to match the mode, the settings and the disk. */
  update(): void {
    const { settings, diskFault } = this.#host;
    const place = JSON.stringify([settings.folder, settings.segmentSeconds]);
    const wanted = diskFault ? [] : TRACKS[this.#mode];
    for (const [track, take] of this.#takes) if (!wanted.includes(track) || take.place !== place) this.#stop(track);
    for (const track of wanted) if (!this.#takes.has(track)) this.#start(track, { place });
    this.#announce();
  }

  #start(track: RecordedTrack, take: Take): void {
    const { folder, segmentSeconds } = this.#host.settings;
    this.#takes.set(track, take);
    const onData = (event: RecordingEvent): void => {
      if (event.type === 'keyframe-needed') return void this.#stream.emit('keyframe-needed');
      if (!event.file) this.#log.warn('the file that was being recorded has been deleted or moved: starting another');
      Object.assign(take, { file: event.file, error: undefined });
      this.#host.prune();
      this.#announce();
    };
    const onEnd = (reason: string): void => {
      Object.assign(take, { file: undefined, error: /no space left/i.test(reason) ? 'the disk is full' : reason });
      take.retry = setTimeout(() => this.#start(track, take), RETRY_MS);
      this.#announce();
    };
    const spec = {
      kind: `record-${track}`,
      folder: join(folder, this.#stream.name),
      segmentSeconds,
      take: takes++,
    } as const;
    take.subscription = this.#stream.subscribe(spec, { onData, onEnd }, 0);
  }

  #stop(track: RecordedTrack): void {
    const take = this.#takes.get(track)!;
    clearTimeout(take.retry);
    take.subscription?.close();
    this.#takes.delete(track);
  }

  /** No packet tells an output that the source has gone, so its last fragment would wait in memory. */
  finishSegments(): void {
    const writing = [...this.#takes].filter(([, take]) => take.file);
    for (const [track] of writing) this.#stop(track);
    if (writing.length > 0) this.update();
  }

  #announce(): void {
    const { status } = this;
    if (JSON.stringify(status) === this.#announced) return;
    this.#announced = JSON.stringify(status);
    const state = status.state === 'recording' ? 'running' : status.state;
    if (status.error) this.#log.error({ recording: status }, `the recording has stopped: ${status.error}`);
    else this.#log.info({ recording: status }, `the recording is ${state}`);
    this.#onStatus();
  }
}
