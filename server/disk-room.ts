import { mkdir, statfs } from 'node:fs/promises';

/** Left free for the rest of the machine, and for files to be finished: this share of a disk, up to this many bytes. */
const RESERVE = { share: 0.05, bytes: 250e6 };

/** The bytes that may still be written in a folder, which is created if need be. Negative inside the reserve. */
export async function diskRoom(folder: string): Promise<number> {
  await mkdir(folder, { recursive: true });
  const { bavail, blocks, bsize } = await statfs(folder);
  // Some network and FUSE file systems report no size at all.
  return blocks === 0 ? Infinity : bavail * bsize - Math.min(blocks * bsize * RESERVE.share, RESERVE.bytes);
}
