import { availableParallelism } from 'node:os';

/** Files at a time. A picture's codecs use one core. A clip's use many and hold many frames, so a few fill a machine. */
export function defaultJobs(kind: 'pictures' | 'clips'): number {
  const cores = availableParallelism();
  return kind === 'pictures' ? Math.min(cores + 2, 12) : Math.min(Math.ceil(cores / 4) + 1, 6);
}
