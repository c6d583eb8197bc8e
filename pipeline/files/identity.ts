/* Tells files and names apart as the disks of Linux, macOS and Windows do. */
import type { BigIntStats } from 'node:fs';
import { realpath, stat } from 'node:fs/promises';

/** What a disk with no file ids gives in their place: WebDAV, some SMB servers, and ReFS for an id over 64 bits. */
const NO_ID = [0n, 2n ** 64n - 1n, -1n];

/** With big integers, since NTFS's ids use all 64 bits, and neighbours would be equal as doubles. */
export function statIfExists(
  path: string,
  how: (path: string, options: { bigint: true }) => Promise<BigIntStats> = stat,
): Promise<BigIntStats | undefined> {
  return how(path, { bigint: true }).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT' || error.code === 'ENOTDIR') return undefined;
    throw error;
  });
}

/** The same for every name and link of one file, and for no other file. */
export async function identity(path: string, { dev, ino }: BigIntStats): Promise<string> {
  return NO_ID.includes(ino) ? realpath(path).catch(() => path) : `${dev}:${ino}`;
}

/** Equal for names that differ only in case or Unicode form, which are one name on macOS or Windows. */
export function foldName(name: string): string {
  // The way through upper case joins the letters that have two lower cases, such as sigma.
  return name.normalize('NFD').toUpperCase().toLowerCase().normalize();
}
