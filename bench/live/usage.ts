/** What processes use, from /proc. */
import { readFileSync } from 'node:fs';
import { descendants, processStat } from '../../test/support/processes.ts';

const TICKS_A_SECOND = 100;

export const withDescendants = (pids: number[]) => pids.flatMap((pid) => [pid, ...descendants(pid)]);

export function cpuSeconds(pids: number[]) {
  return (
    pids.map(processStat).reduce((sum, stat) => sum + Number(stat?.[11] ?? 0) + Number(stat?.[12] ?? 0), 0) /
    TICKS_A_SECOND
  );
}

/** `Rss` counts shared code in each process that maps it; `Pss` shares it out. */
export function megabytes(pids: number[], kind: 'Rss' | 'Pss' = 'Rss') {
  const kilobytes = (pid: number) =>
    Number(new RegExp(`^${kind}:\\s*(\\d+)`, 'm').exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))![1]);
  return Math.round((1024 * pids.reduce((sum, pid) => sum + kilobytes(pid), 0)) / 1e6);
}
