/** A camera sees noon, fog, dusk and infrared in one day. Remedies must come and go without a visible step. */
import { afterAll, describe, expect, test } from 'vitest';
import { PRESETS } from '../../pipeline/chain/presets.ts';
import { createEngine } from '../../pipeline/library/create-engine.ts';
import { enhanceAll, formatOf } from '../engines/frames.ts';
import { backlit, foggy, street } from '../engines/scenes.ts';
import { clip, mean, noise } from './clips.ts';

const engine = await createEngine({ engine: 'cpu' });
afterAll(() => engine.close());

const SMALL = formatOf('rgb', 80, 48);
const FRAMES = 150;
const level = ({ planes }) => mean(planes[0].data);
const steps = (frames) => frames.map(level).map((now, index, all) => now - all[Math.max(0, index - 1)]);
const largest = (numbers) => Math.max(...numbers.map(Math.abs));

/** `sceneAt` takes the share of the clip that has passed. */
function changing(sceneAt) {
  const colourAt = (x, y, index) => sceneAt(index / (FRAMES - 1))(2 * x, 2 * y).map((code) => code + 1.2 * noise());
  return clip(FRAMES, colourAt, 5, SMALL);
}
const dimmed = (light) => (x, y) => street(x, y).map((code) => code * light);

const dusk = changing((passed) => dimmed(2 ** (-4.5 * passed)));
const liftingFog = changing((passed) => foggy(Math.max(0, 1.2 - 1.5 * passed)));
const sunset = changing((passed) => backlit(1 - 0.85 * passed));

describe.each(['auto', 'night'])('%s', (preset) => {
  const run = (frames) => enhanceAll(engine, PRESETS[preset].chain, frames);

  test('goes through dusk without a step, and shows the night', async () => {
    const results = await run(dusk);
    expect(largest(steps(results))).toBeLessThan(2 * largest(steps(dusk)));
    if (preset === 'auto') expect(Math.max(...results.slice(30).map(level))).toBeLessThan(1.1 * level(results[0]));
    expect(level(results[110])).toBeGreaterThan(5 * level(dusk[110]));
  });

  test('lets go of a fog that lifts without a step, and ends as if there had been none', async () => {
    const results = await run(liftingFog);
    expect(level(results[0])).toBeLessThan(level(liftingFog[0]) - 40);
    expect(largest(steps(results))).toBeLessThan(3);
    expect(Math.abs(level(results.at(-1)) - level((await run(liftingFog.slice(-3))).at(-1)))).toBeLessThan(0.5);
  });

  test('opens a figure that falls into shade without a step', async () => {
    const results = await run(sunset);
    expect(largest(steps(results))).toBeLessThan(1.5);
    expect(level(results.at(-1))).toBeGreaterThan(level(sunset.at(-1)) + 12);
  });

  test('follows a switch to infrared at once, with no colour left over', async () => {
    const infrared = (x, y) => 45 + 0.4 * street(x, y)[1] + noise();
    const colourAt = (x, y, index) =>
      index < 10 ? dimmed(0.1)(2 * x, 2 * y).map((code) => code + noise()) : infrared(2 * x, 2 * y);
    const frames = clip(16, colourAt, 25, SMALL);
    const [whole, fresh] = [(await run(frames)).slice(10), await run(frames.slice(10))];
    expect(largest(whole.map((frame, index) => level(frame) - level(fresh[index])))).toBeLessThan(0.5);
    const { data } = whole[0].planes[0];
    expect(largest(Array.from({ length: data.length / 3 }, (_, at) => data[3 * at] - data[3 * at + 2]))).toBeLessThan(
      2,
    );
  });
});
