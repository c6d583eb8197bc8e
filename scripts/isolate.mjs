// Runs a command in a network namespace with nothing but loopback, where the system allows it.
import { spawnSync } from 'node:child_process';
import { findTool } from './test-tools.mjs';

/** Returns the command's exit status. */
export function runIsolated(command) {
  const unshare = ['--net', ...(process.getuid?.() === 0 ? [] : ['--map-root-user'])];
  const inside = (...args) => [
    ...unshare,
    'sh',
    '-c',
    '"$0" link set lo up && exec "$@"',
    findTool('ip') ?? 'ip',
    ...args,
  ];
  if (spawnSync('unshare', inside('true')).status === 0) {
    const env = { ...process.env, IMENHANCE_ISOLATED: '1' };
    return spawnSync('unshare', inside(...command), { stdio: 'inherit', env }).status ?? 1;
  }
  console.error("No network namespace can be made here, so this runs on the machine's own loopback.");
  return spawnSync(command[0], command.slice(1), { stdio: 'inherit' }).status ?? 1;
}
