/**
 * Live streaming beside ffmpeg's filters into MediaMTX: `node bench/live.ts [scenario ...]`, on Linux, after
 * `npm test` has built the package and installed the peers. `soak` takes 30 minutes and runs only when named.
 */
import { runIsolated } from '../scripts/isolate.mjs';
import * as scenarios from './live/scenarios.ts';
import { soak } from './live/soak.ts';

if (process.env.IMENHANCE_ISOLATED === undefined) {
  process.env.IMENHANCE_ISOLATED = '';
  process.exit(runIsolated([process.execPath, ...process.execArgv, ...process.argv.slice(1)]));
}

const all: Record<string, () => Promise<void>> = { ...scenarios, soak };
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(scenarios)) {
  if (!(name in all)) throw new Error(`the scenarios are ${Object.keys(all).join(', ')}`);
  await all[name]();
}
