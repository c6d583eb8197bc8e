import { checkSize, type FrameFormat, type Size } from '../frame/format.ts';
import { constant, type Value } from '../graph/value.ts';
import { clamped, each, join, type Rgb, type Split, split } from './colour.ts';
import { atCells, type Noise, type Overview, survey } from './overview.ts';
import type { Pixels } from './planes.ts';
import { detectScreen } from './screen.ts';

/** What a stage takes and returns: expressions for the frame's pixels, and for what is known about them. */
export interface Signal extends Pixels {
  readonly size: Size;
  /** Whether its rows run along the source's columns. */
  readonly transposed: boolean;
  /** A pixel's width over its height. */
  readonly pixelAspect: number;
  /** Set while its pixels lie where the source's did. `rgb` is theirs, before any stage. */
  readonly source?: { readonly format: FrameFormat; readonly rgb: Rgb };
  /** Bits to which this stage's result must be right: the output's, and more where later stages amplify. */
  readonly precision: number;
  readonly overview: Overview;
  /** For each pixel, how far it counts when the scene is metered. Not set where all count. */
  readonly metering?: Value;
  /** Once a frame: 1 for a recording of a screen, whose tones are left alone, and 0 for a camera's picture. */
  readonly screen: Value;
  /** As it would be with no denoising. */
  readonly noise: Noise;
  /** The share of the noise's variance that denoising has left, in the whole frame and at each pixel. */
  readonly noiseLeft: { readonly frame: Value; readonly pixel: Value };
  /** Once a frame: how much the stages so far have amplified the shadows. */
  readonly gain: Value;
  /** The size of one of the source's codes, before that gain. */
  readonly sourceStep: Value;
  /** Bits a sample in the source. */
  readonly sourceDepth: number;
}

export function createSignal(
  size: Size,
  { rgb, alpha, splitOf, shown }: Pixels,
  {
    precision,
    gain,
    sourceStep,
    sourceDepth,
    pixelAspect,
  }: Pick<Signal, 'precision' | 'gain' | 'sourceStep' | 'sourceDepth' | 'pixelAspect'>,
  transposed = false,
): Signal {
  checkSize(size);
  const measured = survey(size, { rgb, splitOf, shown }, sourceStep.mul(gain));
  const screen = detectScreen(measured.overview);
  return {
    size,
    transposed,
    pixelAspect,
    rgb,
    alpha,
    shown,
    splitOf,
    precision,
    gain,
    sourceStep,
    sourceDepth,
    noiseLeft: { frame: constant(1), pixel: constant(1) },
    screen,
    ...measured,
  };
}

/** Makes each pixel count by `weight`, from 0 to 1, in what later stages meter. */
export function weigh(signal: Signal, weight: Value): Signal {
  const { overview, size, metering } = signal;
  return {
    ...signal,
    metering: metering?.mul(weight) ?? weight,
    overview: { ...overview, weight: overview.weight.mul(atCells(overview, size, weight)) },
  };
}

/** The size of one of the source's codes, after the gain so far. */
export function codeSize({ sourceStep, gain }: Signal): Value {
  return sourceStep.mul(gain).max(1e-9);
}

/** In source codes. Compression hides noise from measurement, and leaves errors of about this size. */
const HIDDEN_NOISE = { luma: 1, chroma: 2 };

/** The size of detail that cannot be told from noise. */
export function noiseFloor({ noise, sourceStep, gain }: Signal, of: keyof Noise = 'luma'): Value {
  return noise[of].max(sourceStep.mul(gain).mul(HIDDEN_NOISE[of])).max(1e-6);
}

/** Changes each pixel's colour, in the picture and its overview alike. `gain` is its slope in the shadows. */
export function recolour(signal: Signal, change: (rgb: Rgb) => Rgb, gain: Value = constant(1)): Signal {
  return {
    ...refine(signal, change(signal.rgb)),
    overview: { ...signal.overview, rgb: change(signal.overview.rgb) },
    noise: { luma: signal.noise.luma.mul(gain), chroma: signal.noise.chroma.mul(gain) },
    gain: signal.gain.mul(gain),
  };
}

/** Notes that contrast has been raised by `factor`, and noise with it, without the picture having been dark. */
export function amplified(signal: Signal, factor: Value): Signal {
  const { noise, sourceStep } = signal;
  return {
    ...signal,
    noise: { luma: noise.luma.mul(factor), chroma: noise.chroma.mul(factor) },
    sourceStep: sourceStep.mul(factor),
  };
}

/** Changes detail that is too fine for the overview to show. */
export function refine(signal: Signal, rgb: Rgb, noiseLeft = signal.noiseLeft): Signal {
  return { ...signal, rgb, noiseLeft, blurOf: undefined, splitOf: undefined };
}

/** Like `refine`, for a stage that works on luma and chroma. */
export function refineSplit(
  signal: Signal,
  change: (colour: Split) => { colour: Split; noiseLeft?: Signal['noiseLeft'] },
): Signal {
  const { colour, noiseLeft } = change(signal.splitOf ?? split(signal.rgb));
  return { ...refine(signal, clamped(join(colour)), noiseLeft), splitOf: colour };
}

/**
 * Moves every channel and weight onto a grid of another size, and measures the result afresh. `pixels` are the
 * channels, if they have been moved in another way.
 */
export function reshape(
  signal: Signal,
  size: Size,
  move: (channel: Value) => Value,
  { transposes = false, pixels }: { transposes?: boolean; pixels?: Pixels } = {},
): Signal {
  pixels ??= { rgb: each(signal.rgb, move), alpha: signal.alpha && move(signal.alpha) };
  const shown = signal.shown && move(signal.shown);
  const pixelAspect = transposes ? 1 / signal.pixelAspect : signal.pixelAspect;
  const moved = createSignal(size, { ...pixels, shown }, { ...signal, pixelAspect }, signal.transposed !== transposes);
  return signal.metering ? weigh(moved, move(signal.metering).clamp()) : moved;
}
