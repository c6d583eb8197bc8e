import { randomUUID } from 'node:crypto';
import { constants, existsSync, readFileSync, renameSync, type Stats, truncateSync, writeFileSync } from 'node:fs';
import { access, open, realpath, rm, stat } from 'node:fs/promises';

/** How a system says that the file may be written, but not replaced by another. */
const IRREPLACEABLE = ['EPERM', 'EACCES', 'EBUSY', 'EROFS'];

/**
 * Gives a user's file a new text, unless it has changed from the `expected` one, which is undefined for no file.
 * Resolves to whether it did. The file keeps its owner and mode, and a read-only one is refused, even to root.
 *
 * A finished copy is renamed over the file, so a kill leaves the old text or the new. Where that cannot be done (the
 * owner is another user, the folder is closed, the file is mounted alone) the file is written in place.
 */
export async function replaceFile(given: string, text: string, expected: string | undefined): Promise<boolean> {
  const path = await realpath(given).catch(() => given);
  const old = await stat(path).catch(() => undefined);
  if (old && !(old.mode & 0o222)) throw new Error('it is read-only');
  if (old) await access(path, constants.W_OK);
  // Nothing is awaited between the check and the write, which leaves an editor only microseconds to come between.
  const ifUnchanged = (write: () => void): boolean => {
    const unchanged = (existsSync(path) ? readFileSync(path, 'utf8') : undefined) === expected;
    if (unchanged) write();
    return unchanged;
  };
  const copy = `${path}.${randomUUID()}.tmp`;
  try {
    await writeLike(old, copy, text);
    return ifUnchanged(() => renameSync(copy, path));
  } catch (error) {
    if (!old || !IRREPLACEABLE.includes((error as NodeJS.ErrnoException).code ?? '')) throw error;
    return ifUnchanged(() => {
      writeFileSync(path, text, { flag: 'r+', flush: true });
      truncateSync(path, Buffer.byteLength(text));
    });
  } finally {
    await rm(copy, { force: true }).catch(() => {});
  }
}

async function writeLike(old: Stats | undefined, path: string, text: string): Promise<void> {
  await using file = await open(path, 'wx', old?.mode);
  if (old) await file.chown(old.uid, old.gid).then(() => file.chmod(old.mode));
  await file.writeFile(text);
  await file.sync();
}
