import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { resolveChain } from '../../dist/pipeline/chain/presets.js';
import { enhanceAll } from '../../test/engines/frames.ts';
import { filterFrames, readFrames } from '../frames.ts';
import { colourKept, decibels, mean, meanSquaredError, ssim } from './metrics.ts';

function readPairs(folder) {
  return readdirSync(join(folder, 'low')).map((name) =>
    ['low', 'high'].map((side) => readFrames(join(folder, side, name), 'rgb')[0]),
  );
}

function darkenedPairs(source) {
  return [0.06, 0.12, 0.25].map((exposure, start) => {
    const high = readFrames(source, 'rgb', { start });
    return [
      filterFrames(
        high,
        `lutrgb=r=val*${exposure}:g=val*${exposure}:b=val*${exposure},format=gbrp,noise=alls=3,format=rgb24`,
      )[0],
      high[0],
    ];
  });
}

/** Each dark picture against its reference exposure, with no brightness matching. */
export async function lowLight({ engine, set }, folder, fallback) {
  const pairs = folder ? readPairs(folder) : darkenedPairs(fallback);
  const rows = [];
  for (const preset of ['classic', 'auto', 'night']) {
    const scores = [];
    for (const [low, high] of pairs) {
      const [result] = await enhanceAll(engine, resolveChain({ preset, set }), [low]);
      const [ours, reference] = [result, high].map(({ planes }) => planes[0].data);
      scores.push([
        decibels(meanSquaredError(ours, reference)),
        ssim(ours, reference, high.format.width),
        colourKept(ours, reference, high.format.width),
      ]);
    }
    rows.push({
      preset,
      pairs: pairs.length,
      'PSNR dB': mean(scores.map(([psnr]) => psnr)),
      SSIM: mean(scores.map(([, score]) => score)),
      colour: mean(scores.map(([, , kept]) => kept)),
    });
  }
  return rows;
}
