import { extname, join, parse } from 'node:path';
import type { Logger } from 'pino';
import type { Chain } from '../../pipeline/chain/chain.ts';
import { type JobOptions, optionsFor } from '../../pipeline/files/job-options.ts';
import type { JobProgress } from '../../pipeline/files/job.ts';
import { type FormatName, formatOf, isStillFormat } from '../../pipeline/files/write/formats.ts';
import { diskRoom } from '../disk-room.ts';
import type { Upload } from '../http/schemas.ts';
import { Refusal, refuse } from '../refusal.ts';
import { folderBytes, type UploadFolder } from './upload-folder.ts';
import type { Worker } from './worker.ts';

const CANCELLED = new Error('the job was cancelled');
/** An upload's idle time is written down this often in its life. A kill makes it last that share longer at most. */
const SAVES_A_LIFE = 24;

export interface UploadHost {
  readonly processor: Worker;
  readonly log: Logger;
  keepSeconds(): number;
  /** Throws if the uploads together use too much disk. */
  checkRoom(diskLeft: number): void;
}

/**
 * An upload that has arrived, with its job and its result. A change is on the disk before anybody is told of it. Its
 * idle time counts on the monotonic clock, and only while a server runs, so no wrong date can make it expire.
 */
export class StoredUpload {
  readonly folder: UploadFolder;
  readonly #host: UploadHost;
  /** Aborts when the upload is removed or the server stops. */
  readonly #life = new AbortController();
  #upload: Upload;
  #job?: { readonly cancel: AbortController; readonly ended: Promise<void> };
  #unfinishedBytes = 0;
  #usedAt: number;

