const SQLITE_BUSY = 5;

/**
 * Takes a lock that the system frees however the process ends, or gives undefined if another holds it. A process id in
 * a file would not do: after a reboot, or in a container, it is somebody else's. Node has file locks only in SQLite.
 */
export async function tryLock(path: string): Promise<Disposable | undefined> {
  const { DatabaseSync } = await import('node:sqlite');
  const database = new DatabaseSync(path);
  try {
    database.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    return database;
  } catch (error) {
    database.close();
    if ((error as { errcode?: number }).errcode === SQLITE_BUSY) return undefined;
    throw error;
  }
}
