import type { BigIntStats } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, extname, join, resolve } from 'node:path';
import { InputError } from '../../input-error.ts';
import { identity, statIfExists } from '../identity.ts';

export const STILLS = /^\.(png|jpe?g|jpe|jfif|tiff?|webp|bmp|avif|hei[cf]|jxl|jp2|tga|p[bgpn]m|exr|dpx|qoi)$/i;
const VIDEOS =
  /^\.(mp4|m4v|mov|qt|mkv|webm|gif|apng|avi|m?ts|m2ts|m2[tv]|mpe?g|vob|mod|tod|wmv|asf|f[l4]v|3g[p2]|mxf|ogv|dv|y4m|nut|ivf|dav|h?26[45]|hevc|mjpe?g|rm|rmvb)$/i;
/** Windows hides its bin and its restore points without a dot. They lie at the root of any card that it has seen. */
const HIDDEN = /^(\.|\$RECYCLE\.BIN$|System Volume Information$)/i;

export interface Found {
  readonly input: string;
  /** Its path under the destination folder, before the extension is chosen. */
  readonly name: string;
  readonly stats?: BigIntStats;
  readonly error?: InputError;
}

/** It passes over the folder whose identity is `destination`, and says whether one of `inputs` names that folder. */
export async function findInputs(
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
        const id = await identity(input, stats);
        if (id === destination) return void (namesDestination ||= given);
        if (visited.has(id) && !given) return;
        visited.add(id);
        const entries = (await readdir(input)).filter((entry) => !HIDDEN.test(entry)).sort();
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
