import { resolveChain } from '../../dist/pipeline/chain/presets.js';
import { enhanceAll, gaussianNoise } from '../../test/engines/frames.ts';
import { filterFrames, readFrames, toBytes } from '../frames.ts';
import { decibels, mean, meanSquaredError } from './metrics.ts';

const FRAMES = 30;
/** Both filters get this many frames to fill their memory. */
const WARM_UP = 10;

function withNoise(frames, sigma) {
  const normal = gaussianNoise(1);
  const noisy = ({ data, stride }) => ({
    data: data.map((code) => Math.min(255, Math.max(0, Math.round(code + sigma * normal())))),
    stride,
  });
  return frames.map((frame) => ({ ...frame, planes: frame.planes.map(noisy) }));
}

/** Climbs to the best of hqdn3d's four strengths, one at a time. */
function bestHqdn3d(noisy, sigma, score) {
  const tried = new Map();
  const scoreOf = (strengths) => {
    const setting = strengths.map((strength) => Math.min(250, strength).toFixed(1)).join(':');
    if (!tried.has(setting)) tried.set(setting, score(filterFrames(noisy, `hqdn3d=${setting}`)).all);
    return tried.get(setting);
  };
  let best = [3, 4, 4, 5].map((times) => times * sigma);
  for (const factor of [1.5, 1.2]) {
    for (const [index, by] of [0, 1, 2, 3].flatMap((at) => [
      [at, factor],
      [at, 1 / factor],
    ])) {
      for (let next; scoreOf((next = best.with(index, best[index] * by))) > scoreOf(best) + 0.01;) best = next;
    }
  }
  return best.map((strength) => Math.min(250, strength).toFixed(1)).join(':');
}

/** PSNR against the clean clip over all samples, over luma, and over the luma that something has just left or entered. */
function scorer(clean) {
  const reference = clean.map(toBytes);
  const lumaAt = (frames, index) => frames[index].planes[0].data;
  const scored = [...clean.keys()].slice(WARM_UP);
  const moving = scored.map((index) => {
    const [now, before] = [lumaAt(clean, index), lumaAt(clean, index - 3)];
    return Uint32Array.from(now.keys()).filter((at) => Math.abs(now[at] - before[at]) > 12);
  });
  return (frames) => {
    const pick = (source, index, places) => Uint8Array.from(places, (at) => lumaAt(source, index)[at]);
    const errors = scored.map(
      (index, at) =>
        moving[at].length * meanSquaredError(pick(frames, index, moving[at]), pick(clean, index, moving[at])) || 0,
    );
    return {
      all: decibels(mean(scored.map((index) => meanSquaredError(toBytes(frames[index]), reference[index])))),
      luma: decibels(mean(scored.map((index) => meanSquaredError(lumaAt(frames, index), lumaAt(clean, index))))),
      moving: decibels(mean(errors) / mean(moving.map(({ length }) => length))),
    };
  };
}

/** The two denoising stages of `night` against hqdn3d at its best, on a clip with Gaussian noise added. */
export async function denoise({ engine, set }, source, start) {
  const clean = readFrames(source, 'yuv420', { count: FRAMES, start });
  const score = scorer(clean);
  const chain = resolveChain({ preset: 'night', set }).filter(({ stage }) => stage.endsWith('denoise'));
  const rows = [];
  for (const sigma of [4, 10]) {
    const noisy = withNoise(clean, sigma);
    const setting = bestHqdn3d(noisy, sigma, score);
    const results = {
      noisy,
      [`hqdn3d=${setting}`]: filterFrames(noisy, `hqdn3d=${setting}`),
      imenhance: await enhanceAll(engine, chain, noisy),
    };
    for (const [filter, frames] of Object.entries(results)) rows.push({ sigma, filter, ...score(frames) });
  }
  return rows;
}
