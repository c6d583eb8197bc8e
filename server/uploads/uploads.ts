import { randomUUID } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { mkdir, readdir } from 'node:fs/promises';
import { constants } from 'node:os';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import PQueue from 'p-queue';
import type { Logger } from 'pino';
import * as z from 'zod';
import type { Chain } from '../../pipeline/chain/chain.ts';
import type { EngineOptions } from '../../pipeline/engines/engine.ts';
import type { Region } from '../../pipeline/engines/grey-region.ts';
import type { JobOptions } from '../../pipeline/files/job-options.ts';
import type { Frame } from '../../pipeline/frame/format.ts';
import { InputError } from '../../pipeline/input-error.ts';
import type { BlurEstimate, GreyRegion } from '../../pipeline/signal/estimate-blur.ts';
import { systemReason } from '../config/config-text.ts';
import type { Settings } from '../config/schema.ts';
import { diskRoom } from '../disk-room.ts';
import type { Upload } from '../http/schemas.ts';
import { Refusal, refuse } from '../refusal.ts';
import type { StateFolder } from '../state/state-folder.ts';
import { StoredUpload, type UploadHost } from './stored-upload.ts';
import { UploadFolder } from './upload-folder.ts';
import type { Backdrop } from './backdrop.ts';
import type { Preview, UploadCalls } from './child.ts';
import { Worker } from './worker.ts';

const SUBFOLDER = 'uploads';
const MAX_WAITING_PREVIEWS = 16;
/** An upload may outlast its expiry by this many seconds. */
const EXPIRY_CHECK_SECONDS = 60;

interface UploadsOptions {
  readonly state: StateFolder;
  readonly engine: EngineOptions;
  readonly log: Logger;
}

/** The files that the server holds for the studio. Their number and disk use are bounded, and they outlast a restart. */
export class Uploads {
  readonly #stored = new Map<string, StoredUpload>();
  /** The disk that each upload on its way in holds or has been promised. */
  readonly #arriving = new Map<string, number>();
  /** Arrivals and removals, which `close` waits for. */
  readonly #pending = new PQueue();
  readonly #closing = new AbortController();
  readonly #host: UploadHost;
  /** A process of its own, so that a preview does not wait for a long job. */
  readonly #previewer: Worker;
  readonly #settings: () => Pick<Settings, 'jobs' | 'limits'>;
  readonly #state: StateFolder;
  #expiry?: NodeJS.Timeout;
  /** The last place given in the list or the queue. */
  #count = 0;

