import { randomUUID } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { constants, tmpdir } from 'node:os';
import { join, parse } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { Logger } from 'pino';
import type { Chain } from '../../pipeline/chain/chain.ts';
import type { EngineOptions } from '../../pipeline/engines/engine.ts';
import { type JobOptions, optionsFor } from '../../pipeline/files/job-options.ts';
import { InputError } from '../../pipeline/input-error.ts';
import { type FormatName, formatOf, isPictureFormat } from '../../pipeline/files/write/formats.ts';
import type { Job } from '../http/schemas.ts';
import { systemReason } from '../config/config-text.ts';
import type { Settings } from '../config/schema.ts';
import { diskRoom } from '../disk-room.ts';
import { Refusal, refuse } from '../refusal.ts';
import { createJobFolder, folderBytes, removeFolder } from './job-folder.ts';
import { Worker } from './worker.ts';

const MAX_WAITING_PREVIEWS = 16;
const EXPIRE_MS = 60_000;
const CANCELLED = new Error('the job was cancelled');

interface Entry {
  /** Absent until the upload is whole and known to be media. */
  job?: Job;
  folder?: string;
  input: string;
  output?: string;
  /** Disk that it holds or has been promised. */
  bytes: { input: number; output: number };
  usedAt: number;
  /** Aborts when the job is removed. */
  readonly life: AbortController;
  run?: { readonly stop: AbortController; readonly ended: Promise<void> };
}

