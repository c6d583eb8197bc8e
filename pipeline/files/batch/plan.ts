/*
 * Plans a batch before any work starts. It walks the inputs, chooses each one's format, and gives each a destination
 * that no other wants. It then looks at what is there already, so that a run that was cut off goes on where it stopped.
 */
import type { Stats } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, dirname, extname, join, resolve } from 'node:path';
import { InputError } from '../../input-error.ts';
import { CONTAINERS, type FormatName, formatOf, isStillFormat } from '../write/formats.ts';
import type { JobOptions } from '../job-options.ts';
import { identity, statIfExists } from '../staging.ts';

const STILLS = /^\.(png|jpe?g|jpe|jfif|tiff?|webp|bmp|avif|hei[cf]|jxl|jp2|tga|p[bgpn]m|exr|dpx|qoi)$/i;
const VIDEOS =
  /^\.(mp4|m4v|mov|qt|mkv|webm|gif|apng|avi|m?ts|m2ts|m2[tv]|mpe?g|vob|mod|tod|wmv|asf|f[l4]v|3g[p2]|mxf|ogv|dv|y4m|nut|ivf|dav|h?26[45]|hevc|mjpe?g|rm|rmvb)$/i;

export interface BatchItem {
  readonly input: string;
  readonly destination: string;
  readonly format: FormatName;
  /** The input's modification time. The result gets it too, which tells a later run what it was made from. */
  readonly modified?: number;
  /** Why it needs no job: an earlier run has done it, or it cannot be done. */
  readonly verdict?: 'done' | InputError;
}

export interface BatchPlan {
  readonly items: readonly BatchItem[];
  /** Files in the folders whose extension is not that of a video or still. */
  readonly ignored: readonly string[];
}

interface Found {
  readonly input: string;
  /** Its path under the destination folder, before the extension is chosen. */
  readonly name: string;
  readonly stats?: Stats;
  readonly error?: InputError;
}

/** Lists the inputs, folders with all that is under them, and gives each a destination of its own in `folder`. */
export async function planBatch(inputs: readonly string[], folder: string, options: JobOptions): Promise<BatchPlan> {
  const target = await statIfExists(folder);
  if (target ? !target.isDirectory() : formatOf(folder) && !/[\\/]$/.test(folder)) {
    throw new InputError(`the output for several inputs must be a folder, and ${folder} is not`);
  }
  const { found, ignored, namesDestination } = await findInputs(inputs, target && identity(target));
  // A later run could not tell the results in such a folder from its inputs, and would enhance them again.
  if (namesDestination) {
    throw new InputError(
      `the output folder ${folder} is also an input: choose another, such as ${join(folder, 'enhanced')}`,
    );
  }
  if (found.length === 0) throw new InputError(`there is no video or picture in ${inputs.join(', ')}`);
  const formats = found.map(({ input }) => chooseFormat(input, options));
  const names = chooseNames(found, formats);
  const sources = new Set(found.flatMap(({ stats }) => (stats ? [identity(stats)] : [])));
  const items = found.map(async ({ input, stats, error }, i): Promise<BatchItem> => {
    const item = { input, destination: join(folder, names[i]), format: formats[i], modified: stats?.mtimeMs };
    const existing = await statIfExists(item.destination).catch(() => undefined);
    if (!existing || !stats) return { ...item, verdict: error };
    if (sources.has(identity(existing))) {
      return { ...item, verdict: new InputError(`${input}: the output ${item.destination} is itself an input`) };
    }
    if (options.overwrite) return item;
    if (isMadeFrom(existing, stats.mtimeMs)) return { ...item, verdict: 'done' };
    const cause = `the output ${item.destination} already exists, and was not made from this file as it is now`;
    return { ...item, verdict: new InputError(`${input}: ${cause}; use --overwrite to replace it`) };
  });
  return { items: await Promise.all(items), ignored };
}

/** FAT and its kin round a time, to steps of 10 ms to 2 s. Other disks keep it to the microsecond or better. */
export function isMadeFrom(result: Stats, modified: number): boolean {
  const tolerance = result.mtimeMs % 10 === 0 ? 2000 : 0.01;
  return result.isFile() && result.size > 0 && Math.abs(result.mtimeMs - modified) < tolerance;
}

/** It passes over the folder whose identity is `destination`, and says whether one of `inputs` names that folder. */
async function findInputs(
  inputs: readonly string[],
  destination?: string,
): Promise<{ found: Found[]; ignored: string[]; namesDestination: boolean }> {
  const found = new Map<string, Found>();
  const ignored: string[] = [];
  const visited = new Set<string>();
  let namesDestination = false;
  async function visit(input: string, name: string, given: boolean): Promise<void> {
    try {
      const stats = await statIfExists(input);
      if (stats?.isDirectory()) {
        if (identity(stats) === destination) return void (namesDestination ||= given);
        if (visited.has(identity(stats)) && !given) return;
        visited.add(identity(stats));
        const entries = (await readdir(input)).filter((entry) => !entry.startsWith('.')).sort();
        for (const entry of entries) await visit(join(input, entry), join(given ? '' : name, entry), false);
      } else if (!given && (![STILLS, VIDEOS].some((kind) => kind.test(extname(input))) || stats?.isFile() === false)) {
        ignored.push(input);
      } else if (!stats && name.includes('\ufffd')) {
        found.set(resolve(input), { input, name, error: new InputError(`${input}: its name is not UTF-8: rename it`) });
      } else if (!found.has(resolve(input))) found.set(resolve(input), { input, name, stats });
    } catch (error) {
      const cause = (error as NodeJS.ErrnoException).code;
      found.set(resolve(input), { input, name, error: new InputError(`${input}: cannot read it (${cause})`) });
    }
  }
  for (const input of inputs) await visit(input, basename(input), true);
  return { found: [...found.values()], ignored, namesDestination };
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
  const key = (name: string): string => name.normalize().toLowerCase();
  const wishes = found.map(({ input, name }, i) => {
    const keeps = formatOf(name) === formats[i];
    const plain = keeps ? name : `${name.slice(0, name.length - extname(name).length)}.${formats[i]}`;
    return [plain, keeps ? name : `${name}.${formats[i]}`, join(basename(dirname(resolve(input))), basename(plain))];
  });
  const names: (string | undefined)[] = found.map(() => undefined);
  const taken = new Set<string>();
  const take = (i: number, name: string): void => void taken.add(key((names[i] = name)));
  for (const round of [0, 1, 2]) {
    const unnamed = wishes.keys().filter((i) => names[i] === undefined);
    const wanted = Map.groupBy(unnamed, (i) => key(wishes[i][round]));
    for (const [name, [i, rival]] of wanted) if (rival === undefined && !taken.has(name)) take(i, wishes[i][round]);
  }
  for (const [i, [plain]] of wishes.entries()) {
    for (let n = 1; names[i] === undefined; n++) {
      const name = plain.replace(/\.\w+$/, (extension) => (n === 1 ? extension : `-${n}${extension}`));
      if (!taken.has(key(name))) take(i, name);
    }
  }
  return names as string[];
}
