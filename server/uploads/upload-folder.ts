/*
 * What is kept of one upload, in the state folder:
 *
 *     uploads/ID/upload.json                 the record; without an `upload` in it, the file never arrived whole
 *                lock                        held by the server that has the upload, since two may share the folder
 *                input.mp4                   these lie in `jobs.folder` instead, if that is set
 *                result-UUID/result.mp4
 *
 * Each job writes into a new result folder, and the record names it only when the job is done. A job that is
 * cancelled, fails or is killed therefore leaves the earlier result as it was.
 */
import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import * as z from 'zod';
import { statIfExists } from '../../pipeline/files/identity.ts';
import { jobOptionsSchema } from '../../pipeline/files/job-options.ts';
import { patiently } from '../../pipeline/files/patiently.ts';
import { uploadSchema } from '../http/schemas.ts';
import { refuse } from '../refusal.ts';
import { Store } from '../state/store.ts';
import { tryLock } from './lock.ts';

const recordSchema = z.object({
  upload: uploadSchema.optional(),
  /** `jobs.folder` as it was when the upload came. */
  filesIn: z.string().optional(),
  /** Its place in the list, and that of its job in the queue. They are counts, as a clock may step back. */
  listedAs: z.int(),
  queuedAs: z.int(),
  /** Of the job that was started last. */
  options: jobOptionsSchema,
  resultFolder: z.string().optional(),
  idleSeconds: z.number(),
});
export type UploadRecord = z.infer<typeof recordSchema>;

const FORMAT = { version: 1, schema: recordSchema, initial: { listedAs: 0, queuedAs: 0, options: {}, idleSeconds: 0 } };
const RESULT_PREFIX = 'result-';

export class UploadFolder {
  readonly id: string;
  readonly #path: string;
  readonly #store: Store<UploadRecord>;
  readonly #lock: Disposable;
  #lastUpdate?: Promise<unknown>;

  private constructor(path: string, store: Store<UploadRecord>, lock: Disposable) {
    this.id = basename(path);
    this.#path = path;
    this.#store = store;
    this.#lock = lock;
  }

  /** Opens or makes the folder. Undefined if another server has it. Throws if its record cannot be understood. */
  static async claim(path: string): Promise<UploadFolder | undefined> {
    await mkdir(path, { recursive: true, mode: 0o700 });
    const lock = await tryLock(join(path, 'lock'));
    try {
      return lock && new UploadFolder(path, await Store.open<UploadRecord>(join(path, 'upload.json'), FORMAT), lock);
    } catch (error) {
      lock?.[Symbol.dispose]();
      throw error;
    }
  }

  get record(): UploadRecord {
    return this.#store.value;
  }

  /** The folder of the input and the results. */
  get files(): string {
    const { filesIn } = this.record;
    return filesIn ? join(filesIn, `imenhance-upload-${this.id}`) : this.#path;
  }

  /** Only the extension of a user's name reaches the disk, which may reserve names or forbid letters. */
  inputPath(name: string): string {
    return join(this.files, `input${/\.\w{1,8}$/.exec(name)?.[0] ?? ''}`);
  }

  newResultFolder(): string {
    return `${RESULT_PREFIX}${randomUUID()}`;
  }

  async update(changes: Partial<UploadRecord>): Promise<void> {
    this.#lastUpdate = this.#store.update((record) => ({ ...record, ...changes }));
    await this.#lastUpdate.catch((error: Error) => refuse(503, error.message));
  }

  /** Removes the results that the record does not name. One that Windows holds open goes at a later call. */
  async sweep(): Promise<void> {
    const names = await readdir(this.files).catch((): string[] => []);
    const stale = names.filter((name) => name.startsWith(RESULT_PREFIX) && name !== this.record.resultFolder);
    await Promise.allSettled(stale.map((name) => removeAll(join(this.files, name))));
  }

  /** Leaves the folder to the next server that starts. */
  async release(): Promise<void> {
    await Promise.allSettled([this.#lastUpdate]);
    this.#lock[Symbol.dispose]();
  }

  /** It writes nothing, so it works on a full disk. The next server that starts removes what has no record. */
  async remove(): Promise<void> {
    await Promise.allSettled([this.#lastUpdate]);
    try {
      if (this.files !== this.#path) await removeAll(this.files);
      await removeAll(this.#store.path);
    } finally {
      await this.release();
    }
    await removeAll(this.#path);
  }
}

function removeAll(path: string): Promise<void> {
  return patiently(() => rm(path, { recursive: true, force: true }));
}

/** The bytes of the files in a folder, which may be changing. */
export async function folderBytes(path: string): Promise<number> {
  const names = await readdir(path).catch((): string[] => []);
  const stats = await Promise.all(names.map((name) => statIfExists(join(path, name)).catch(() => undefined)));
  return stats.reduce((sum, each) => sum + Number(each?.size ?? 0), 0);
}
