import { STAGES } from '../stages/index.ts';
import type { Chain } from './chain.ts';

/**
 * The chain that makes a picture to draw one step on. The picture lies as that step receives it, and has every mask.
 * Later steps still brighten and clean it, since nobody can draw on a black frame, unless they move pixels or have
 * coordinates of their own.
 */
export function backdropChain(chain: Chain, index: number): Chain {
  const runsAt = STAGES.get(chain[index].stage)!.hides ? 0 : index;
  return chain.filter((step, at) => {
    const { hides, geometric, drawing } = STAGES.get(step.stage)!;
    return at < runsAt || hides || !(geometric || drawing);
  });
}
