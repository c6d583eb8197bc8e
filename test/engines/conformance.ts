/** What every engine must do. The tests run a little of it, and `npm run conformance` much, on the best engine. */
import * as fc from 'fast-check';
import assert from 'node:assert/strict';
import { PRESETS, resolveChain } from '../../pipeline/chain/presets.ts';
import { planeShapes } from '../../pipeline/frame/format.ts';
import { enhanceAll, formatOf, gaussianNoise, paint, randomFrame } from './frames.ts';
import { backlit, blocky, foggy, gravel, thermal } from './scenes.ts';
import { interpret } from './interpreter.ts';
import { codeAt, runReference, worstError } from './reference.ts';

export const between = (min, max) =>
  fc.integer({ min: min * 100, max: max * 100 }).map((hundredths) => hundredths / 100);
export const whole = (min, max) => fc.integer({ min, max });
export const step = (stage, parameters = {}) => fc.record({ stage: fc.constant(stage), ...parameters });

export const pixelFormat = fc.record({
  layout: fc.constantFrom('yuv420', 'yuv420', 'yuv422', 'yuv444', 'yuva420', 'gray', 'rgb', 'rgba'),
  depth: fc.constantFrom(8, 8, 8, 10, 12, 16),
  matrix: fc.constantFrom('bt601', 'bt709', 'bt2020'),
  range: fc.constantFrom('limited', 'full'),
});

function recipe(chain, { widest, longest }) {
  const side = fc.oneof(whole(1, 9), whole(1, longest));
  const steps = fc.oneof(
    step('normalize'),
    step('normalize', { black: whole(0, 60), white: whole(100, 255) }),
    step('unsharp', {
      weight: between(0, 3),
      amount: between(0, 2),
      radius: whole(0, widest),
      sigma: between(0.5, 12),
    }),
    step('gain', { factor: between(0, 4) }),
    step('blur', { radius: whole(0, widest), sigma: between(0.5, 12) }),
    step('saturation', { factor: between(0, 3) }),
    step('gamma', { value: between(0.25, 1) }),
    step('levels', { black: whole(0, 60), white: whole(140, 255), gamma: between(0.5, 1) }),
    step('flip', { direction: fc.constantFrom('horizontal', 'vertical') }),
    step('rotate', { angle: fc.constantFrom(90, 180, 270) }),
    step('crop', { x: whole(0, 5), y: whole(0, 5), width: whole(0, longest), height: whole(0, longest) }),
    step('scale', { width: side, height: side }),
  );
  return fc.record({
    chain: chain ? fc.constant(chain) : fc.array(steps, { maxLength: 3 }),
    input: fc
      .record({ width: side, height: side, format: pixelFormat })
      .map(({ format, ...size }) => ({ ...format, ...size })),
    output: pixelFormat,
    seed: fc.nat(),
    span: fc.constantFrom([0, 1], [0.1, 0.3], [0.4, 0.9]),
  });
}

/** One code, up to 12 bits. A 32-bit float cannot promise more than that through several stretches. */
function tolerance({ depth }) {
  return Math.max(1, 2 ** (depth - 12));
}

export function check(frame, expected, what) {
  const shapes = planeShapes(frame.format).map(({ width, height, channels }) => [height, width * channels]);
  assert.deepEqual(
    shapes,
    expected.map((rows) => [rows.length, rows[0].length]),
  );
  const error = worstError(frame, expected);
  assert(error <= tolerance(frame.format), `${what} is ${error} codes from the reference`);
  return error / tolerance(frame.format);
}

/** Against the independent reference, for one chain or for random ones. Returns the worst share of the tolerance. */
export async function checkFixedStages(engine, { chain = undefined, runs, seed = 1, widest = 48, longest = 150 }) {
  let worst = 0;
  const property = fc.asyncProperty(
    recipe(chain, { widest, longest }),
    async ({ chain, input, output, seed, span }) => {
      const frame = randomFrame(input, seed, span);
      const enhanced = await enhanceAll(engine, chain, [frame], output).catch((error) => {
        fc.pre(!/crop starts/.test(error.message));
        throw error;
      });
      worst = Math.max(worst, check(enhanced[0], runReference(frame, chain, output), 'the chain'));
    },
  );
  await fc.assert(property, { numRuns: runs, seed, endOnFailure: true });
  return worst;
}

