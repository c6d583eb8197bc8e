import { copyPlane } from '../../pipeline/frame/copy-plane.ts';
import { createFrame, planeShapes } from '../../pipeline/frame/format.ts';
import { draw, encode } from './reference.ts';

export function formatOf(layout, width, height, depth = 8) {
  return { layout, width, height, depth, matrix: 'bt709', range: layout.startsWith('yuv') ? 'limited' : 'full' };
}

/** Numbers between 0 and 1 that are the same in every run. */
function seeded(seed) {
  let state = (Math.abs(seed) % 2147483646) + 1;
  const next = () => (state = (state * 48271) % 2147483647) / 2147483647;
  return (next(), next(), next);
}

export function gaussianNoise(seed) {
  const random = seeded(seed);
  return () => Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
}

function filled(format, time, codeAt) {
  const frame = createFrame(format, time);
  frame.planes.forEach(({ data }, plane) => {
    const samples = format.depth > 8 ? new Uint16Array(data.buffer) : data;
    const row = samples.length / planeShapes(format)[plane].height;
    samples.forEach((_, at) => (samples[at] = Math.round(codeAt(plane, at % row, Math.floor(at / row)))));
  });
  return frame;
}

/** Random codes between two shares of the whole range. YUV chroma spreads as widely around its middle. */
export function randomFrame(format, seed, [low, high] = [0, 1]) {
  const random = seeded(seed);
  const share = (plane) => (plane === 1 || plane === 2 ? (1 - high + low) / 2 : low) + random() * (high - low);
  return filled(format, 0, (plane) => share(plane) * (2 ** format.depth - 1));
}

/** `colourAt` gives 8-bit levels: a grey, or red, green and blue. */
export function paint(format, colourAt, time = 0) {
  const pixelAt = (x, y) => {
    const colour = colourAt(x, y);
    return [...(Array.isArray(colour) ? colour : [colour, colour, colour]).map((level) => level / 255), 1];
  };
  const codes = encode(draw(format.width, format.height, pixelAt), format);
  return filled(format, time, (plane, x, y) => codes[plane][y][x]);
}

/** A frame whose planes outlive the engine's, and have no padding. */
export function copyOf(enhanced) {
  const { planes } = createFrame(enhanced.format);
  planeShapes(enhanced.format).forEach((shape, index) => copyPlane(enhanced.planes[index], planes[index], shape));
  enhanced.release();
  return { ...enhanced, planes };
}

export async function enhanceAll(engine, chain, frames, output?) {
  const enhancer = engine.createEnhancer({ chain });
  const results = [];
  for (const frame of frames) results.push(copyOf(await enhancer.enhance(frame, output)));
  await enhancer.close();
  return results;
}
