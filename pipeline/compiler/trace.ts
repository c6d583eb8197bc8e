import { checkSize, type FrameFormat, type PixelFormat } from '../frame/format.ts';
import { postOrder } from '../graph/traverse.ts';
import { constant, type Value } from '../graph/value.ts';
import { clamped, join } from '../signal/colour.ts';
import { createSignal, type Signal } from '../signal/signal.ts';
import { pack, unpack } from '../signal/planes.ts';
import { stackFrames, type Stacking } from '../signal/stacking.ts';
import { STAGES } from '../stages/index.ts';
import type { Chain } from '../chain/chain.ts';
import { geometricSteps, type Geometry, maskSteps, runningSteps, timeless } from '../chain/geometry.ts';

export interface Recipe {
  /** Parsed, so that every parameter is there. */
  readonly chain: Chain;
  readonly input: FrameFormat;
  readonly output: PixelFormat;
  /** The width of an input pixel over its height. Default: 1. */
  readonly pixelAspect?: number;
  /** There is one frame, and so no use for a temporal stage. */
  readonly still?: boolean;
  /** Of the chain only the masks run, and the result is the mean of the frames so far. */
  readonly stack?: Stacking;
}

export interface Trace {
  readonly output: FrameFormat;
  readonly geometry: Geometry;
  readonly planes: readonly Value[];
}

/** Precision for a stage whose small errors a later one may amplify by any amount. */
const FULL_PRECISION = 24;

function label(name: string, roots: readonly Value[]): void {
  for (const value of postOrder(roots, (node) => !node.label)) value.label ??= name;
}

function labelled(name: string, signal: Signal): Signal {
  label(name, [...signal.rgb, ...signal.overview.rgb, signal.noise.luma, signal.noise.chroma]);
  return signal;
}

function stepsOf({ chain, still, stack }: Recipe): Chain {
  if (stack) return maskSteps(chain);
  const steps = runningSteps(chain);
  return still ? steps.filter(({ stage }) => !STAGES.get(stage)!.temporal).map(timeless) : steps;
}

/** Runs the stages on expressions, which gives the graph of the whole frame's work. */
export function trace(recipe: Recipe): Trace {
  const { chain, input, output, stack, pixelAspect = 1 } = recipe;
  checkSize(input);
  const steps = stepsOf(recipe);
  const pixels = unpack(input);
  // With no stage to run, colours outside the RGB cube pass through.
  const inGamut = steps.length > 0;
  const size = { width: input.width, height: input.height };
  const known = { precision: FULL_PRECISION, gain: constant(1), sourceStep: constant(1 / (2 ** input.depth - 1)) };
  const rgb = inGamut ? clamped(pixels.rgb) : pixels.rgb;
  const unpacked = createSignal(size, { ...pixels, rgb }, { ...known, pixelAspect, sourceDepth: input.depth });
  const source = labelled('unpack', { ...unpacked, source: { format: input, rgb } });

  const stepped = steps.reduce((signal, step, index) => {
    const precision = index === steps.length - 1 ? output.depth : FULL_PRECISION;
    const next = STAGES.get(step.stage)!.apply({ ...signal, precision }, step);
    for (const channel of next.rgb) channel.within(0, 1);
    return labelled(step.stage, next);
  }, source);
  const result = stack ? labelled('stack', stackFrames(stepped, stack)) : stepped;

  const { layout, depth, matrix, range } = output;
  const format = { layout, depth, matrix, range, ...result.size };
  // A stage that works on luma and chroma has no need of the RGB cube, so a chain that ends in one keeps super-whites.
  const { splitOf } = result;
  const endsSplit = splitOf && splitOf !== source.splitOf;
  const planes = endsSplit ? pack({ ...result, rgb: join(splitOf) }, format, false) : pack(result, format, inGamut);
  const isTap = (node: Value): boolean => node.is('shift');
  if (result.blurOf) label(steps.at(-1)!.stage, postOrder(planes).filter(isTap));
  label('pack', planes);
  const geometry = { transposed: result.transposed, steps: geometricSteps(chain) };
  return { output: format, geometry, planes };
}
