/** Generated footage whose camera motion is known, and the conformance of what registers it. */
import { check, checkClip } from './conformance.ts';
import { formatOf, gaussianNoise, paint } from './frames.ts';
import { interpret } from './interpreter.ts';

/** Endless texture in 8-bit levels, which does not repeat. No wave of it is shorter than `finest` pixels. */
export function terrain(seed, finest = 5, contrast = 11) {
  const random = gaussianNoise(seed);
  const waves = Array.from({ length: 14 }, (_, at) => {
    const [turn, angle] = [(2 * Math.PI) / (finest * 1.19 ** at), at * 2.4 + random()];
    return [turn * Math.cos(angle), turn * Math.sin(angle), 9 * random()];
  });
  return (x, y) => waves.reduce((level, [u, v, phase]) => level + contrast * Math.sin(u * x + v * y + phase), 125);
}

/** What a camera at `[x, y, degrees]` sees of a scene. */
export function seenFrom([x, y, degrees = 0], scene, { width, height, pixelAspect = 1 }) {
  const [cos, sin] = [Math.cos, Math.sin].map((of) => of((degrees * Math.PI) / 180));
  return (column, row) => {
    const [u, v] = [(column + 0.5 - width / 2) * pixelAspect, row + 0.5 - height / 2];
    return scene(cos * u - sin * v + x, sin * u + cos * v + y);
  };
}

/** The first pose is at rest. */
export function shaking(count, pixels, degrees, seed = 1) {
  const random = gaussianNoise(seed);
  const within = (most) => most * Math.tanh(random());
  return Array.from({ length: count }, (_, at) => (at ? [within(pixels), within(pixels), within(degrees)] : [0, 0, 0]));
}

export const STEADY_CASES = {
  'a shake': { step: {}, input: formatOf('yuv420', 72, 44) },
  'a lock': { step: { lock: true, borders: 'fill' }, input: formatOf('gray', 67, 41) },
};

/** Three shaken frames and a cut, against the float64 interpreter. */
export function checkStabilize(engine, name) {
  const { step, input } = STEADY_CASES[name];
  const frames = shaking(4, 2, 0.8).map((pose, at) =>
    paint(input, seenFrom(pose, terrain(at < 3 ? 1 : 2), input), at / 25),
  );
  return checkClip(engine, [{ stage: 'stabilize', ...step }], frames, input, name);
}

/** Three shaken frames merged at twice the size, against the float64 interpreter. */
export async function checkStack(engine) {
  const [input, stack] = [formatOf('yuv420', 72, 44), { scale: 2 }];
  const expected = interpret([], input, input, stack);
  await using enhancer = engine.createEnhancer({ chain: [], stack });
  let worst = 0;
  for (const [at, pose] of shaking(3, 2, 0.8).entries()) {
    const frame = paint(input, seenFrom(pose, terrain(1), input), at / 25);
    using merged = await enhancer.enhance(frame);
    worst = Math.max(worst, check(merged, expected(frame), `frame ${at} of the stack`));
  }
  return worst;
}
