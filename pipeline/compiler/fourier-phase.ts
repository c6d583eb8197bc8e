import type { Size } from '../frame/format.ts';
import { pairCount } from '../graph/fourier.ts';
import type { Sink } from '../graph/traverse.ts';
import type { Fourier, Image, Value } from '../graph/value.ts';

/** A filter in the frequency domain (`graph/fourier.ts`). The planner sees only the images that it reads and writes. */
export interface FourierPhase extends Omit<Fourier, 'op'> {
  readonly kind: 'fourier';
  readonly name: string;
  readonly grid: Size;
  /** Of tiles. */
  readonly pairs: number;
  readonly images: Readonly<Record<'source' | 'response' | 'twiddles' | 'workspace' | 'target', Value<Image>>>;
}

/** The phase that writes this sink, unless a pass does. */
export function fourierPhaseOf(sink: Sink): FourierPhase | undefined {
  const [filter] = sink.args;
  if (!sink.is('image') || !filter.is('fourier')) return undefined;
  const [source, response, twiddles, workspace] = filter.args as Value<Image>[];
  const { side, margin, border } = filter.operation;
  const { grid } = sink.operation;
  const images = { source, response, twiddles, workspace, target: sink };
  const pairs = pairCount(grid, filter.operation);
  return { kind: 'fourier', name: `FFT ${sink.label}`, grid, side, margin, border, pairs, images };
}
