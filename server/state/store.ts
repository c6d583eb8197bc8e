import { randomUUID } from 'node:crypto';
import { link, readFile, rename, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import PQueue from 'p-queue';
import writeFileAtomic from 'write-file-atomic';
import * as z from 'zod';
import { InputError } from '../../pipeline/input-error.ts';
import { systemReason } from '../config/config-text.ts';

export interface StoreFormat<Data> {
  /** Written into the file. Raising it needs a migration, and a test that opens the old file. */
  readonly version: number;
  readonly schema: z.ZodType<Data>;
  /** What a store holds until its first update. */
  readonly initial: Data;
}

const versioned = z.looseObject({ version: z.int() });

/** A small JSON file with a version, which only its owner can read. A kill or a power cut leaves the old or the new. */
export class Store<Data extends object> {
  readonly path: string;
  readonly #format: StoreFormat<Data>;
  readonly #makeFolder?: () => Promise<unknown>;
  readonly #updates = new PQueue({ concurrency: 1 });
  #value: Data;

  private constructor(path: string, format: StoreFormat<Data>, makeFolder?: () => Promise<unknown>) {
    this.path = path;
    this.#format = format;
    this.#makeFolder = makeFolder;
    this.#value = format.initial;
  }

  /** Throws an `InputError` for a file that cannot be understood, so that it is never written over. */
  static async open<Data extends object>(
    path: string,
    format: StoreFormat<Data>,
    makeFolder?: () => Promise<unknown>,
  ): Promise<Store<Data>> {
    const store = new Store(path, format, makeFolder);
    store.#value = await store.#read();
    return store;
  }

  get value(): Data {
    return this.#value;
  }

  /** Changes what the file holds now, since another process may have written it. If that fails, nothing has changed. */
  update(change: (value: Data) => Data): Promise<Data> {
    return this.#updates.add(async () => {
      const value = change(await this.#read());
      await this.#write(this.path, value);
      return (this.#value = value);
    });
  }

  /** Writes the file only if there is none, and resolves to what it holds. Of processes that race, one wins. */
  create(value: Data): Promise<Data> {
    return this.#updates.add(async () => {
      const draft = `${this.path}.${randomUUID()}`;
      await this.#write(draft, value);
      // A hard link never replaces a file. FAT and some network mounts have no links.
      await link(draft, this.path).catch(({ code }) => (code === 'EEXIST' ? undefined : rename(draft, this.path)));
      await rm(draft, { force: true });
      return (this.#value = await this.#read());
    });
  }

  async #write(path: string, value: Data): Promise<void> {
    const text = `${JSON.stringify({ version: this.#format.version, ...value }, null, 2)}\n`;
    await this.#makeFolder?.();
    await writeFileAtomic(path, text, { mode: 0o600 }).catch((error: unknown) => {
      throw new InputError(`cannot write to ${dirname(path)}: ${systemReason(error)}`);
    });
  }

  async #read(): Promise<Data> {
    const { version, schema, initial } = this.#format;
    const text = await readFile(this.path, 'utf8').catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT') throw new InputError(`cannot read ${this.path}: ${systemReason(error)}`);
    });
    if (text === undefined) return initial;
    try {
      const { version: found, ...data } = versioned.parse(JSON.parse(text));
      if (found === version) return schema.parse(data);
      throw new InputError(`${this.path} has format ${found}, and this release of imenhance reads ${version}`);
    } catch (error) {
      // A parser's own message would quote the file, which holds secrets.
      throw error instanceof InputError
        ? error
        : new InputError(`${this.path} is damaged: restore it, or remove it to start without what it held`);
    }
  }
}
