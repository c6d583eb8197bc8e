import { setTimeout as sleep } from 'node:timers/promises';

/** Milliseconds between attempts. A virus scanner or an indexer holds a new file for about this long in all. */
const PAUSES = [10, 40, 150, 400, 1000, 2000];

/** Repeats a rename or a removal while another program has the file open, which Windows and SMB shares refuse. */
export async function patiently<Result>(call: () => Promise<Result>): Promise<Result> {
  for (const pause of PAUSES) {
    try {
      return await call();
    } catch (error) {
      if (!/^(EPERM|EACCES|EBUSY)$/.test((error as NodeJS.ErrnoException).code ?? '')) throw error;
      await sleep(pause);
    }
  }
  return call();
}
