import type { FrameFormat } from '../frame/format.ts';
import { type Chain, fileParameters } from '../chain/chain.ts';
import { trace } from './trace.ts';

/** Large enough for any crop, to try a chain on before a frame has come. */
export const TRIAL_FORMAT: FrameFormat = {
  layout: 'gray',
  depth: 8,
  matrix: 'bt709',
  range: 'full',
  width: 8192,
  height: 8192,
};

/** Throws the `InputError` that a frame of this format would meet in the chain. */
export function tryChain(chain: Chain, input = TRIAL_FORMAT): void {
  trace({ chain, input, output: input });
}

/** Throws an `InputError` if a file that the chain reads, such as a LUT, is missing or bad. */
export function tryChainFiles(chain: Chain): void {
  for (const step of chain) if (fileParameters(step).length > 0) tryChain([step]);
}
