/*
 * A result is written under a hidden name in its destination's folder, flushed, and only then given its own name, which
 * is atomic within a folder. The hidden name says which machine and process wrote it, so a later run can tell what a
 * killed process left from what a running one is still writing.
 */
import { hash, randomBytes } from 'node:crypto';
import { readlinkSync } from 'node:fs';
import { link, lstat, mkdir, open, readdir, rename, rm, unlink, utimes, writeFile } from 'node:fs/promises';
import { hostname, platform } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { InputError } from '../input-error.ts';
import { identity, statIfExists } from './identity.ts';
import { patiently } from './patiently.ts';
import { writeReceipt } from './receipts.ts';

const pidNamespace = platform() === 'linux' ? readlinkSync('/proc/self/ns/pid') : '';
/** Process ids mean something only on one machine and in one container, and a folder may be shared by several. */
export const PLACE = hash('sha256', hostname() + pidNamespace).slice(0, 8);
const PART = new RegExp(`^\\.imenhance-${PLACE}-(\\d+)-\\w+\\.part$`);
const swept = new Set<string>();

function exists(path: string): InputError {
  return new InputError(`the output ${path} already exists; use --overwrite to replace it`);
}

/** Refuses a target that is one of the inputs (by `identity`), is no plain file, or exists and may not be replaced. */
export async function checkTarget(path: string, inputs: ReadonlySet<string>, overwrite: boolean): Promise<void> {
  if (!(await statIfExists(path, lstat))) return;
  const target = await statIfExists(path);
  if (target && inputs.has(await identity(path, target)))
    throw new InputError(`the output ${path} is the input itself`);
  if (target && !target.isFile()) throw new InputError(`the output ${path} is not a plain file`);
  if (!overwrite) throw exists(path);
}

export interface StagingOptions {
  readonly overwrite?: boolean;
  /** Letters and digits that go into the hidden names, for `removeParts`. */
  readonly tag?: string;
  /** The modification time that the files get, in milliseconds since 1970. Default: when they are written. */
  readonly modified?: number;
  /** Gives the files a receipt for this origin. */
  readonly origin?: string;
}

/** Files written under hidden names beside their targets. They appear whole on `commit`, or not at all. */
export class Staging implements AsyncDisposable {
  readonly #files: { part: string; target: string; flushed?: boolean }[] = [];
  readonly #options: StagingOptions;

  constructor(options: StagingOptions) {
    this.#options = options;
  }

  /** The absolute path at which to write what becomes `target`. */
  async add(target: string): Promise<string> {
    const { tag = '' } = this.#options;
    const folder = resolve(dirname(target));
    await mkdir(folder, { recursive: true });
    await sweep(folder);
    const part = join(folder, `.imenhance-${PLACE}-${process.pid}-${randomBytes(6).toString('hex')}${tag}.part`);
    this.#files.push({ part, target });
    return part;
  }

  async write(target: string, bytes: Buffer): Promise<void> {
    const part = await this.add(target);
    await writeFile(part, bytes, { flush: true });
    this.#files.findLast((file) => file.part === part)!.flushed = true;
  }

  async commit(): Promise<void> {
    // Without this a power cut could leave an empty file under the final name.
    for (const { part } of this.#files.filter(({ flushed }) => !flushed)) {
      await using file = await patiently(() => open(part, 'r+'));
      await file.datasync();
    }
    const { overwrite, modified, origin } = this.#options;
    for (const { part, target } of this.#files) {
      if (origin) await patiently(() => writeReceipt(part, origin));
      // Some network disks let only their owner set a time, which is no reason to throw the work away.
      if (modified !== undefined) await utimes(part, new Date(), modified / 1000).catch(() => {});
      await (overwrite ? patiently(() => rename(part, target)) : claim(part, target));
    }
    this.#files.length = 0;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const { part } of this.#files.splice(0)) await discard(part);
  }
}

/** A link fails if the target has appeared meanwhile, where a rename would replace it. FAT has no links. */
async function claim(part: string, target: string): Promise<void> {
  try {
    await link(part, target);
  } catch {
    return patiently(async () => {
      if (await statIfExists(target, lstat)) throw exists(target);
      await rename(part, target);
    });
  }
  await discard(part);
}

/** A part that stays is swept later. It must neither fail a finished job nor hide why another failed. */
function discard(part: string): Promise<void> {
  return patiently(() => rm(part, { force: true })).catch(() => {});
}

/** Removes, once for each folder, what killed runs left behind. */
async function sweep(folder: string): Promise<void> {
  if (swept.has(folder)) return;
  swept.add(folder);
  await removeFiles(folder, (name) => PART.test(name) && !isRunning(Number(PART.exec(name)![1])));
}

/** Removes what other attempts at one job have written, on whichever machine. */
export function removeParts(folder: string, tag: string): Promise<void> {
  return removeFiles(folder, (name) => name.startsWith('.imenhance-') && name.endsWith(`${tag}.part`));
}

async function removeFiles(folder: string, isUnwanted: (name: string) => boolean): Promise<void> {
  const names = await readdir(folder).catch((): string[] => []);
  await Promise.allSettled(names.filter(isUnwanted).map((name) => unlink(join(folder, name))));
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code !== 'ESRCH';
  }
}
