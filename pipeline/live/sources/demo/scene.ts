import { type Frame, type FrameFormat, planeShapes } from '../../../frame/format.ts';
import { DECK, HEIGHT, paintFerry, paintShore, paintTrain, WATERLINE, WIDTH } from './artwork.ts';
import { type Canvas, hash } from './canvas.ts';

export const DEMO_FORMAT: FrameFormat = {
  width: WIDTH,
  height: HEIGHT,
  layout: 'yuv420',
  depth: 8,
  matrix: 'bt709',
  range: 'limited',
};
export const DEMO_FPS = 30;

/** The share of the light that the imaginary camera gets. */
const EXPOSURE = 0.26;
/** Each plane's BT.709 weights for red, green and blue, its range and its black. */
const PLANES = [
  { weights: [0.2126, 0.7152, 0.0722], range: 219, black: 16, grain: 2 },
  { weights: [-0.1146, -0.3854, 0.5], range: 224, black: 128, grain: 1 },
  { weights: [0.5, -0.4542, -0.0458], range: 224, black: 128, grain: 1 },
];
const REFLECTANCE = 0.62;
/** The water mirrors this many rows of the shore in each of its own. */
const FORESHORTENING = 1.7;

/** One plane of a canvas, as levels above black. */
interface Layer {
  readonly width: number;
  readonly height: number;
  readonly levels: Float32Array;
  readonly alpha: Float32Array;
}

/**
 * The built-in demo: a harbour at night, underexposed and noisy. Returns the function that draws it at a time in
 * seconds. The same time gives the same picture. Every call reuses one buffer, which holds the planes end to end.
 */
export function createDemoScene(): (time: number) => Frame {
  const [shore, train, ferry] = [paintShore(), paintTrain(), paintFerry()];
  const buffer = new ArrayBuffer((WIDTH * HEIGHT * 3) / 2);
  let offset = 0;
  const planes = planeShapes(DEMO_FORMAT).map(({ width, height }, index) => {
    const data = new Uint8Array(buffer, offset, width * height);
    offset += data.length;
    return { data, stride: width, draw: planeDrawer(data, index, shore, train, ferry) };
  });
  return (time) => {
    for (const { draw } of planes) draw(time);
    return { format: DEMO_FORMAT, planes: planes.map(({ data, stride }) => ({ data, stride })), time };
  };
}

function planeDrawer(data: Uint8Array, index: number, ...canvases: Canvas[]): (time: number) => void {
  const [shore, train, ferry] = canvases.map((canvas) => toLayer(canvas, index));
  const step = index === 0 ? 1 : 2;
  const { width } = shore;
  // The grain is added without a sign, so that four samples take one addition. Black makes room for its mean.
  const { grain } = PLANES[index];
  const black = PLANES[index].black - grain;
  const still = new Uint8ClampedArray(shore.levels.length).map((_, at) => black + shore.levels[at]);
  const mirror = new Uint8ClampedArray(still.length).map((_, at) => black + REFLECTANCE * shore.levels[at]);
  const speckle = new Uint8Array(1 << 16).map((_, at) => Math.round(grain * (hash(at, index) + hash(at, index + 3))));
  const noise = new Uint32Array(speckle.buffer);
  const words = new Uint32Array(data.buffer, data.byteOffset, data.length / 4);

  const place = (layer: Layer, left: number, top: number): void => {
    const [x0, y0] = [Math.round(left / step), Math.round(top / step)];
    for (let y = 0; y < layer.height; y++) {
      for (let x = Math.max(0, -x0); x < Math.min(layer.width, width - x0); x++) {
        const [from, to] = [y * layer.width + x, (y0 + y) * width + x0 + x];
        if (layer.alpha[from] > 0)
          data[to] = black + (data[to] - black) * (1 - layer.alpha[from]) + layer.levels[from] + 0.5;
      }
    }
  };

  return (time) => {
    data.set(still);
    place(train, ((time * 110 + 500) % (WIDTH + 700)) - 340, DECK - 20);
    for (let y = shore.height; y < HEIGHT / step; y++) {
      const depth = y * step - WATERLINE;
      // Waves grow toward the viewer.
      const phase = 34 * Math.log(1 + depth / 22);
      const wave = Math.sin(phase + time * 1.9) + 0.6 * Math.sin(phase * 2.3 - time * 2.7);
      const row = Math.round(
        (WATERLINE - 1 - depth * FORESHORTENING + Math.cos(phase * 1.4 + time * 1.3) * depth * 0.09) / step,
      );
      const from = Math.max(1, Math.min(shore.height - 2, row)) * width;
      const shift = Math.round((wave * (1 + depth * 0.04)) / step);
      data.set(mirror.subarray(from, from + width), y * width);
      data.copyWithin(
        y * width + Math.max(0, shift),
        y * width + Math.max(0, -shift),
        (y + 1) * width - Math.max(0, shift),
      );
    }
    place(ferry, WIDTH - ((time * 30 + 760) % (WIDTH + 260)), 520);
    const frame = Math.round(time * DEMO_FPS);
    for (let y = 0, row = width / 4; y < HEIGHT / step; y++) {
      const from = Math.floor(hash(frame, y) * (noise.length - row));
      for (let x = 0; x < row; x++) words[y * row + x] += noise[from + x];
    }
  };
}

function toLayer(canvas: Canvas, index: number): Layer {
  const { weights, range } = PLANES[index];
  const shift = index === 0 ? 0 : 1;
  const [width, height] = [canvas.width >> shift, canvas.height >> shift];
  const layer = { width, height, levels: new Float32Array(width * height), alpha: new Float32Array(width * height) };
  const { rgba } = canvas;
  const share = 0.25 ** shift;
  for (let y = 0; y < canvas.height; y++) {
    for (let x = 0; x < canvas.width; x++) {
      const from = 4 * (y * canvas.width + x);
      const to = (y >> shift) * width + (x >> shift);
      layer.levels[to] +=
        share *
        EXPOSURE *
        range *
        (weights[0] * rgba[from] + weights[1] * rgba[from + 1] + weights[2] * rgba[from + 2]);
      layer.alpha[to] += share * rgba[from + 3];
    }
  }
  return layer;
}