/** A dim, noisy clip with a moving lamp and a cut, against the float64 interpreter. */
export async function checkAdaptivePreset(engine, preset, input, output = input) {
  const noise = gaussianNoise(input.width);
  const frames = [0, 1, 2, 3].map((index) => {
    const colourAt = (x, y) => {
      const level =
        Math.hypot(x - 9 - 3 * index, y - 9) < 4
          ? 250
          : (index < 3 ? 22 : 60) + 14 * Math.sin(x / 7) + (y % 16 < 8 ? 9 : 0);
      return [level * 1.02 + 2 * noise(), level * 0.9 + 2 * noise(), level * 0.7 + 2 * noise()];
    };
    return paint(input, colourAt, index / 25);
  });
  return checkClip(engine, PRESETS[preset].chain, frames, output, preset);
}

export async function checkClip(engine, chain, frames, output, name) {
  const input = frames[0].format;
  const expected = frames.map(interpret(chain, input, output));
  const results = await enhanceAll(engine, chain, frames, output);
  return Math.max(...results.map((frame, index) => check(frame, expected[index], `frame ${index} of ${name}`)));
}

/** For each remedy of tone, a scene that brings it in. */
export const REMEDY_CASES = {
  dehaze: { colourAt: foggy(), set: ['dehaze.adaptive=true'], input: formatOf('yuv420', 150, 90) },
  backlight: { colourAt: backlit(), set: ['backlight.limit=5'], input: formatOf('yuv420', 150, 90) },
  stretch: { colourAt: thermal(), set: ['stretch.smoothing=1'], input: formatOf('gray', 150, 90, 16) },
  meter: {
    colourAt: backlit(),
    set: ['meter.x=65', 'meter.y=55', 'meter.width=30', 'gain.adaptive=true'],
    input: formatOf('rgb', 150, 90),
  },
};

/** Two frames of that scene, the second panned, against the float64 interpreter. */
export function checkRemedy(engine, name) {
  const { colourAt, set, input } = REMEDY_CASES[name];
  const frames = [0, 1].map((index) => paint(input, (x, y) => colourAt(x + index, y), index / 25));
  return checkClip(engine, resolveChain({ preset: 'none', set }), frames, input, name);
}

/** Blocks, noise, a pan and a thing that moves against it, through the three stages that repair them. */
export function checkDenoisers(engine, input) {
  const noise = gaussianNoise(input.width);
  const frames = [0, 1, 2].map((index) => {
    const scene = (x, y) => gravel(x + (Math.hypot(x - 20, y - 16) < 12 ? -3.2 : 1.4) * index, y + 0.7 * index);
    const blocks = blocky((x, y) => scene(x, y) / 3);
    return paint(
      input,
      (x, y) => [1.1, 0.9, 0.6].map((share) => share * (scene(x, y) / 4 + blocks(x, y)) + 3 * noise()),
      index / 25,
    );
  });
  const chain = [{ stage: 'deblock' }, { stage: 'temporal-denoise' }, { stage: 'denoise' }, { stage: 'gain' }];
  return checkClip(engine, chain, frames, input, 'the denoisers');
}

/** A pattern that repeats every 16 pixels must come out the same all over a large frame as in a small one. */
export async function checkLargeFrame(engine, width, height) {
  const small = randomFrame(formatOf('gray', 16, 16), 1, [0.1, 0.6]).planes[0].data;
  const repeated = (columns, rows) => {
    const row = (y) => Buffer.alloc(columns, small.subarray((y % 16) * 16, (y % 16) * 16 + 16));
    const data = Buffer.concat(Array.from({ length: rows }, (_, y) => row(y)));
    return { format: formatOf('gray', columns, rows), planes: [{ data, stride: columns }], time: 0 };
  };
  const [expected] = runReference(repeated(48 + (width % 16), 48 + (height % 16)), PRESETS.classic.chain);
  const [frame] = await enhanceAll(engine, PRESETS.classic.chain, [repeated(width, height)]);
  const fold = (at, length) => (at < 16 ? at : length - at <= 16 ? at - length + 48 + (length % 16) : 16 + (at % 16));
  for (let y = 0; y < height; y++) {
    const row = expected[fold(y, height)];
    for (let x = 0; x < width; x++) {
      if (Math.abs(codeAt(frame, 0, x, y) - row[fold(x, width)]) > 1)
        assert.fail(`${width}x${height} differs at ${x},${y}`);
    }
  }
}
