/** The denoisers work out colour, and most of their weights, once for each cell of 2x2 pixels. */
import type { Size } from '../frame/format.ts';
import { cellMean, inCell, reducedGrid } from '../graph/pyramid.ts';
import { Raster } from '../graph/raster.ts';
import { type Bounds, constant, sum, type Value } from '../graph/value.ts';
import type { Split } from './colour.ts';
import type { Signal } from './signal.ts';

/** Deeper sources would lose codes in a raster of 16 bits. */
const DEEPEST_COMPACT = 12;
/** The energy, in variances of the noise, under which colour detail within a cell goes. */
const COLOUR_DETAIL = 8;

export interface Cells {
  readonly grid: Size;
  /** Each cell's mean. */
  readonly luma: Value;
  /** Each cell's blue and red difference. */
  readonly chroma: readonly Value[];
  /** For a raster of brightness, and for one of colour or of changes, with room for codes outside the nominal range. */
  readonly ranges: { readonly level?: Bounds; readonly difference?: Bounds };
}

export function cellsOf({ size, sourceDepth }: Signal, { y, blue, red, subsampled }: Split): Cells {
  return {
    grid: reducedGrid(size, 1),
    luma: cellMean(size, y, 1),
    chroma: [blue, red].map((channel) => (subsampled ? inCell : cellMean)(size, channel, 1)),
    ranges: sourceDepth > DEEPEST_COMPACT ? {} : { level: [-0.25, 1.25], difference: [-1.25, 1.25] },
  };
}

/**
 * The pixels with a new brightness, and with their cells' new colour. Where each has a colour of its own, the detail
 * within a cell stays as far as it outweighs noise of this variance (Wiener's rule).
 */
export function fromCells(colour: Split, cells: Cells, y: Value, chroma: readonly Raster[], variance?: Value): Split {
  const means = chroma.map((raster) => raster.over(1));
  if (colour.subsampled) return { ...colour, y, blue: means[0], red: means[1] };
  const spread = (value: Value): Value => new Raster(cells.grid, value).over(1);
  const details = [colour.blue, colour.red].map((channel, index) => channel.sub(spread(cells.chroma[index])));
  const energy = sum(details.map((detail) => detail.squared())).max(1e-14);
  const kept = variance
    ? constant(1)
        .sub(spread(variance.mul(COLOUR_DETAIL)).div(energy))
        .max(0)
    : 1;
  const [blue, red] = details.map((detail, index) => detail.mul(kept).add(means[index]));
  return { ...colour, y, blue, red };
}