  constructor(settings: () => Pick<Settings, 'jobs' | 'limits'>, { state, engine, log }: UploadsOptions) {
    this.#settings = settings;
    this.#state = state;
    this.#previewer = new Worker(engine, log, constants.priority.PRIORITY_BELOW_NORMAL);
    this.#host = {
      log,
      processor: new Worker(engine, log, constants.priority.PRIORITY_LOW),
      keepSeconds: () => settings().jobs.keepHours * 3600,
      checkRoom: (diskLeft) => this.#checkRoom(diskLeft),
    };
  }

  /** Takes over what earlier servers left, and goes on with their jobs in order. */
  async restore(): Promise<void> {
    const parent = join(this.#state.path, SUBFOLDER);
    const ids = (await readdir(parent).catch((): string[] => [])).filter((name) => z.uuid().safeParse(name).success);
    const folders: UploadFolder[] = [];
    for (const id of ids) {
      const folder = await UploadFolder.claim(join(parent, id)).catch((error: Error) =>
        this.#host.log.error(`an upload is left out: ${error.message}`),
      );
      if (folder?.record.upload) folders.push(folder);
      else if (folder) await this.#remove(folder);
    }
    await Promise.all(folders.map((folder) => folder.sweep()));
    for (const folder of folders.sort((a, b) => a.record.queuedAs - b.record.queuedAs)) {
      this.#count = Math.max(this.#count, folder.record.listedAs, folder.record.queuedAs);
      this.#stored.set(folder.id, new StoredUpload(folder, this.#host));
    }
    this.#expire();
  }

  /** Says whether any stream is live. */
  giveWay(yielding: boolean): void {
    for (const worker of [this.#host.processor, this.#previewer]) worker.giveWay(yielding);
  }

  /** Oldest first. */
  list(): Upload[] {
    const all = [...this.#stored.values()].sort((a, b) => a.folder.record.listedAs - b.folder.record.listedAs);
    return all.map(({ status }) => status);
  }

  /** Asking for an upload puts off its expiry. */
  get(id: string): StoredUpload {
    const stored = this.#stored.get(id) ?? refuse(404, 'there is no such job');
    stored.use();
    return stored;
  }

  /** Stores a file and checks that it is media. A refusal leaves `body` open, so that it can still be answered. */
  async add(name: string, body: Readable, declaredBytes = 0): Promise<Upload> {
    this.#closing.signal.throwIfAborted();
    const { jobs } = this.#settings().limits;
    if (this.#stored.size + this.#arriving.size >= jobs)
      refuse(503, `the server is at its limit of ${jobs} jobs: delete some`);
    const id = randomUUID();
    this.#arriving.set(id, 0);
    return await this.#pending.add(async () => {
      let folder: UploadFolder | undefined;
      try {
        folder = await this.#createFolder(id);
        await this.#receive(folder, name, body, declaredBytes);
        this.#stored.set(id, new StoredUpload(folder, this.#host));
        return this.get(id).status;
      } catch (error) {
        if (folder) await this.#remove(folder);
        throw 'syscall' in (error as Error)
          ? new Refusal(503, `cannot store the upload: ${systemReason(error)}`)
          : error;
      } finally {
        this.#arriving.delete(id);
      }
    });
  }

  /** A JPEG of the frame at a time. */
  async preview(id: string, chain: Chain, time: number, gone: AbortSignal): Promise<Preview> {
    return this.#look('preview', { ...this.#frameAt(id, time), chain }, gone, this.get(id).signal);
  }

  /** The blur in a region of what `chain` makes of the frame at a time. */
  async blurAt(id: string, chain: Chain, time: number, region: Region, gone: AbortSignal): Promise<BlurEstimate> {
    return this.#look('blurAt', { ...this.#frameAt(id, time), chain, region }, gone, this.get(id).signal);
  }

  /** The same for a picture from elsewhere. */
  async blurOf(region: GreyRegion, gone: AbortSignal): Promise<BlurEstimate> {
    return this.#look('blurOf', region, gone, this.#closing.signal);
  }

  /** What `chain` makes of the frame at a time, to draw on. */
  async backdropAt(id: string, chain: Chain, time: number, gone: AbortSignal): Promise<Backdrop> {
    return this.#look('backdropAt', { ...this.#frameAt(id, time), chain }, gone, this.get(id).signal);
  }

  /** The same for a picture from elsewhere. */
  async backdropOf(frame: Frame, chain: Chain, gone: AbortSignal): Promise<Backdrop> {
    return this.#look('backdropOf', { frame, chain }, gone, this.#closing.signal);
  }

  /** The time of the frame that is `step` frames from the one at a time. */
  async findFrame(id: string, time: number, step: number, gone: AbortSignal): Promise<number> {
    return this.#look('findFrame', { ...this.#frameAt(id, time), step }, gone, this.get(id).signal);
  }

  #frameAt(id: string, time: number): { input: string; time: number } {
    const { input, status } = this.get(id);
    return { input, time: Math.min(time, status.media.duration ?? Infinity) };
  }

  /** Work that somebody waits for. If `gone` has aborted before it starts, it is not done. */
  #look<Kind extends keyof UploadCalls>(
    kind: Kind,
    work: Parameters<UploadCalls[Kind]>[0],
    gone: AbortSignal,
    life: AbortSignal,
  ): Promise<Awaited<ReturnType<UploadCalls[Kind]>>> {
    if (this.#previewer.waiting >= MAX_WAITING_PREVIEWS) refuse(429, 'too many previews are waiting');
    // Killing a preview that has begun would cost the next one a new process.
    const skip = new AbortController();
    const leave = (): void => skip.abort(new Refusal(410, 'the preview is no longer wanted'));
    gone.addEventListener('abort', leave);
    const signal = AbortSignal.any([skip.signal, life]);
    return this.#previewer.run(kind, work, { signal, onStart: () => gone.removeEventListener('abort', leave) });
  }

  /** Queues a job. Its result replaces an earlier one only when it is done. */
  async start(id: string, chain: Chain, options: JobOptions): Promise<Upload> {
    const stored = this.get(id);
    await stored.start(chain, options, ++this.#count);
    return stored.status;
  }

  remove(id: string): Promise<void> {
    const stored = this.#stored.get(id) ?? refuse(404, 'there is no such job');
    this.#stored.delete(id);
    return this.#pending.add(() => this.#remove(stored));
  }

  async close(): Promise<void> {
    clearTimeout(this.#expiry);
    this.#closing.abort(new Refusal(503, 'the server is stopping'));
    await this.#pending.onIdle();
    const all = [...this.#stored.values()];
    this.#stored.clear();
    await Promise.all(all.map((stored) => (this.#state.kept ? stored.close() : this.#remove(stored))));
    await Promise.all([this.#host.processor.close(), this.#previewer.close()]);
  }

  async #createFolder(id: string): Promise<UploadFolder> {
    try {
      return (await UploadFolder.claim(join(await this.#state.subfolder(SUBFOLDER), id)))!;
    } catch (error) {
      refuse(503, `cannot store the upload: ${(error as Error).message}`);
    }
  }

  async #receive(folder: UploadFolder, name: string, body: Readable, declaredBytes: number): Promise<void> {
    const [{ limits, jobs }, { id }, { signal }] = [this.#settings(), folder, this.#closing];
    // The record comes first, so that no kill can leave files that nothing points to.
    await folder.update({ filesIn: jobs.folder });
    const room = await diskRoom(jobs.folder ?? folder.files);
    const reserve = (bytes: number): void => {
      if (bytes > limits.uploadMegabytes * 1e6) refuse(413, `an upload may have at most ${limits.uploadMegabytes} MB`);
      this.#arriving.set(id, Math.max(declaredBytes, bytes));
      this.#checkRoom(room - bytes);
    };
    reserve(declaredBytes);
    await mkdir(folder.files, { recursive: true, mode: 0o700 });
    let bytes = 0;
    const counted = async function* (): AsyncGenerator<Buffer> {
      for await (const chunk of body.iterator({ destroyOnReturn: false })) {
        reserve((bytes += chunk.length));
        yield chunk;
      }
    };
    const input = folder.inputPath(name);
    await pipeline(counted, createWriteStream(input, { flush: true }), { signal });
    if (bytes === 0) throw new InputError("the file is empty: send its bytes as the request's body");
    const media = await this.#previewer.run('probe', { input }, { signal });
    const upload = { id, name, state: 'uploaded', bytes, media, fraction: 0, frames: 0 } as const;
    await folder.update({ upload, listedAs: ++this.#count });
  }

  #checkRoom(diskLeft: number): void {
    const { jobDiskMegabytes } = this.#settings().limits;
    const sizes = [...this.#arriving.values(), ...this.#stored.values().map(({ bytes }) => bytes)];
    const used = sizes.reduce((sum, bytes) => sum + bytes, 0);
    if (used > jobDiskMegabytes * 1e6) refuse(503, `jobs may use at most ${jobDiskMegabytes} MB of disk: delete some`);
    if (diskLeft < 0) refuse(503, "the server's disk is full");
  }

  #remove(upload: StoredUpload | UploadFolder): Promise<void> {
    return upload.remove().catch((error: Error) => this.#host.log.error(`cannot remove an upload: ${error.message}`));
  }

  #expire(): void {
    for (const [id, stored] of this.#stored) {
      if (stored.status.expiresIn !== 0) stored.noteIdleTime();
      else {
        this.#host.log.info({ job: id }, 'a job has expired');
        void this.remove(id);
      }
    }
    const seconds = Math.min(EXPIRY_CHECK_SECONDS, Math.max(this.#host.keepSeconds() / 4, 0.1));
    this.#expiry = setTimeout(() => this.#expire(), 1000 * seconds).unref();
  }
}
