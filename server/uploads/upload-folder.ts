import { mkdir, mkdtemp, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { statIfExists } from '../../pipeline/files/identity.ts';
import { isRunning, PLACE } from '../../pipeline/files/staging.ts';

/** Makes a private folder for one upload, after removing those that killed servers left. */
export async function createUploadFolder(parent: string): Promise<string> {
  const prefix = `imenhance-job-${PLACE}-`;
  await mkdir(parent, { recursive: true });
  for (const name of await readdir(parent)) {
    const pid = name.startsWith(prefix) ? Number.parseInt(name.slice(prefix.length)) : 0;
    if (pid > 0 && !isRunning(pid)) await removeFolder(join(parent, name)).catch(() => {});
  }
  return mkdtemp(join(parent, `${prefix}${process.pid}-`));
}

export function removeFolder(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true });
}

/** The bytes of the files in a folder, which may be changing. */
export async function folderBytes(path: string): Promise<number> {
  const names = await readdir(path).catch((): string[] => []);
  const stats = await Promise.all(names.map((name) => statIfExists(join(path, name))));
  return stats.reduce((sum, each) => sum + Number(each?.size ?? 0), 0);
}
