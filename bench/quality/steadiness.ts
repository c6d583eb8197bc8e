import { resolveChain } from '../../dist/pipeline/chain/presets.js';
import { enhanceAll } from '../../test/engines/frames.ts';
import { readFrames } from '../frames.ts';
import { hue, lumaOf, mean, sharpness } from './metrics.ts';

const ADAPTIVE = ['auto', 'night'];

function clippedShare(before, after) {
  const isClipped = (data, at) =>
    Math.max(data[at], data[at + 1], data[at + 2]) === 255 || data[at] + data[at + 1] + data[at + 2] === 0;
  let count = 0;
  for (let at = 0; at < before.length; at += 3) if (isClipped(after, at) && !isClipped(before, at)) count++;
  return (3 * count) / before.length;
}

/** The mean change of hue among pixels that look like skin: orange, neither grey nor vivid, and not dark. */
function skinHueShift(before, after) {
  const shifts = [];
  for (let at = 0; at < before.length; at += 3) {
    const [r, g, b] = before.subarray(at, at + 3);
    if (r > 80 && r > g && g > b && r - b > 0.12 * r && r - b < 0.6 * r && hue(r, g, b) < 50) {
      shifts.push(hue(...after.subarray(at, at + 3)) - hue(r, g, b));
    }
  }
  return mean(shifts);
}

/** What the adaptive presets do to well-exposed footage, in its 30th frame. */
export async function harm({ engine, set }, source) {
  const frames = readFrames(source, 'rgb', { count: 30 });
  const rows = [];
  for (const preset of ADAPTIVE) {
    const pair = [frames.at(-1), (await enhanceAll(engine, resolveChain({ preset, set }), frames)).at(-1)];
    const [before, after] = pair.map(lumaOf);
    const samples = pair.map(({ planes }) => planes[0].data);
    const { width } = pair[0].format;
    rows.push({
      preset,
      'brightness change': mean(after) - mean(before),
      'newly clipped %': 100 * clippedShare(...samples),
      'sharpness ratio': sharpness(after, width) / sharpness(before, width),
      'skin hue shift, degrees': skinHueShift(...samples),
    });
  }
  return rows;
}

/** How the background, the pixels that never get bright, moves from frame to frame while a lamp blinks. */
export async function flicker({ engine, set }, source) {
  const frames = readFrames(source, 'rgb', { count: 150 });
  const peaks = frames.map(lumaOf).reduce((most, luma) => most.map((peak, at) => Math.max(peak, luma[at])));
  const rows = [];
  for (const preset of ADAPTIVE) {
    const results = await enhanceAll(engine, resolveChain({ preset, set }), frames);
    const levels = results.map((frame) => mean(lumaOf(frame).filter((_, at) => peaks[at] < 128)));
    const steps = levels.slice(1).map((level, index) => Math.abs(level - levels[index]));
    rows.push({
      preset,
      level: mean(levels),
      'largest step': Math.max(...steps),
      'whole swing': Math.max(...levels) - Math.min(...levels),
    });
  }
  return rows;
}

/** At each cut, how far the brightness three frames on is from that of a clip that starts at the cut. */
export async function settling({ engine, set }, source) {
  const clip = readFrames(source, 'rgb', { count: 300 });
  const lumas = clip.map(lumaOf);
  const change = lumas.map((luma, index) =>
    mean(luma.map((level, at) => Math.abs(level - lumas[Math.max(0, index - 1)][at]))),
  );
  const cuts = [...clip.keys()].filter(
    (index) => index + 3 < clip.length && change[index] > 25 && change[index] > 2 * change[index + 1],
  );
  // Darkened too, since on good footage there is no exposure to settle.
  const dark = clip.map((frame) => ({
    ...frame,
    planes: frame.planes.map(({ data, stride }) => ({ data: data.map((code) => code / 4), stride })),
  }));
  const rows = [];
  for (const [footage, frames] of Object.entries({ 'as it is': clip, 'a quarter as bright': dark })) {
    for (const preset of ADAPTIVE) {
      const chain = resolveChain({ preset, set });
      const whole = await enhanceAll(engine, chain, frames);
      const gaps = [];
      for (const cut of cuts) {
        const fresh = await enhanceAll(engine, chain, frames.slice(cut, cut + 3));
        gaps.push(Math.abs(mean(lumaOf(fresh[2])) - mean(lumaOf(whole[cut + 2]))));
      }
      rows.push({ preset, footage, cuts: cuts.length, 'largest gap in the third frame': Math.max(0, ...gaps) });
    }
  }
  return rows;
}
