import { statSync } from 'node:fs';
import { enableCompileCache } from 'node:module';
import { homedir } from 'node:os';
import { join } from 'node:path';

/**
 * Has Node keep the bytecode of what is imported from here on, for the next run. Whoever can write the cache can run code
 * as this user. So it is not in Node's default place, the shared temporary folder, nor in a home that is another's, as
 * it may be under `sudo`.
 */
export function cacheCompiledCode(): void {
  try {
    const home = homedir();
    const { uid, mode } = statSync(home);
    const isOwn = !process.getuid || (uid === process.getuid() && (mode & 0o002) === 0);
    if (isOwn) enableCompileCache(join(home, '.cache', 'imenhance'));
  } catch {
    // A service may have no home, and only starts a little later for it.
  }
}
