import { randomUUID } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { extname, join, parse } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { Logger } from 'pino';
import type { Chain } from '../../pipeline/chain/chain.ts';
import type { EngineOptions } from '../../pipeline/engines/engine.ts';
import { type JobOptions, optionsFor } from '../../pipeline/files/job-options.ts';
import { InputError } from '../../pipeline/input-error.ts';
import { type FormatName, formatOf, isStillFormat } from '../../pipeline/files/write/formats.ts';
import type { Upload } from '../http/schemas.ts';
import { systemReason } from '../config/config-text.ts';
import type { Settings } from '../config/schema.ts';
import { diskRoom } from '../disk-room.ts';
import { Refusal, refuse } from '../refusal.ts';
import { createUploadFolder, folderBytes, removeFolder } from './upload-folder.ts';
import { Worker } from './worker.ts';

const MAX_WAITING_PREVIEWS = 16;
const EXPIRE_MS = 60_000;
const CANCELLED = new Error('the job was cancelled');

interface Entry {
  /** Absent until the upload is whole and known to be media. */
  upload?: Upload;
  folder?: string;
  input: string;
  /** Disk that it holds or has been promised. */
  bytes: { input: number; result: number };
  usedAt: number;
  /** Aborts when the upload is removed. */
  readonly life: AbortController;
  run?: { readonly stop: AbortController; readonly ended: Promise<void> };
}

type Stored = Entry & { upload: Upload };

/** Uploaded files and the work on them. Their number and disk use are bounded, and they last until the server stops. */
export class Uploads {
  readonly #entries = new Map<string, Entry>();
  readonly #processor: Worker;
  /** A process of its own, so that a preview does not wait for a long job. */
  readonly #previewer: Worker;
  readonly #expiry = setInterval(() => this.#expire(), EXPIRE_MS).unref();
  readonly #settings: () => Pick<Settings, 'jobs' | 'limits'>;
  readonly #log: Logger;

  constructor(settings: () => Pick<Settings, 'jobs' | 'limits'>, engine: EngineOptions, log: Logger) {
    this.#settings = settings;
    this.#log = log;
    this.#processor = new Worker(engine, log, constants.priority.PRIORITY_LOW);
    this.#previewer = new Worker(engine, log, constants.priority.PRIORITY_BELOW_NORMAL);
  }

