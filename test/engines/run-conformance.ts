/** The long conformance check: `npm run conformance [-- gpu|cpu [runs]]`. */
import { PRESETS } from '../../pipeline/chain/presets.ts';
import { createEngine } from '../../pipeline/library/create-engine.ts';
import {
  checkAdaptivePreset,
  checkDenoisers,
  checkFixedStages,
  checkLargeFrame,
  checkRemedy,
  REMEDY_CASES,
} from './conformance.ts';
import { checkDeblur, checkFourierFilter, DEBLUR_CASES } from './fourier.ts';
import { formatOf } from './frames.ts';
import { checkMask, checkWarp, WARP_NAMES } from './geometry.ts';
import { checkRemedies } from './remedies.ts';
import { checkStabilize, checkStack, STEADY_CASES } from './shaky-scenes.ts';

const [choice = 'auto', runs = 200] = process.argv.slice(2);
const engine = await createEngine({ engine: choice });
const seed = Date.now() % 1e6;
const checks = {
  classic: () => checkFixedStages(engine, { chain: PRESETS.classic.chain, runs: runs / 4, seed, longest: 300 }),
  'random chains': () => checkFixedStages(engine, { runs: Number(runs), seed }),
  'remedies that come and go': () => checkRemedies(engine, formatOf('yuv420', 150, 70)),
  '8192x8192': () => checkLargeFrame(engine, 8192, 8192),
};
for (const preset of ['auto', 'night']) {
  for (const input of [
    formatOf('yuv420', 256, 180),
    formatOf('rgb', 131, 97),
    formatOf('gray', 3, 1),
    formatOf('yuv422', 70, 45, 10),
  ]) {
    checks[`${preset} ${input.layout} ${input.width}x${input.height}`] = () =>
      checkAdaptivePreset(engine, preset, input);
  }
}
for (const name of WARP_NAMES) checks[name] = () => checkWarp(engine, name, { runs: Math.ceil(runs / 10), seed });
for (const name of Object.keys(STEADY_CASES)) checks[`stabilize of ${name}`] = () => checkStabilize(engine, name);
checks.stack = () => checkStack(engine);
checks.mask = () => checkMask(engine, { runs: Math.ceil(runs / 10), seed });
for (const input of [formatOf('yuv420', 203, 117, 10), formatOf('rgb', 96, 64, 16), formatOf('gray', 5, 3)])
  checks[`denoisers ${input.layout} ${input.width}x${input.height}`] = () => checkDenoisers(engine, input);
for (const name of Object.keys(REMEDY_CASES)) checks[name] = () => checkRemedy(engine, name);
for (const [width, height, radius] of [
  [1, 1, 3],
  [61, 35, 7],
  [419, 203, 31],
  [701, 67, 60],
  [1283, 1021, 100],
  [4001, 3003, 20],
])
  checks[`FFT ${width}x${height}, radius ${radius}`] = () => checkFourierFilter(engine, width, height, radius);
for (const name of Object.keys(DEBLUR_CASES)) checks[`deblur of ${name}`] = () => checkDeblur(engine, name);
console.log(`${engine.description}, seed ${seed}`);
for (const [name, run] of Object.entries(checks)) {
  try {
    const worst = await run();
    console.log(`ok    ${name}${worst === undefined ? '' : `: worst error ${worst.toFixed(2)} of the tolerance`}`);
  } catch (error) {
    console.log(`FAIL  ${name}: ${error.message} ${error.cause?.message ?? ''}`);
    process.exitCode = 1;
  }
}
await engine.close();
