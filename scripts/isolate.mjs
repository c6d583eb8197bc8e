// Runs a command in a network namespace that reaches nothing, where the system allows it.
import { spawnSync } from 'node:child_process';
import { findTool } from './test-tools.mjs';

/**
 * Firefox uses no loopback for WebRTC. It takes the address from which a route to 8.8.8.8 would leave, so the namespace
 * gets such a route, on a cable that is plugged into itself.
 */
const DEAD_END = [
  'link add lan0 type veth peer name lan1',
  'address add 192.0.2.1/24 dev lan0',
  'link set lan0 up',
  'link set lan1 up',
  'route add 8.8.8.8/32 dev lan0',
];
const SET_UP = `"$0" link set lo up || exit; ${DEAD_END.map((step) => `"$0" ${step}`).join(' && ')}; exec "$@"`;

/** Returns the command's exit status. */
export function runIsolated(command) {
  const unshare = ['--net', ...(process.getuid?.() === 0 ? [] : ['--map-root-user'])];
  const inside = (...args) => [...unshare, 'sh', '-c', SET_UP, findTool('ip') ?? 'ip', ...args];
  if (spawnSync('unshare', inside('true')).status === 0) {
    const env = { ...process.env, IMENHANCE_ISOLATED: '1' };
    return spawnSync('unshare', inside(...command), { stdio: 'inherit', env }).status ?? 1;
  }
  console.error("No network namespace can be made here, so this runs on the machine's own loopback.");
  return spawnSync(command[0], command.slice(1), { stdio: 'inherit' }).status ?? 1;
}
