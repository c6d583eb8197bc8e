/** The Fourier phase by itself, which no stage offers, and the stage that is built on it. */
import { fourierFilter, responseOf, tilingFor } from '../../dist/pipeline/graph/fourier.js';
import { fetch, store } from '../../dist/pipeline/graph/image.js';
import { transferOf } from '../../dist/pipeline/signal/point-spread.js';
import { refine } from '../../dist/pipeline/signal/signal.js';
import { STAGES } from '../../dist/pipeline/stages/index.js';
import { formatOf } from '../../test/engines/frames.ts';
import { video } from './workloads.ts';

/** The radius is that of disc.py, and fills the tiles' margin. */
export const FFT_FILTER = {
  title: 'FFT filter, grey 1920x1080',
  work: 'fft',
  input: formatOf('gray', 1920, 1080),
  chain: [{ stage: 'blur', radius: 31 }],
};

export const DEBLUR = [
  { title: 'deblur 1280x720', input: video(1280, 720), chain: [{ stage: 'deblur', length: 15, angle: 30 }] },
];

function blurByDisc(signal, { radius }) {
  const tiling = tilingFor(signal.size, radius + 1);
  const response = responseOf(transferOf({ radius, length: 0, angle: 0 }, tiling), tiling);
  const grey = fetch(fourierFilter(store(signal.size, signal.rgb[0]), response, tiling, 'mirror')).clamp();
  return refine(signal, [grey, grey, grey]);
}

/** While `work` runs, `blur` is a disc that is applied by FFT. */
export async function withFftFilter(work) {
  const blur = STAGES.get('blur');
  STAGES.set('blur', { ...blur, apply: blurByDisc });
  return work().finally(() => STAGES.set('blur', blur));
}
