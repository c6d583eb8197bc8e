import { type Frame, planeShapes } from '../frame/format.ts';
import { LUMA_WEIGHTS } from '../signal/colour.ts';
import { codes } from '../signal/planes.ts';

const LEVELS = 256;
/** More samples draw a smoother scope, and cost the thread that feeds the engine more. */
const SAMPLES = 2 ** 13;
/** The steps of Roberts's R2 sequence, in 2^-32 of a side. It covers a frame evenly, and lines up with no pattern. */
const [STEP_X, STEP_Y] = [0xc13fa9a9, 0x91e10da5];

/**
 * The share of a frame's pixels at each level of luma, from black to white. It samples the frame's own planes, so it
 * is true of whatever the chain did. The overview would not be, since filters do not run on it.
 */
export function brightnessHistogram({ format, planes: [{ data, stride }] }: Frame): Float32Array {
  const [{ bytes, channels }] = planeShapes(format);
  const { black, span } = codes(format);
  const code = (at: number): number => (bytes === 1 ? data[at] : data[at] | (data[at + 1] << 8));
  const [red, green, blue] = LUMA_WEIGHTS.bt601;
  const shares = new Float32Array(LEVELS);
  for (let i = 0; i < SAMPLES; i++) {
    const x = ((Math.imul(i, STEP_X) >>> 16) * format.width) >>> 16;
    const y = ((Math.imul(i, STEP_Y) >>> 16) * format.height) >>> 16;
    const at = y * stride + x * channels * bytes;
    const luma = channels === 1 ? code(at) : red * code(at) + green * code(at + bytes) + blue * code(at + 2 * bytes);
    const level = Math.round(((luma - black) / span) * (LEVELS - 1));
    shares[Math.min(Math.max(level, 0), LEVELS - 1)] += 1 / SAMPLES;
  }
  return shares;
}
