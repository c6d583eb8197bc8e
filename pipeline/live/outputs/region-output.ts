import { greyRegion, type Region } from '../../engines/grey-region.ts';
import { InputError } from '../../input-error.ts';
import type { GreyRegion } from '../../signal/estimate-blur.ts';
import type { Output, OutputContext } from './output.ts';

export interface RegionSpec extends Region {
  /** The chain that the original goes through, as JSON, since a spec is flat. */
  readonly steps: string;
}

/** The brightness of a region of each original picture, or why the region does not suit it. */
export function regionOutput(
  { emit, engine }: OutputContext<GreyRegion | { readonly problem: string }>,
  { steps, ...region }: RegionSpec,
): Output {
  return {
    async picture({ pair }) {
      if (!pair) return;
      try {
        emit(await greyRegion(engine, pair.original, JSON.parse(steps), region));
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        emit({ problem: error.message });
      }
    },
  };
}
