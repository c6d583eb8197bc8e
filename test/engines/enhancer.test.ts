import { setImmediate as nextTick } from 'node:timers/promises';
import { afterAll, expect, test } from 'vitest';
import { makePlan } from '../../pipeline/compiler/plan.ts';
import { resolveChain } from '../../pipeline/chain/presets.ts';
import { createEngine } from '../../pipeline/library/create-engine.ts';
import { openCpu } from '../../pipeline/engines/cpu/backend.ts';
import { engineOn } from '../../pipeline/engines/enhancer.ts';
import { FRAMES_IN_FLIGHT } from '../../pipeline/engines/engine.ts';
import { fitsTile } from '../../pipeline/engines/gpu/tile.ts';
import { copyOf, formatOf, paint, randomFrame } from './frames.ts';
import { codeAt, runReference, worstError } from './reference.ts';

const engine = await createEngine({ engine: 'cpu' });
afterAll(() => engine.close());

const gain = (factor) => [{ stage: 'gain', factor }];
const grey = (level, width = 16) => paint(formatOf('gray', width, 8), () => level);
const levelOf = (frame) => codeAt(copyOf(frame), 0, 0, 0);

test('overlapping frames come back in order, each under the chain and size that it was sent with', async () => {
  await using enhancer = engine.createEnhancer({ chain: gain(1) });
  const levels = [];
  const results = [1, 2, 3, 4, 5, 6, 7].map(async (factor) => {
    enhancer.configure({ chain: factor === 4 ? [] : gain(factor) });
    levels.push(levelOf(await enhancer.enhance(grey(10, factor === 2 ? 4000 : 16))));
  });
  await Promise.all(results);
  expect(levels).toEqual([10, 20, 30, 10, 50, 60, 70]);
});

test('a frame waits while the most are unreleased, and those stay intact through a change of format', async () => {
  await using enhancer = engine.createEnhancer({ chain: [] });
  const held = await Promise.all(
    Array.from({ length: FRAMES_IN_FLIGHT }, (_, index) => enhancer.enhance(grey(index + 1, 8 << index))),
  );
  let arrived = false;
  const waiting = enhancer.enhance(grey(99)).finally(() => (arrived = true));
  await using other = engine.createEnhancer({ chain: [] });
  await other.enhance(grey(50));
  await nextTick();
  expect(arrived).toBe(false);
  expect(held.map(levelOf)).toEqual([1, 2, 3]);
  expect(levelOf(await waiting)).toBe(99);
});

test('closing ends a waiting frame, and twice is harmless', async () => {
  const enhancer = engine.createEnhancer({ chain: [] });
  const results = Promise.allSettled(Array.from({ length: FRAMES_IN_FLIGHT + 1 }, () => enhancer.enhance(grey(1))));
  await enhancer.close();
  await enhancer.close();
  expect((await results).at(-1).reason.message).toMatch(/closed/);
});

test('each program is closed once it is replaced and its frames are released, and the last one with the enhancer', async () => {
  const backend = openCpu(1);
  const open = new Set();
  const write = (memory) => {
    const code = backend.write(memory);
    const load = async () => {
      const program = await code.load();
      const close = program.close.bind(program);
      open.add(Object.assign(program, { close: () => (expect(open.delete(program)).toBe(true), close()) }));
      return program;
    };
    return { ...code, load };
  };
  await using watched = engineOn({ ...backend, write });
  const enhancer = watched.createEnhancer({ chain: gain(2) });
  let held = await enhancer.enhance(grey(5));
  const sizes = new Set();
  for (let round = 0; round < 6; round++) {
    enhancer.configure({ chain: round % 2 ? gain(2) : [] });
    const next = await enhancer.enhance(grey(5));
    expect(open.size).toBe(2);
    held.release();
    expect(open.size).toBe(1);
    held = next;
    sizes.add(enhancer.bytes);
  }
  expect(sizes.size).toBeLessThanOrEqual(2);
  await enhancer.close();
  expect(open.size).toBe(0);
});

test.each([1, 4, 61, 1000])(
  'rows with %i bytes of padding, at an odd address, read like tight ones',
  async (padding) => {
    const tight = randomFrame(formatOf('rgb', 20, 9), 1);
    const stride = 60 + padding;
    const data = new Uint8Array(1 + 8 * stride + 60).fill(255).subarray(1);
    for (let y = 0; y < 9; y++) data.set(tight.planes[0].data.subarray(y * 60, y * 60 + 60), y * stride);
    const chain = resolveChain({ preset: 'classic' });
    await using enhancer = engine.createEnhancer({ chain });
    expect(
      worstError(await enhancer.enhance({ ...tight, planes: [{ data, stride }] }), runReference(tight, chain)),
    ).toBeLessThanOrEqual(1);
  },
);

test.each([
  [{ ...grey(1), format: formatOf('gray', 8193, 8) }, /8193x8 picture is outside the supported sizes/],
  [{ ...grey(1), format: formatOf('gray', 16, 9) }, /plane 0 is too small for 9 rows/],
  [{ ...grey(1), format: formatOf('nv12', 16, 8) }, /unknown pixel format: layout nv12/],
])('a bad frame is refused, and the next one runs (%#)', async (frame, message) => {
  await using enhancer = engine.createEnhancer({ chain: gain(2) });
  await expect(enhancer.enhance(frame)).rejects.toThrow(message);
  expect(levelOf(await enhancer.enhance(grey(7)))).toBe(14);
});

test('a chain that cannot run is refused and changes nothing', async () => {
  await using enhancer = engine.createEnhancer({ chain: gain(2) });
  (await enhancer.enhance(grey(7))).release();
  expect(() => enhancer.configure({ chain: [{ stage: 'crop', x: 16 }] })).toThrow(
    'crop starts at 16,0, outside the 16x8 picture',
  );
  expect(levelOf(await enhancer.enhance(grey(7)))).toBe(14);
});

test('scopes hold the brightness before and after', async () => {
  await using enhancer = engine.createEnhancer({ chain: gain(2), scopes: true });
  const { histograms } = await enhancer.enhance(grey(40));
  expect([histograms.before[40], histograms.after[80]]).toEqual([1, 1]);
});

test.each([
  ['none', 1],
  ['classic', 2],
  ['auto', 1],
  // Its denoisers always run, and take three sweeps of their own.
  ['night', 4],
])('%s with no remedy at work sweeps the whole frame %i times, in tiles too', (preset, sweeps) => {
  const input = formatOf('yuv420', 1920, 1080);
  const { phases, conditions } = makePlan({ chain: resolveChain({ preset }), input, output: input }, fitsTile);
  const always = ({ sinks }) => sinks.some((sink) => conditions.requiredBy(sink) === 0n);
  expect(phases.filter((phase) => phase.grid?.width === 1920 && always(phase))).toHaveLength(sweeps);
});