/** Uploaded files and the work on them. Their number and disk use are bounded, and they last until the server stops. */
export class Jobs {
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
  list(): Job[] {
    return [...this.#entries.values()].flatMap(({ job }) => job ?? []);
  }

  get(id: string): Job {
    return this.#entry(id).job;
  }

  /** Stores a file and checks that it is media. A refusal leaves `body` open, so that it can still be answered. */
  async upload(name: string, body: Readable, declaredBytes = 0): Promise<Job> {
    const { limits, jobs } = this.#settings();
    if (this.#entries.size >= limits.jobs)
      refuse(503, `the server is at its limit of ${limits.jobs} jobs: delete some`);
    const id = randomUUID();
    const entry: Entry = { input: '', bytes: { input: 0, output: 0 }, usedAt: Date.now(), life: new AbortController() };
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
      entry.folder = await createJobFolder(parent);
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
      return (entry.job = { id, name, state: 'uploaded', bytes, media, fraction: 0, frames: 0 });
    } catch (error) {
      await this.#discard(id, entry);
      throw 'syscall' in (error as Error) ? new Refusal(503, `cannot store the upload: ${systemReason(error)}`) : error;
    }
  }

  /** A JPEG of the frame at a time. If `gone` has aborted by its turn, no work is done. */
  async preview(id: string, chain: Chain, time: number, gone: AbortSignal): Promise<Uint8Array> {
    const { input, job, life } = this.#entry(id);
    if (this.#previewer.waiting >= MAX_WAITING_PREVIEWS) refuse(429, 'too many previews are waiting');
    // Killing a preview that has begun would cost the next one a new process.
    const skip = new AbortController();
    const leave = (): void => skip.abort(new Refusal(410, 'the preview is no longer wanted'));
    gone.addEventListener('abort', leave);
    const task = { input, chain, time: Math.min(time, job.media.duration ?? Infinity) };
    const signal = AbortSignal.any([skip.signal, life.signal]);
    return this.#previewer.run('preview', task, { signal, onStart: () => gone.removeEventListener('abort', leave) });
  }

  /** Queues the work. It replaces any earlier result of the job. */
  start(id: string, chain: Chain, options: JobOptions): Job {
    const entry = this.#entry(id);
    if (entry.run) refuse(409, `the job is already ${entry.job.state}`);
    const format = options.format ?? defaultFormat(entry.job);
    optionsFor(format, options);
    Object.assign(entry.job, { state: 'queued', fraction: 0, frames: 0, error: undefined, result: undefined });
    const stop = new AbortController();
    const ended = this.#process(entry, chain, { ...options, format }, stop).finally(() => (entry.run = undefined));
    entry.run = { stop, ended };
    return entry.job;
  }

  /** Resolves when the work has stopped. The upload stays. */
  async cancel(id: string): Promise<Job> {
    const { run, job } = this.#entry(id);
    run?.stop.abort(CANCELLED);
    await run?.ended;
    return job;
  }

  result(id: string): { path: string; name: string } {
    const { job, output } = this.#entry(id);
    return job.result ? { path: output!, name: job.result.name } : refuse(409, `the job is ${job.state}, not done`);
  }

  remove(id: string): Promise<void> {
    return this.#discard(id, this.#entry(id));
  }

  async close(): Promise<void> {
    clearInterval(this.#expiry);
    await Promise.all([...this.#entries].map(([id, entry]) => this.#discard(id, entry)));
    await Promise.all([this.#processor.close(), this.#previewer.close()]);
  }

  async #process(entry: Entry & { job: Job }, chain: Chain, options: JobOptions, stop: AbortController): Promise<void> {
    const { job, input } = entry;
    const folder = join(entry.folder!, 'result');
    const output = (entry.output = join(folder, `result.${options.format}`));
    let measuring = Promise.resolve();
    const measure = async (): Promise<void> => {
      entry.bytes.output = await folderBytes(folder);
      this.#checkRoom(await diskRoom(entry.folder!));
    };
    try {
      await removeFolder(folder);
      entry.bytes.output = 0;
      const { width, height, warnings, frames } = await this.#processor.run(
        'process',
        { ...options, input, output, chain },
        {
          signal: stop.signal,
          onStart: () => (job.state = 'running'),
          onProgress({ frames: done, fraction = 0 }) {
            Object.assign(job, { frames: done, fraction });
            measuring = measuring.then(measure).catch((error: unknown) => stop.abort(error));
          },
        },
      );
      await measuring.then(measure);
      const name = `${parse(job.name).name}-enhanced.${options.format}`;
      Object.assign(job, {
        state: 'done',
        fraction: 1,
        frames,
        result: { name, bytes: entry.bytes.output, width, height, warnings },
      });
    } catch (error) {
      await measuring;
      await removeFolder(folder).catch(() => {});
      entry.bytes.output = 0;
      Object.assign(
        job,
        error === CANCELLED ? { state: 'cancelled' } : { state: 'failed', error: (error as Error).message },
      );
    }
    entry.usedAt = Date.now();
    this.#log[job.error ? 'warn' : 'info']({ job: job.id, error: job.error }, `a job is ${job.state}`);
  }

  #checkRoom(diskLeft: number): void {
    const { jobDiskMegabytes } = this.#settings().limits;
    const used = [...this.#entries.values()].reduce((sum, { bytes }) => sum + bytes.input + bytes.output, 0);
    if (used > jobDiskMegabytes * 1e6) refuse(503, `jobs may use at most ${jobDiskMegabytes} MB of disk: delete some`);
    if (diskLeft < 0) refuse(503, "the server's disk is full");
  }

  #entry(id: string): Entry & { job: Job } {
    const entry = this.#entries.get(id);
    if (!entry?.job) refuse(404, 'there is no such job');
    entry.usedAt = Date.now();
    return entry as Entry & { job: Job };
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
      if (entry.job && !entry.run && entry.usedAt < cutoff)
        this.#discard(id, entry).catch((error: Error) => this.#log.error(error.message));
    }
  }
}

/** The upload's own format where we write it, and otherwise one that loses nothing more and plays anywhere. */
function defaultFormat({ name, media }: Job): FormatName {
  const own = formatOf(name);
  if (media.kind === 'picture') return own && isPictureFormat(own) ? own : 'png';
  return own && own !== 'jpg' && own !== 'tiff' ? own : 'mp4';
}
