/** Spoils a clean frame as weather and light do, and scores what `auto` makes of it. */
import { resolveChain } from '../../dist/pipeline/chain/presets.js';
import { enhanceAll, formatOf, gaussianNoise, paint } from '../../test/engines/frames.ts';
import { readFrames } from '../frames.ts';
import { decibels, meanSquaredError } from './metrics.ts';

/** Each takes a level of the clean frame and its place, from 0 to 1, and gives the spoiled level. */
const FAULTS = {
  none: (level) => level,
  /** Koschmieder's law. A quarter of the light gets through at the top, and two thirds at the bottom. */
  fog(level, x, y) {
    const transmission = Math.exp(-(1.4 - y + 0.1 * Math.sin(7 * x)));
    return level * transmission + 205 * (1 - transmission);
  },
  /** A head and shoulders have a fifth of their light. */
  backlight(level, x, y) {
    const inside =
      Math.hypot((x - 0.5) / 0.08, (y - 0.38) / 0.19) < 1 || Math.hypot((x - 0.5) / 0.2, (y - 1) / 0.47) < 1;
    return inside ? level / 5 : level;
  },
};

function mapped(frame, change) {
  const { width, height } = frame.format;
  const [{ data, stride }] = frame.planes;
  const levelAt = (level, at) => change(level, (Math.floor(at / 3) % width) / width, Math.floor(at / stride) / height);
  return { ...frame, planes: [{ data: data.map((level, at) => Math.round(levelAt(level, at))), stride }] };
}

/** The share of the range between the 1st and the 99th percentile of a 16-bit frame. */
function rangeOf({ planes: [{ data }] }) {
  const sorted = new Uint16Array(data.buffer).toSorted();
  return (sorted[Math.floor(0.99 * sorted.length)] - sorted[Math.floor(0.01 * sorted.length)]) / 65535;
}

export async function scenes({ engine, set }, source, start) {
  const [clean] = readFrames(source, 'rgb', { start });
  const enhance = async (frame) => (await enhanceAll(engine, resolveChain({ set }), [frame]))[0];
  const rows = [];
  for (const [fault, spoil] of Object.entries(FAULTS)) {
    // Only a bright scene can be backlight.
    const wanted = fault === 'backlight' ? mapped(clean, (level) => 255 * (level / 255) ** 0.6) : clean;
    const score = ({ planes }) => decibels(meanSquaredError(planes[0].data, wanted.planes[0].data));
    const spoiled = mapped(wanted, spoil);
    rows.push({ fault, measure: 'PSNR, dB', spoiled: score(spoiled), auto: score(await enhance(spoiled)) });
  }

  const { width, height } = clean.format;
  const noise = gaussianNoise(1);
  const codeAt = (at) => (at % 7001 === 0 ? 65535 : 25000 + 5 * clean.planes[0].data[3 * at + 1] + 6 * noise());
  const narrow = paint(formatOf('gray', width, height, 16), (x, y) => codeAt(y * width + x) / 257);
  const range = { spoiled: rangeOf(narrow), auto: rangeOf(await enhance(narrow)) };
  return [...rows, { fault: 'narrow 16-bit', measure: 'share of the range', ...range }];
}
