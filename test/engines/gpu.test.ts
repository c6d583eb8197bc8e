/** The GPU engine on Chromium's software Vulkan driver, within WebGPU's default limits. Each shader takes it seconds. */
import { existsSync } from 'node:fs';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { afterAll, expect, test, vi } from 'vitest';
import { PRESETS } from '../../pipeline/chain/presets.ts';
import { engineOn } from '../../pipeline/engines/enhancer.ts';
import { createEngine } from '../../pipeline/library/create-engine.ts';
import { adapterNames, findAdapter } from '../../pipeline/engines/gpu/adapter.ts';
import { gpuBackend } from '../../pipeline/engines/gpu/backend.ts';
import { pooledCopy } from '../../pipeline/ffmpeg/pooled-copy.ts';
import { checkAdaptivePreset, checkDenoisers, checkFixedStages, checkRemedy, REMEDY_CASES } from './conformance.ts';
import { checkFourierFilter } from './fourier.ts';
import { copyOf, enhanceAll, formatOf, randomFrame } from './frames.ts';
import { checkMask, checkWarp } from './geometry.ts';
import { checkStabilize } from './shaky-scenes.ts';
import { checkRemedies } from './remedies.ts';
import { runReference, worstError } from './reference.ts';

const SWIFTSHADER = '/usr/lib/chromium/vk_swiftshader_icd.json';
if (existsSync(SWIFTSHADER)) process.env.VK_ICD_FILENAMES = SWIFTSHADER;
vi.setConfig({ testTimeout: 180_000 });

async function open(mostThreads) {
  const { adapter, name, problem } = await findAdapter();
  if (!adapter) throw new Error(problem);
  const device = await adapter.requestDevice({ requiredFeatures: ['timestamp-query'] });
  return { device, engine: engineOn(gpuBackend(device, name, pooledCopy, mostThreads)) };
}

const { device, engine } = await open();
afterAll(() => engine.close());

const GAIN = [{ stage: 'gain', factor: 1.5 }];

test.each([
  ['classic across tiles', PRESETS.classic.chain, formatOf('yuv420', 136, 58)],
  ['classic on one pixel', PRESETS.classic.chain, formatOf('gray', 1, 1, 16)],
  ['a blur too wide for one pass', [{ stage: 'blur', radius: 32, sigma: 12 }], formatOf('gray', 90, 70)],
  ['an odd size', [{ stage: 'blur', radius: 1 }], formatOf('yuva420', 67, 31)],
])('%s is within a level of float64', async (_, chain, format) => {
  const frame = randomFrame(format, 1, [0.1, 0.7]);
  expect(worstError((await enhanceAll(engine, chain, [frame]))[0], runReference(frame, chain))).toBeLessThanOrEqual(1);
});

test('adapters are listed, and found by name', async () => {
  const [name] = await adapterNames();
  expect(await findAdapter(name.toUpperCase())).toMatchObject({ name, adapter: expect.anything() });
});

test('extremes start afresh in each frame', async () => {
  const chain = [{ stage: 'normalize' }];
  const frames = [0, 0.1, 0.2, 0.3].map((low) => randomFrame(formatOf('gray', 40, 20), 1, [low, 1 - low]));
  const results = await enhanceAll(engine, chain, frames);
  expect(
    Math.max(...frames.map((frame, at) => worstError(results[at], runReference(frame, chain)))),
  ).toBeLessThanOrEqual(1);
});

test('every format converts within a level', () => checkFixedStages(engine, { chain: [], runs: 12 }));
test('a warp is within a level', () => checkWarp(engine, 'fisheye', { runs: 1, seed: 3 }));
test('stabilize is within a level', () => checkStabilize(engine, 'a lock'));
test('a mask is within a level', () => checkMask(engine, { runs: 2 }));
test('random chains are within a level', () => checkFixedStages(engine, { runs: 6, widest: 3, longest: 70 }));
test.each(['auto', 'night'])('%s is within a level', (preset) =>
  checkAdaptivePreset(engine, preset, formatOf('gray', 70, 40)),
);
test.each(Object.keys(REMEDY_CASES))('%s is within a level', (name) => checkRemedy(engine, name));

test('the denoisers are within a level', () => checkDenoisers(engine, formatOf('yuv420', 67, 45, 10)));