  /** Says whether any stream is live. */
  giveWay(yielding: boolean): void {
    for (const worker of [this.#processor, this.#previewer]) worker.giveWay(yielding);
  }

  /** Oldest first. */
  list(): Upload[] {
    return [...this.#entries.values()].flatMap(({ upload }) => upload ?? []);
  }

  get(id: string): Upload {
    return this.#entry(id).upload;
  }

  /** Stores a file and checks that it is media. A refusal leaves `body` open, so that it can still be answered. */
  async add(name: string, body: Readable, declaredBytes = 0): Promise<Upload> {
    const { limits, jobs } = this.#settings();
    if (this.#entries.size >= limits.jobs)
      refuse(503, `the server is at its limit of ${limits.jobs} jobs: delete some`);
    const id = randomUUID();
    const entry: Entry = { input: '', bytes: { input: 0, result: 0 }, usedAt: Date.now(), life: new AbortController() };
    this.#entries.set(id, entry);
    try {
      const parent = jobs.folder ?? tmpdir();
      const room = await diskRoom(parent);
      const reserve = (bytes: number): void => {
        if (bytes > limits.uploadMegabytes * 1e6)
          refuse(413, `an upload may have at most ${limits.uploadMegabytes} MB`);
        entry.bytes.input = Math.max(entry.bytes.input, bytes);
        this.#checkRoom(room - bytes);
      };
      reserve(declaredBytes);
      entry.folder = await createUploadFolder(parent);
      entry.input = join(entry.folder, `input${/\.\w{1,8}$/.exec(name)?.[0] ?? ''}`);
      const { signal } = entry.life;
      let bytes = 0;
      const counted = async function* (): AsyncGenerator<Buffer> {
        for await (const chunk of body.iterator({ destroyOnReturn: false })) {
          reserve((bytes += chunk.length));
          yield chunk;
        }
      };
      await pipeline(counted, createWriteStream(entry.input), { signal });
      if (bytes === 0) throw new InputError("the file is empty: send it as the request's body");
      const media = await this.#previewer.run('probe', { input: entry.input }, { signal });
      return (entry.upload = { id, name, state: 'uploaded', bytes, media, fraction: 0, frames: 0 });
    } catch (error) {
      await this.#discard(id, entry);
      throw 'syscall' in (error as Error) ? new Refusal(503, `cannot store the upload: ${systemReason(error)}`) : error;
    }
  }

  /** A JPEG of the frame at a time. If `gone` has aborted before it starts, no work is done. */
  async preview(id: string, chain: Chain, time: number, gone: AbortSignal): Promise<Uint8Array> {
    const { input, upload, life } = this.#entry(id);
    if (this.#previewer.waiting >= MAX_WAITING_PREVIEWS) refuse(429, 'too many previews are waiting');
    // Killing a preview that has begun would cost the next one a new process.
    const skip = new AbortController();
    const leave = (): void => skip.abort(new Refusal(410, 'the preview is no longer wanted'));
    gone.addEventListener('abort', leave);
    const task = { input, chain, time: Math.min(time, upload.media.duration ?? Infinity) };
    const signal = AbortSignal.any([skip.signal, life.signal]);
    return this.#previewer.run('preview', task, { signal, onStart: () => gone.removeEventListener('abort', leave) });
  }

  /** Queues the work. It replaces any earlier result of the upload. */
  start(id: string, chain: Chain, options: JobOptions): Upload {
    const entry = this.#entry(id);
    if (entry.run) refuse(409, `the job is already ${entry.upload.state}`);
    const format = options.format ?? defaultFormat(entry.upload);
    optionsFor(format, options);
    Object.assign(entry.upload, { state: 'queued', fraction: 0, frames: 0, error: undefined, result: undefined });
    const stop = new AbortController();
    const ended = this.#process(entry, chain, { ...options, format }, stop).finally(() => (entry.run = undefined));
    entry.run = { stop, ended };
    return entry.upload;
  }

  /** Resolves when the work has stopped. The upload stays. */
  async cancel(id: string): Promise<Upload> {
    const { run, upload } = this.#entry(id);
    run?.stop.abort(CANCELLED);
    await run?.ended;
    return upload;
  }

  result(id: string): { path: string; name: string } {
    const { upload, folder } = this.#entry(id);
    const { name } = upload.result ?? refuse(409, `the job is ${upload.state}, not done`);
    return { path: join(folder!, 'result', `result${extname(name)}`), name };
  }

  remove(id: string): Promise<void> {
    return this.#discard(id, this.#entry(id));
  }

  async close(): Promise<void> {
    clearInterval(this.#expiry);
    await Promise.all([...this.#entries].map(([id, entry]) => this.#discard(id, entry)));
    await Promise.all([this.#processor.close(), this.#previewer.close()]);
  }

  async #process(entry: Stored, chain: Chain, options: JobOptions, stop: AbortController): Promise<void> {
    const { upload, input } = entry;
    const folder = join(entry.folder!, 'result');
    const destination = join(folder, `result.${options.format}`);
    let measuring = Promise.resolve();
    const measure = async (): Promise<void> => {
      entry.bytes.result = await folderBytes(folder);
      this.#checkRoom(await diskRoom(entry.folder!));
    };
    try {
      await removeFolder(folder);
      entry.bytes.result = 0;
      const { width, height, warnings, frames } = await this.#processor.run(
        'process',
        { ...options, input, destination, chain },
        {
          signal: stop.signal,
          onStart: () => (upload.state = 'running'),
          onProgress({ frames: done, fraction = 0 }) {
            Object.assign(upload, { frames: done, fraction });
            measuring = measuring.then(measure).catch((error: unknown) => stop.abort(error));
          },
        },
      );
      await measuring.then(measure);
      const name = `${parse(upload.name).name}-enhanced.${options.format}`;
      upload.result = { name, bytes: entry.bytes.result, width, height, warnings };
      Object.assign(upload, { state: 'done', fraction: 1, frames });
    } catch (error) {
      await measuring;
      await removeFolder(folder).catch(() => {});
      entry.bytes.result = 0;
      upload.state = error === CANCELLED ? 'cancelled' : 'failed';
      if (error !== CANCELLED) upload.error = (error as Error).message;
    }
    entry.usedAt = Date.now();
    this.#log[upload.error ? 'warn' : 'info']({ job: upload.id, error: upload.error }, `a job is ${upload.state}`);
  }

  #checkRoom(diskLeft: number): void {
    const { jobDiskMegabytes } = this.#settings().limits;
    const used = [...this.#entries.values()].reduce((sum, { bytes }) => sum + bytes.input + bytes.result, 0);
    if (used > jobDiskMegabytes * 1e6) refuse(503, `jobs may use at most ${jobDiskMegabytes} MB of disk: delete some`);
    if (diskLeft < 0) refuse(503, "the server's disk is full");
  }

  #entry(id: string): Stored {
    const entry = this.#entries.get(id);
    if (!entry?.upload) refuse(404, 'there is no such job');
    entry.usedAt = Date.now();
    return entry as Stored;
  }

  async #discard(id: string, entry: Entry): Promise<void> {
    this.#entries.delete(id);
    entry.life.abort(new Refusal(404, 'the job was removed'));
    entry.run?.stop.abort(CANCELLED);
    await entry.run?.ended;
    if (entry.folder) await removeFolder(entry.folder);
  }

  #expire(): void {
    const cutoff = Date.now() - this.#settings().jobs.keepHours * 3_600_000;
    for (const [id, entry] of this.#entries) {
      if (entry.upload && !entry.run && entry.usedAt < cutoff)
        this.#discard(id, entry).catch((error: Error) => this.#log.error(error.message));
    }
  }
}

/** The upload's own format where we write it, and otherwise one that loses nothing more and plays anywhere. */
function defaultFormat({ name, media }: Upload): FormatName {
  const own = formatOf(name);
  if (media.kind === 'picture') return own && isStillFormat(own) ? own : 'png';
  return own && own !== 'jpg' && own !== 'tiff' ? own : 'mp4';
}
