import { realpathSync } from 'node:fs';
import { isAbsolute, relative, resolve, sep } from 'node:path';
import type { Places } from '../config/stream-entry.ts';
import { refuse } from '../refusal.ts';
import { InputError } from '../../pipeline/input-error.ts';

/** The real path of a file in the folder. A file outside it and a missing one get the same answer. */
function within(folder: string | undefined, path: string): string | undefined {
  try {
    const real = realpathSync(resolve(folder!, path));
    const inside = relative(realpathSync(folder!), real);
    return inside.split(sep)[0] === '..' || isAbsolute(inside) ? undefined : real;
  } catch {
    return undefined;
  }
}

/** The files that a caller over the network may name: the media folder's, and LUTs that the owner already uses. */
export function confinedTo(folder: string | undefined, trustedChainFiles: readonly string[]): Places {
  const reason = folder
    ? 'there is no such file in the media folder'
    : 'files can be used only from a media folder, and the server has none (--media-folder)';
  return {
    source: (path) => (folder && within(folder, path)) || refuse(403, `the source is not a URL, and ${reason}`),
    chainFile(path) {
      const found = trustedChainFiles.includes(path) ? path : folder && within(folder, path);
      if (!found) throw new InputError(reason);
      return found;
    },
  };
}
