/**
 * Preloaded into a server and its children, this makes them see another system: the JSON file in ODD_SYSTEM, which a
 * test may rewrite at any time, moves the clock, sets the uptime, and makes file calls on recordings fail.
 */
import { readFileSync } from 'node:fs';
import fs from 'node:fs/promises';
import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';

const odd = () => JSON.parse(readFileSync(process.env.ODD_SYSTEM, 'utf8'));

const RealDate = Date;
const now = () => RealDate.now() + (odd().days ?? 0) * 86_400_000;
globalThis.Date = new Proxy(RealDate, {
  get: (target, key) => (key === 'now' ? now : target[key]),
  construct: (target, args) => new target(...(args.length > 0 ? args : [now()])),
});

const { uptime } = os;
os.uptime = () => uptime() + (odd().uptimeSeconds ?? 0);

for (const name of ['rename', 'rm', 'utimes', 'mkdir', 'stat', 'statfs']) {
  const real = fs[name];
  fs[name] = async (path, ...rest) => {
    const [code, pattern] = odd().faults?.[name] ?? [];
    if (code && new RegExp(pattern).test(path))
      throw Object.assign(new Error(`${code}: ${name}`), { code, errno: -os.constants.errno[code], syscall: name });
    const result = await real(path, ...rest);
    return name === 'statfs' ? Object.assign(result, odd().statfs) : result;
  };
}
syncBuiltinESMExports();
