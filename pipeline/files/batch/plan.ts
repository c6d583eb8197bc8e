/*
 * Plans a batch before any work starts. It walks the inputs, chooses each one's format, and gives each a destination
 * that no other wants. A result that is there already counts as done only by its receipt, so a run that was cut off
 * goes on where it stopped, and a run with other settings is not taken for that.
 */
import type { BigIntStats } from 'node:fs';
import { basename, dirname, extname, join, resolve } from 'node:path';
import PQueue from 'p-queue';
import type { Chain } from '../../chain/chain.ts';
import { InputError } from '../../input-error.ts';
import { foldName, identity, statIfExists } from '../identity.ts';
import type { JobOptions } from '../job-options.ts';
import { hashChain, hasReceipt, originOf } from '../receipts.ts';
import { CONTAINERS, type FormatName, formatOf, isStillFormat } from '../write/formats.ts';
import { findInputs, type Found, STILLS } from './find-inputs.ts';

/** Results that are open at once for their receipts. More would hide a network disk's delay, and use more descriptors. */
const CHECKS_AT_ONCE = 16;

export interface BatchItem {
  readonly input: string;
  readonly destination: string;
  readonly format: FormatName;
  /** The input's modification time, which the result gets too. */
  readonly modified?: number;
  /** For the result's receipt. */
  readonly origin?: string;
  /** Why it needs no job: an earlier run has done it, or it cannot be done. */
  readonly verdict?: 'done' | InputError;
}

export interface BatchPlan {
  readonly items: readonly BatchItem[];
  /** Files in the folders whose extension is not that of a video or still. */
  readonly ignored: readonly string[];
}

/** Lists the inputs, folders with all that is under them, and gives each a destination of its own in `folder`. */
export async function planBatch(
  inputs: readonly string[],
  folder: string,
  chain: Chain,
  options: JobOptions,
): Promise<BatchPlan> {
  const target = await statIfExists(folder);
  if (target ? !target.isDirectory() : formatOf(folder) && !/[\\/]$/.test(folder)) {
    throw new InputError(`the output for several inputs must be a folder, and ${folder} is not`);
  }
  const { found, ignored, namesDestination } = await findInputs(inputs, target && (await identity(folder, target)));
  // A later run could not tell the results in such a folder from its inputs, and would enhance them again.
  if (namesDestination) {
    throw new InputError(
      `the output folder ${folder} is also an input: choose another, such as ${join(folder, 'enhanced')}`,
    );
  }
  if (found.length === 0) throw new InputError(`there is no video or picture in ${inputs.join(', ')}`);
  const formats = found.map(({ input }) => chooseFormat(input, options));
  const names = chooseNames(found, formats);
  const sources = new Set(await Promise.all(found.map(async ({ input, stats }) => stats && identity(input, stats))));
  const chainHash = await hashChain(chain);
  const plan = async ({ input, stats, error }: Found, i: number): Promise<BatchItem> => {
    const [destination, format] = [join(folder, names[i]), formats[i]];
    if (!stats) return { input, destination, format, verdict: error };
    const origin = originOf(stats, chainHash, format, options);
    const item = { input, destination, format, origin, modified: Number(stats.mtimeNs / 1000n) / 1000 };
    const refused = (cause: string): BatchItem => ({
      ...item,
      verdict: new InputError(`${input}: the output ${destination} ${cause}`),
    });
    const existing = await statIfExists(destination).catch(() => undefined);
    if (!existing) return item;
    if (sources.has(await identity(destination, existing))) return refused('is itself an input');
    if (options.overwrite) return item;
    if (await hasReceipt(destination, origin)) return { ...item, verdict: 'done' };
    const cause = isDated(existing, item.modified) ? 'with these settings' : 'from this file as it is now';
    return refused(`already exists, and was not made ${cause}; use --overwrite to replace it`);
  };
  const checks = new PQueue({ concurrency: CHECKS_AT_ONCE });
  return { items: await Promise.all(found.map((each, i) => checks.add(() => plan(each, i)))), ignored };
}

/** Whether a file was given this modification time. FAT and its kin round it, to steps of 10 ms to 2 s. */
export function isDated({ mtimeNs }: BigIntStats, modified: number): boolean {
  const milliseconds = Number(mtimeNs / 1000n) / 1000;
  return Math.abs(milliseconds - modified) < (milliseconds % 10 === 0 ? 2000 : 0.01);
}

/** `format` acts on the inputs of its own kind. The others keep their format if it can be written. */
function chooseFormat(input: string, { format, codec }: JobOptions): FormatName {
  const isStill = STILLS.test(extname(input));
  if (format && isStillFormat(format) === isStill) return format;
  if (isStill) return formatOf(input) ?? (/^\.(jpe|jfif)$/i.test(extname(input)) ? 'jpg' : 'png');
  const candidates: FormatName[] = [formatOf(input) ?? 'mp4', 'mp4', 'mkv'];
  return candidates.find((name) => !codec || name === 'gif' || CONTAINERS[name]?.codecs.includes(codec))!;
}

/**
 * `a.avi` becomes `a.mp4`. If another input wants that name too it becomes `a.avi.mp4`, then `folder/a.mp4`, then
 * `a-2.mp4`. Names that differ only in case or Unicode form are one name on some disks, so they count as one.
 */
function chooseNames(found: readonly Found[], formats: readonly FormatName[]): string[] {
  const wishes = found.map(({ input, name }, i) => {
    const keeps = formatOf(name) === formats[i];
    const plain = keeps ? name : `${name.slice(0, name.length - extname(name).length)}.${formats[i]}`;
    return [plain, keeps ? name : `${name}.${formats[i]}`, join(basename(dirname(resolve(input))), basename(plain))];
  });
  const names: (string | undefined)[] = found.map(() => undefined);
  const taken = new Set<string>();
  const take = (i: number, name: string): void => void taken.add(foldName((names[i] = name)));
  for (const round of [0, 1, 2]) {
    const unnamed = wishes.keys().filter((i) => names[i] === undefined);
    const wanted = Map.groupBy(unnamed, (i) => foldName(wishes[i][round]));
    for (const [name, [i, rival]] of wanted) if (rival === undefined && !taken.has(name)) take(i, wishes[i][round]);
  }
  for (const [i, [plain]] of wishes.entries()) {
    for (let n = 1; names[i] === undefined; n++) {
      const name = plain.replace(/\.\w+$/, (extension) => (n === 1 ? extension : `-${n}${extension}`));
      if (!taken.has(foldName(name))) take(i, name);
    }
  }
  return names as string[];
}
