import { afterAll, expect, test } from 'vitest';
import { parseChain } from '../../pipeline/chain/chain.ts';
import { PRESETS } from '../../pipeline/chain/presets.ts';
import { createEngine } from '../../pipeline/library/create-engine.ts';
import { copyOf, enhanceAll, formatOf, gaussianNoise, paint } from '../engines/frames.ts';
import { checkMask } from '../engines/geometry.ts';
import { codeAt } from '../engines/reference.ts';

const engine = await createEngine({ engine: 'cpu', threads: 1 });
afterAll(() => engine.close());

/** An L, whose edges cut through chroma samples. */
const MASK = { stage: 'mask', polygons: '21,21 71,21 71,41 41,41 41,81 21,81' };
const FORMAT = formatOf('yuv420', 100, 100);
const isHidden = (x, y) => x >= 21 && y >= 21 && ((x < 71 && y < 41) || (x < 41 && y < 81));

function clip(secretAt) {
  const noise = gaussianNoise(1);
  return [0, 1, 2].map((index) => {
    const sceneAt = (x, y) => 30 + 15 * Math.sin((x + index) / 5) + y / 8 + 3 * noise();
    return paint(FORMAT, (x, y) => [sceneAt(x, y), secretAt(x, y)][Number(isHidden(x, y))], index / 25);
  });
}
const planesOf = async (chain, frames) => (await enhanceAll(engine, chain, frames)).map(({ planes }) => planes);

test('any polygons are within a level of float64', () => checkMask(engine, { runs: 16 }), 60_000);

test.each([
  ['night', PRESETS.night.chain],
  ['filters', [{ stage: 'deblur', radius: 3 }, { stage: 'blur', radius: 9, sigma: 5 }, { stage: 'normalize' }]],
  [
    'geometry',
    [
      { stage: 'crop', x: 15, y: 7 },
      { stage: 'rotate', angle: 20 },
      { stage: 'scale', width: 40 },
    ],
  ],
])(
  'what is hidden has no effect on the result of %s, though the mask stands last',
  { timeout: 60_000 },
  async (_, chain) => {
    const [dark, bright] = [clip(() => 20), clip((x, y) => [255, (x * y) % 256, 0])];
    expect(await planesOf([...chain, MASK], bright)).toEqual(await planesOf([...chain, MASK], dark));
  },
);

test('pixelation does not show what a black mask hides', async () => {
  const chain = [{ stage: 'mask', polygons: '0,0 100,0 100,100 0,100', pixelate: true, cell: 12 }, MASK];
  expect(
    await planesOf(
      chain,
      clip(() => 255),
    ),
  ).toEqual(
    await planesOf(
      chain,
      clip(() => 0),
    ),
  );
});

test("a mask that is moved leaves nothing in the denoiser's history", async () => {
  const chainOf = (mask) => [mask, { stage: 'temporal-denoise' }];
  const after = async (secret) => {
    const [first, second, third] = clip(() => secret);
    await using enhancer = engine.createEnhancer({ chain: chainOf({ ...MASK, polygons: '0,0 5,0 5,5' }) });
    for (const frame of [first, second]) (await enhancer.enhance(frame)).release();
    enhancer.configure({ chain: chainOf(MASK) });
    return copyOf(await enhancer.enhance(third)).planes;
  };
  expect(await after(6)).toEqual(await after(2));
});

test.each([
  ['gain', { stage: 'gain', adaptive: true }],
  ['normalize', { stage: 'normalize' }],
])('%s meters neither a black mask nor a pixelated one', async (_, step) => {
  const scene = (width) => paint(formatOf('gray', width, 40), (x, y) => (x < 40 ? 20 + y : 250));
  const [alone] = await enhanceAll(engine, [step], [scene(40)]);
  for (const pixelate of [false, true]) {
    const mask = { stage: 'mask', polygons: '40,0 100,0 100,100 40,100', pixelate };
    const [masked] = await enhanceAll(engine, [step, mask], [scene(100)]);
    expect(Math.abs(codeAt(masked, 0, 10, 10) - codeAt(alone, 0, 10, 10))).toBeLessThanOrEqual(1);
  }
});

test.each([
  ['1,1 2,2', /three points or more/],
  ['0,0 640,0 640,360', /percent of the picture, from 0 to 100, and 640 is not/],
  ['0,0 5,0 5', /"5" is no point/],
  [12, /must be points/],
])('the polygons %s are refused', (polygons, error) => {
  expect(() => parseChain([{ stage: 'mask', polygons }])).toThrow(error);
});
