import { availableParallelism } from 'node:os';

/** Files at a time. A still's codecs use one core. A clip's use many and hold many frames, so a few fill a machine. */
export function defaultJobs(kind: 'stills' | 'clips'): number {
  const cores = availableParallelism();
  return kind === 'stills' ? Math.min(cores + 2, 12) : Math.min(Math.ceil(cores / 4) + 1, 6);
}
