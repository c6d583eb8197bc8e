import { STAGES } from '../stages/index.ts';
import type { Chain } from './chain.ts';

/** How a chain's output lies on its input. The plan reports it, and each enhanced frame carries it. */
export interface Geometry {
  /** Whether the output's rows run along the input's columns, which inverts the pixel aspect. */
  readonly transposed: boolean;
  /** The chain that lines the original up with the output, for a view of both. */
  readonly steps: Chain;
}

export function geometricSteps(chain: Chain): Chain {
  return chain.filter(({ stage, bypass }) => STAGES.get(stage)!.geometric && !bypass);
}
