/*
 * A batch must know whether a result that is there already was made from this input with these settings. So each
 * result gets a receipt: an empty file in a hidden folder beside it, named by the hash of that origin and of the
 * result's content. A receipt is written before its result appears, and says something that stays true. Receipts
 * therefore need no lock among the machines of a queue, outlast a kill at any moment, and trust no disk's clock.
 */
import { hash } from 'node:crypto';
import type { BigIntStats } from 'node:fs';
import { mkdir, open, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { type Chain, fileParameters } from '../chain/chain.ts';
import { statIfExists } from './identity.ts';
import type { JobOptions } from './job-options.ts';
import { CONTAINERS, type FormatName } from './write/formats.ts';

const FOLDER = '.imenhance';
/** Starts each receipt's name. Raising it makes every earlier result a stranger. */
const VERSION = 1;
/** A result is known by its size and this much of each end, so that a second run need not read whole videos. */
const END_BYTES = 16 * 1024;

/** A hash of what a chain does. Its files, such as a LUT, count by their content. */
export async function hashChain(chain: Chain): Promise<string> {
  const running = chain.filter(({ bypass }) => !bypass);
  const steps = running.map(async (step) => {
    const files = fileParameters(step).map(async (key) => [key, hash('sha256', await readFile(String(step[key])))]);
    return { ...step, bypass: undefined, ...Object.fromEntries(await Promise.all(files)) };
  });
  return hash('sha256', JSON.stringify(await Promise.all(steps)));
}

/** A hash of all that decides a result. Options that do not apply to its format are left out. */
export function originOf(input: BigIntStats, chainHash: string, format: FormatName, options: JobOptions): string {
  const { codec, crf, encoderPreset, quality, start, duration, compare = false } = options;
  const stack = options.stack && [options.stack, options.stackScale ?? 1, options.stackRegion];
  const video = CONTAINERS[format]?.codecs.length && { codec, crf, encoderPreset };
  const lossy = (format === 'jpg' || format === 'webp') && { quality };
  const settings = { chainHash, format, ...(video || lossy), start, duration, compare, stack };
  return hash('sha256', JSON.stringify({ input: `${input.size}:${input.mtimeMs}`, ...settings }));
}

/** `path` is the finished result, under any name in its folder. */
export async function writeReceipt(path: string, origin: string): Promise<void> {
  const receipt = await receiptPath(path, origin);
  await mkdir(dirname(receipt), { recursive: true });
  await writeFile(receipt, '');
}

/** False too if nothing that can be read is at `path`. */
export async function hasReceipt(path: string, origin: string): Promise<boolean> {
  try {
    return Boolean((await statIfExists(path))?.isFile() && (await statIfExists(await receiptPath(path, origin))));
  } catch {
    return false;
  }
}

async function receiptPath(path: string, origin: string): Promise<string> {
  await using file = await open(path);
  const { size } = await file.stat();
  const ends = Buffer.alloc(2 * END_BYTES);
  await file.read(ends, 0, END_BYTES, 0);
  await file.read(ends, END_BYTES, END_BYTES, Math.max(size - END_BYTES, 0));
  const name = hash('sha256', `${origin}:${size}:${hash('sha256', ends)}`).slice(0, 32);
  return join(dirname(path), FOLDER, `${VERSION}-${name}`);
}
