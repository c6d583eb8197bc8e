import * as fc from 'fast-check';
import { randomFillSync } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { SoftwareScaleContext } from 'node-av/lib';
import { expect, test, vi } from 'vitest';
import { FRAMES_IN_FLIGHT } from '../../pipeline/engines/engine.ts';
import { createFrame } from '../../pipeline/frame/format.ts';
import { runFrameLoop } from '../../pipeline/loop/frame-loop.ts';
import { FramePool } from '../../pipeline/ffmpeg/frame-pool.ts';
import { preferHardware, greyFrame } from '../../pipeline/ffmpeg/hardware.ts';
import { WEB_VIDEO } from '../../pipeline/ffmpeg/pixel-formats.ts';
import { range } from './media.ts';

const FRAMES = 20;

async function simulate(policy: 'wait' | 'drop', delays: number[], failure?: { part: number; at: number }) {
  const state = { held: 0, most: 0, dropped: 0, delivered: [] as number[], error: undefined };
  const step = async (part: number, time: number) => {
    for (let tick = 0; tick < delays[part]; tick++) await setImmediate();
    if (failure?.part === part && failure.at === time) throw new Error('broken');
  };
  const hold = (time: number) => {
    state.most = Math.max(state.most, ++state.held);
    const release = () => void state.held--;
    return { ...createFrame({ ...WEB_VIDEO, width: 2, height: 2 }, time), release, [Symbol.dispose]: release };
  };
  await runFrameLoop({
    pictures: (async function* () {
      for (const time of range(0, FRAMES)) yield step(0, time).then(() => hold(time));
    })(),
    enhancer: { enhance: ({ time }) => step(1, time).then(() => hold(time)) },
    policy,
    output: () => WEB_VIDEO,
    sink: ({ time }) => step(2, time).then(() => void state.delivered.push(time)),
    onDrop: () => state.dropped++,
  }).catch((error) => (state.error = error));
  return state;
}

const delays = fc.array(fc.nat(5), { minLength: 3, maxLength: 3 });

test('a file gets every frame in order, in bounded memory', () =>
  fc.assert(
    fc.asyncProperty(delays, async (speeds) => {
      const state = await simulate('wait', speeds);
      expect(state).toMatchObject({ delivered: range(0, FRAMES), held: 0, dropped: 0 });
      expect(state.most).toBeLessThanOrEqual(2 * FRAMES_IN_FLIGHT + 3);
    }),
    { seed: 1, numRuns: 40 },
  ));

test('a slow live stream drops old frames, counts them, and ends on the newest', async () => {
  const { delivered, dropped, held } = await simulate('drop', [1, 0, 6]);
  expect(dropped).toBeGreaterThan(0);
  expect([delivered.length + dropped, delivered.at(-1), held]).toEqual([FRAMES, FRAMES - 1, 0]);
});

test('a fault in any part rejects and releases everything', () =>
  fc.assert(
    fc.asyncProperty(delays, fc.record({ part: fc.nat(2), at: fc.nat(FRAMES - 1) }), async (speeds, failure) => {
      expect(await simulate('wait', speeds, failure)).toMatchObject({ held: 0, error: { message: 'broken' } });
    }),
    { seed: 1, numRuns: 60 },
  ));

test.each(['yuv420', 'rgba', 'gray'] as const)(
  'a large %s frame is copied exactly on the thread pool',
  async (layout) => {
    // Only a plane whose rows lie as far apart as FFmpeg's is one piece, large enough to hand over.
    const frame = createFrame({ ...WEB_VIDEO, layout, depth: 16, width: 1024, height: 1001 });
    for (const { data } of frame.planes) randomFillSync(data);
    using pool = new FramePool();
    using av = greyFrame(2, 2);
    const source = { ...frame, av, [Symbol.dispose]() {} };
    // FFmpeg's asynchronous scaler is what does the copying on libuv's threads.
    using scale = vi.spyOn(SoftwareScaleContext.prototype, 'scale');
    using direct = await pool.copy([frame], source, { even: true });
    expect(scale).not.toHaveBeenCalled();
    using threaded = await pool.copy([frame], source, { even: true, offThread: true });
    const pooledBytes = scale.mock.calls.reduce((sum, [[from]]) => sum + from.length, 0);
    expect(pooledBytes).toBeGreaterThan(0.95 * frame.planes[0].data.length);
    expect(threaded.toBuffer().equals(direct.toBuffer())).toBe(true);
  },
);

test('an encoder that fails its trial is passed over', async () => {
  using frame = greyFrame(64, 64);
  const software = { name: 'libx264' };
  expect(await preferHardware('h264', frame, software, [{ name: 'png' }])).toBe(software);
});
