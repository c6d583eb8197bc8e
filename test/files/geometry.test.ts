import * as fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { createEngine } from '../../pipeline/library/create-engine.ts';
import { BeforeAfter } from '../../pipeline/ffmpeg/before-after.ts';
import { rational } from '../../pipeline/ffmpeg/ffmpeg.ts';
import { greyFrame } from '../../pipeline/ffmpeg/hardware.ts';
import { WEB_VIDEO } from '../../pipeline/ffmpeg/pixel-formats.ts';
import { createFrame } from '../../pipeline/frame/format.ts';

const engine = await createEngine({ engine: 'cpu', threads: 1 });
afterAll(() => engine.close());

const bypass = fc.boolean();
const step = fc.oneof(
  fc.record({ stage: fc.constant('rotate'), angle: fc.constantFrom(0, 90, 180, 270), bypass }),
  fc.record({ stage: fc.constant('flip'), bypass }),
  fc.record({ stage: fc.constant('crop'), x: fc.nat(2), y: fc.nat(2), bypass }),
);

test('the halves of a before and after view line up, with even sides and the pixel aspect of the result', async () => {
  const frame = createFrame({ ...WEB_VIDEO, layout: 'gray', range: 'full', width: 21, height: 13 });
  frame.planes[0].data.forEach((_, at, data) => (data[at] = (at * 7) % 100));
  using av = Object.assign(greyFrame(2, 2), { sampleAspectRatio: rational({ num: 4, den: 3 }) });
  await using enhancer = engine.createEnhancer({ chain: [] });
  await using halves = new BeforeAfter(engine);
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 3 }), async (steps) => {
      enhancer.configure({ chain: [{ stage: 'gain', adaptive: false, factor: 2 }, ...steps] });
      using enhanced = await enhancer.enhance(frame);
      using stack = await halves.stack({ ...frame, av, [Symbol.dispose]() {} }, enhanced);
      const { width, height } = enhanced.format;
      expect([stack.width, stack.height]).toEqual([width + (width % 2), 2 * (height + (height % 2))]);
      const quarters = steps.reduce((sum, each) => sum + (each.bypass ? 0 : (each.angle ?? 0) / 90), 0);
      expect(stack.sampleAspectRatio.num).toBe(quarters % 2 === 0 ? 4 : 3);
      const [pixels, half] = [[...stack.toBuffer()], (stack.width * stack.height) / 2];
      expect(pixels.slice(half, 2 * half)).toEqual(pixels.slice(0, half).map((level) => 2 * level));
    }),
    { seed: 1, numRuns: 15 },
  );
});

test('the before half is masked, wherever the mask stands', async () => {
  const frame = createFrame({ ...WEB_VIDEO, layout: 'gray', range: 'full', width: 8, height: 2 });
  frame.planes[0].data.fill(100);
  using av = greyFrame(2, 2);
  const chain = [
    { stage: 'gain', factor: 2 },
    { stage: 'crop', x: 2 },
    { stage: 'mask', polygons: '0,0 50,0 50,100 0,100' },
  ];
  await using enhancer = engine.createEnhancer({ chain });
  await using halves = new BeforeAfter(engine);
  using enhanced = await enhancer.enhance(frame);
  using stack = await halves.stack({ ...frame, av, [Symbol.dispose]() {} }, enhanced);
  const rows = [100, 100, 200, 200].flatMap((level) => [0, 0, level, level, level, level]);
  expect([...stack.toBuffer()].slice(0, rows.length)).toEqual(rows);
});
