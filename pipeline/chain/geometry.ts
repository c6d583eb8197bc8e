import { predecessorsOf, STAGES } from '../stages/index.ts';
import type { Chain, Step } from './chain.ts';

/** How a chain's output lies on its input. The plan reports it, and each enhanced frame carries it. */
export interface Geometry {
  /** Whether the output's rows run along the input's columns, which inverts the pixel aspect. */
  readonly transposed: boolean;
  /** The chain that masks the original and lines it up with the output, for a view of both. */
  readonly steps: Chain;
}

/**
 * The steps that hide something, in the order that they run: black first, and then from coarse to fine, so that the
 * squares of one mask never show what another hides better.
 */
export function maskSteps(chain: Chain): Chain {
  const fineness = ({ pixelate, cell }: Step): number => (pixelate ? 1 / Number(cell) : 0);
  const masks = chain.filter(({ stage, bypass }) => STAGES.get(stage)!.hides && !bypass);
  return masks.sort((a, b) => fineness(a) - fineness(b));
}

/** The steps that run, in order. Masks come first, wherever they stand. */
export function runningSteps(chain: Chain): Chain {
  return [...maskSteps(chain), ...chain.filter(({ stage, bypass }) => !STAGES.get(stage)!.hides && !bypass)];
}

/** The step as it runs on a picture that stands alone. */
export function timeless(step: Step): Step {
  return { ...step, ...(STAGES.get(step.stage)!.timeless as Partial<Step>) };
}

/** The steps that hide or move pixels. */
export function geometricSteps(chain: Chain): Chain {
  const moves = chain.filter(({ stage, bypass }) => STAGES.get(stage)!.geometric && !bypass);
  return [...maskSteps(chain), ...moves.map(timeless)];
}

/** The geometric steps that come before a stage, or would if the chain had it. They make the picture that it receives. */
export function geometryBefore(name: string, chain: Chain): Chain {
  const at = chain.findIndex(({ stage }) => stage === name);
  const isBefore = ({ stage }: Step, index: number): unknown =>
    STAGES.get(stage)!.hides || (at < 0 ? predecessorsOf(name).includes(stage) : index < at);
  return geometricSteps(chain.filter(isBefore));
}