test('remedies that come and go are within a level', () => checkRemedies(engine, formatOf('yuv420', 27, 15)));

test('the FFT filter is the direct sum', () => checkFourierFilter(engine, 101, 53, 5));

test('the passes that a large frame gives to blocks are within a level', async () => {
  await using blocks = (await open(0)).engine;
  await checkDenoisers(blocks, formatOf('yuv420', 67, 45, 10));
});

test('after the ring is full, a frame or a slider creates nothing but a command buffer', async () => {
  await using enhancer = engine.createEnhancer({ chain: GAIN });
  const frame = randomFrame(formatOf('yuv420', 64, 32), 1);
  const burst = () => Promise.all([1, 2, 3, 4, 5, 6].map(async () => copyOf(await enhancer.enhance(frame))));
  await burst();
  const names = Object.getOwnPropertyNames(Object.getPrototypeOf(device)).filter((name) => name.startsWith('create'));
  const spies = [
    ...names.map((name) => [name, vi.spyOn(device, name)]),
    ['writeBuffer', vi.spyOn(Object.getPrototypeOf(device.queue), 'writeBuffer')],
  ];
  await burst();
  enhancer.configure({ chain: [{ stage: 'gain', factor: 0.5 }] });
  const [dimmed] = await burst();
  const calls = spies.map(([name, spy]) => [name, spy.mock.calls.length]).filter(([, count]) => count > 0);
  vi.restoreAllMocks();
  expect(names).toContain('createBuffer');
  expect(calls).toEqual([['createCommandEncoder', 12]]);
  expect(worstError(dimmed, runReference(frame, [{ stage: 'gain', factor: 0.5 }]))).toBeLessThanOrEqual(1);
});

test('frames large enough for the threaded copy survive garbage collection, and give timings and scopes', async () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc');
  await using enhancer = engine.createEnhancer({ chain: GAIN, profile: true, scopes: true });
  const frame = randomFrame(formatOf('gray', 700, 400), 2, [0, 0.5]);
  const expected = runReference(frame, GAIN);
  for (let round = 0; round < 4; round++) {
    const running = enhancer.enhance(frame);
    collect();
    using enhanced = await running;
    expect(worstError(enhanced, expected)).toBeLessThanOrEqual(1);
    expect(enhanced.timings.map(({ step }) => step)).toEqual(
      expect.arrayContaining(['upload', 'unpack+gain+pack', 'download']),
    );
    expect(enhanced.histograms.after.reduce((a, b) => a + b)).toBeCloseTo(1);
  }
});

test('a frame past the buffer limit is refused by name', async () => {
  const format = formatOf('rgba', 8192, 8192);
  const frame = { format, planes: [{ data: new Uint8Array(4 * 8192 ** 2), stride: 4 * 8192 }], time: 0 };
  await expect(enhanceAll(engine, [], [frame])).rejects.toThrow(/the GPU allows 128 MiB: use the CPU engine/);
});

test('a lost device fails the frame', async () => {
  const doomed = await open();
  const enhancer = doomed.engine.createEnhancer({ chain: GAIN });
  const frame = randomFrame(formatOf('gray', 8, 8), 1);
  (await enhancer.enhance(frame)).release();
  doomed.device.destroy();
  await expect(enhancer.enhance(frame)).rejects.toThrow(/GPU device was lost/);
  await doomed.engine.close();
});

test.runIf(existsSync(SWIFTSHADER))('an adapter is chosen by part of its name', async () => {
  await using named = await createEngine({ adapter: 'swiftshader' });
  expect(named.description).toMatch(/^GPU \(SwiftShader/);
  await expect(createEngine({ adapter: 'Voodoo' })).rejects.toThrow(
    /no adapter has "Voodoo" in its name \(found: SwiftShader/,
  );
});

test.runIf(existsSync(SWIFTSHADER))('only engine gpu takes a software adapter', async () => {
  await using asked = await createEngine({ engine: 'gpu' });
  await using chosen = await createEngine({ engine: 'auto' });
  expect([asked.kind, chosen.kind, (await findAdapter()).problem]).toEqual([
    'gpu',
    'cpu',
    expect.stringMatching(/software/),
  ]);
});
