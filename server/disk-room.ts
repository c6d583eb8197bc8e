import { mkdir, statfs } from 'node:fs/promises';

/** Left free for the rest of the machine, and for files to be finished: this share of a disk, up to this many bytes. */
const RESERVE = { share: 0.05, bytes: 250e6 };

/** The bytes that may still be written in a folder, which is created if need be. Negative inside the reserve. */
export async function diskRoom(folder: string): Promise<number> {
  // Windows refuses to make a drive's root, even with `recursive`, so a folder is made only if it is missing.
  const { bavail, blocks, frsize } = await statfs(folder).catch(() =>
    mkdir(folder, { recursive: true }).then(() => statfs(folder)),
  );
  // Some network and FUSE file systems report no size at all.
  if (blocks === 0) return Infinity;
  // Blocks are counted in `frsize`. `bsize` is the best size for a write, 256 times that on Docker Desktop's mounts.
  return bavail * frsize - Math.min(blocks * frsize * RESERVE.share, RESERVE.bytes);
}
