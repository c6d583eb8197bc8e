/** Two made-up remedies with every kind of conditional work, which stand in for `gamma` and `saturation`. */
import assert from 'node:assert/strict';
import { boxMean } from '../../pipeline/graph/convolution.ts';
import { fetch, history, store } from '../../pipeline/graph/image.ts';
import { mean, progress } from '../../pipeline/graph/statistics.ts';
import { each } from '../../pipeline/signal/colour.ts';
import { smoothed } from '../../pipeline/signal/overview.ts';
import { remedy } from '../../pipeline/signal/remedy.ts';
import { recolour, refine } from '../../pipeline/signal/signal.ts';
import { STAGES } from '../../pipeline/stages/index.ts';
import { check } from './conformance.ts';
import { copyOf, gaussianNoise, paint } from './frames.ts';
import { interpret } from './interpreter.ts';

/** For a scene with little red: a history, a filter, a stored image, and a mean that is 0/0 if its pass does not run. */
function average(signal) {
  const { grid, rgb } = signal.overview;
  const need = mean(grid, rgb[0]).ramp(0.4, 0.2);
  return remedy(signal, { fault: 'noise', need, measure: { value: need.mul(8), unit: 'levels' } }, (input) => {
    const past = history(input.size);
    const green = past.previous.mix(input.rgb[1], progress(0.1).max(input.overview.cut));
    past.keep(green);
    const ratio = smoothed(input.overview, mean(grid, rgb[1].mul(0.5)).div(mean(grid, rgb[1])), 0.1);
    const stored = fetch(store(input.size, boxMean(input.rgb[2], 1)));
    const treated = [boxMean(input.rgb[0], 2), green, stored.mul(ratio)];
    const blended = treated.map((channel, at) => input.rgb[at].mix(channel, need).clamp());
    return refine(input, blended, { ...input.noiseLeft, pixel: green });
  });
}

/** For a scene with little blue. It reads what the first remedy leaves, which is the same for all pixels if that is off. */
function lift(signal) {
  const need = mean(signal.overview.grid, signal.overview.rgb[2]).ramp(0.4, 0.2);
  return remedy(signal, { fault: 'darkness', need }, (input) => {
    const lifted = recolour(input, (rgb) => each(rgb, (channel) => channel.mul(need.add(1)).min(1)));
    const shade = boxMean(input.noiseLeft.pixel.sqrt(), 1).mul(need).mul(-0.2).add(1);
    return refine(lifted, [lifted.rgb[0].mul(shade), lifted.rgb[1], lifted.rgb[2]]);
  });
}

export const CHAIN = [{ stage: 'gamma' }, { stage: 'saturation' }, { stage: 'blur', radius: 1 }];

export function standIn() {
  const stages = [STAGES.get('gamma'), STAGES.get('saturation')];
  const own = stages.map(({ apply }) => apply);
  [stages[0].apply, stages[1].apply] = [average, lift];
  return { [Symbol.dispose]: () => stages.forEach((stage, at) => (stage.apply = own[at])) };
}

/** A frame for each scene, which names the remedies that it needs: `a` for `average`, `l` for `lift`. */
export function clipOf(format, scenes) {
  const noise = gaussianNoise(1);
  return scenes.map((scene, index) => {
    const [red, blue] = ['a', 'l'].map((letter) => (scene.includes(letter) ? 85 : 112));
    const colourAt = (x) => [red, 120 + 40 * Math.sin(x / 5 + index / 3), blue].map((level) => level + 8 * noise());
    return paint(format, colourAt, index / 25);
  });
}

export const sceneOf = ({ findings }) =>
  findings.map(({ fault, need }) => (need > 0 ? { noise: 'a', darkness: 'l' }[fault] : '')).join('');

/** With all frames sent at once, against the float64 interpreter. */
export async function checkRemedies(engine, format) {
  using _ = standIn();
  const scenes = ['a', 'a', '', '', 'al', 'al', 'l', 'a', '', 'al'];
  const frames = clipOf(format, scenes);
  const expected = frames.map(interpret(CHAIN, format, format));
  await using enhancer = engine.createEnhancer({ chain: CHAIN });
  const results = await Promise.all(frames.map(async (frame) => copyOf(await enhancer.enhance(frame))));
  assert.deepEqual(results.map(sceneOf), scenes);
  const { need, measure } = results[0].findings[0];
  assert.deepEqual(measure, { value: need * 8, unit: 'levels' });
  return Math.max(...results.map((frame, index) => check(frame, expected[index], `frame ${index}`)));
}