  /** The folder's record has an `upload`. If that was waiting or running, its job starts again. */
  constructor(folder: UploadFolder, host: UploadHost) {
    this.folder = folder;
    this.#host = host;
    this.#upload = folder.record.upload!;
    this.#usedAt = performance.now() - 1000 * folder.record.idleSeconds;
    if (this.#upload.state === 'queued') this.#enqueue(Promise.resolve());
  }

  /** While a job is under way, the earlier result is not offered, as a script would take it for the new one. */
  get status(): Upload {
    if (this.#job) return { ...this.#upload, result: undefined };
    return { ...this.#upload, expiresIn: Math.max(0, Math.ceil(this.#host.keepSeconds() - this.#idleSeconds)) };
  }

  get bytes(): number {
    return this.#upload.bytes + (this.#upload.result?.bytes ?? 0) + this.#unfinishedBytes;
  }

  get input(): string {
    return this.folder.inputPath(this.#upload.name);
  }

  get signal(): AbortSignal {
    return this.#life.signal;
  }

  get result(): { path: string; name: string } {
    const { result, state } = this.status;
    const { name } = result ?? refuse(409, `the job is ${state}, not done`);
    return { path: join(this.folder.files, this.folder.record.resultFolder!, `result${extname(name)}`), name };
  }

  get #idleSeconds(): number {
    return this.#job ? 0 : (performance.now() - this.#usedAt) / 1000;
  }

  /** Puts off its expiry. */
  use(): void {
    this.#usedAt = performance.now();
    if (this.folder.record.idleSeconds > 0) void this.#saveIdleTime(0);
  }

  /** Call now and then, so that a restart does not forget how long it has been idle. */
  noteIdleTime(): void {
    const unsaved = this.#idleSeconds - this.folder.record.idleSeconds;
    if (unsaved > this.#host.keepSeconds() / SAVES_A_LIFE) void this.#saveIdleTime(this.#idleSeconds);
  }

  async start(chain: Chain, given: JobOptions, queuedAs: number): Promise<void> {
    if (this.#job) refuse(409, `the job is already ${this.#upload.state === 'running' ? 'running' : 'queued'}`);
    const options = { ...given, format: given.format ?? defaultFormat(this.#upload) };
    optionsFor(options.format, options);
    const before = this.#upload;
    this.#upload = { ...before, state: 'queued', chain, fraction: 0, frames: 0, error: undefined };
    const saved = this.folder.update({ upload: this.#upload, options, queuedAs });
    this.#enqueue(saved);
    await saved.catch((error: unknown) => {
      this.#upload = before;
      throw error;
    });
  }

  /** Resolves when the work has stopped. */
  async cancel(): Promise<void> {
    this.#job?.cancel.abort(CANCELLED);
    await this.#job?.ended;
  }

  async remove(): Promise<void> {
    this.#life.abort(new Refusal(404, 'the job was removed'));
    await this.#job?.ended;
    await this.folder.remove();
  }

  /** A job that is under way stays queued on the disk, for the next server. */
  async close(): Promise<void> {
    const saved = this.#saveIdleTime(this.#idleSeconds);
    this.#life.abort(new Refusal(503, 'the server is stopping'));
    await Promise.all([saved, this.#job?.ended]);
    await this.folder.release();
  }

  #saveIdleTime(idleSeconds: number): Promise<void> {
    return this.folder.update({ idleSeconds }).catch((error: Error) => this.#host.log.warn(error.message));
  }

  #enqueue(saved: Promise<void>): void {
    const cancel = new AbortController();
    const work = async (): Promise<void> => {
      const isSaved = await saved.then(
        () => true,
        () => false,
      );
      const outcome = isSaved ? await this.#settle(cancel) : undefined;
      this.#upload = outcome ?? this.#upload;
      this.#job = undefined;
      this.#unfinishedBytes = 0;
      this.#usedAt = performance.now();
    };
    this.#job = { cancel, ended: work() };
  }

  /** Runs the job, and writes down how it ended. Undefined if the upload's life ended first. */
  async #settle(cancel: AbortController): Promise<Upload | undefined> {
    const { log } = this.#host;
    let upload: Upload;
    try {
      const resultFolder = this.folder.newResultFolder();
      upload = await this.#process(join(this.folder.files, resultFolder), cancel);
      await this.folder.update({ upload, resultFolder });
    } catch (error) {
      if (error === this.signal.reason) return this.folder.sweep().then(() => undefined);
      const failure = error === CANCELLED ? undefined : (error as Error).message;
      upload = { ...this.#upload, state: failure === undefined ? 'cancelled' : 'failed', error: failure };
      await this.folder.sweep();
      await this.folder.update({ upload }).catch(({ message }: Error) => log.warn(message));
    }
    if (upload.state === 'done') await this.folder.sweep();
    log[upload.error ? 'warn' : 'info']({ job: upload.id, error: upload.error }, `a job is ${upload.state}`);
    return upload;
  }

  async #process(folder: string, cancel: AbortController): Promise<Upload> {
    const [{ options }, chain] = [this.folder.record, this.#upload.chain!];
    let measuring: Promise<void> | undefined;
    const measure = async (): Promise<void> => {
      this.#unfinishedBytes = await folderBytes(folder);
      this.#host.checkRoom(await diskRoom(this.folder.files));
    };
    const onProgress = ({ frames, fraction = 0 }: JobProgress): void => {
      this.#upload = { ...this.#upload, frames, fraction };
      measuring ??= measure()
        .catch((error: unknown) => cancel.abort(error))
        .finally(() => (measuring = undefined));
    };
    const onStart = (): void => void (this.#upload = { ...this.#upload, state: 'running' });
    const job = { ...options, input: this.input, destination: join(folder, `result.${options.format}`), chain };
    const signal = AbortSignal.any([cancel.signal, this.signal]);
    const running = this.#host.processor.run('process', job, { signal, onStart, onProgress });
    const { width, height, warnings, findings, frames } = await running.finally(() => measuring);
    await measure();
    const name = `${parse(this.#upload.name).name}-enhanced.${options.format}`;
    const result = { name, bytes: this.#unfinishedBytes, width, height, warnings, findings, chain };
    return { ...this.#upload, state: 'done', fraction: 1, frames, result };
  }
}

/** The upload's own format where we write it, and otherwise one that loses nothing more and plays anywhere. */
function defaultFormat({ name, media }: Upload): FormatName {
  const own = formatOf(name);
  if (media.kind === 'picture') return own && isStillFormat(own) ? own : 'png';
  return own && own !== 'jpg' && own !== 'tiff' ? own : 'mp4';
}
