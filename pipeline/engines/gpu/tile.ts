import type { Reach } from '../../compiler/reach.ts';
import type { Size } from '../../frame/format.ts';

/** A thread's pixels: a vector of adjacent columns in each of two rows. */
export const BLOCK: Size = { width: 4, height: 2 };

export const PIXEL: Size = { width: 1, height: 1 };

/** The most that WebGPU's default limits allow. Twice as many measure no faster. */
export const THREADS = 256;

/** Below this share of threads doing the tile's own pixels, a trip through memory is cheaper than the halo. */
const LEAST_USEFUL_SHARE = 0.45;

/** In blocks. The width is even, since two blocks share a word of subsampled chroma. */
export interface Tile extends Size {
  readonly block: Size;
  readonly halo: Reach;
  /** Without the halo. */
  readonly inner: Size;
}

function usefulShare({ inner }: Tile): number {
  return (Math.max(0, inner.width) * Math.max(0, inner.height)) / THREADS;
}

/** The shape that wastes least on its halo. Of equals, the one nearest a warp's width, whose loads coalesce. */
export function chooseTile(reach: Reach, block = BLOCK): Tile {
  const halo = { x: Math.ceil(reach.x / block.width), y: Math.ceil(reach.y / block.height) };
  const tiles = [32, 16, 64, 8, 128, 4, 2].map((width): Tile => {
    const height = THREADS / width;
    return { block, width, height, halo, inner: { width: width - 2 * halo.x, height: height - 2 * halo.y } };
  });
  // A narrow tile reads and writes parts of cache lines, so it has to be clearly better.
  return tiles.reduce((best, tile) => (usefulShare(tile) > usefulShare(best) * 1.1 ? tile : best));
}

export function fitsTile(reach: Reach): boolean {
  return usefulShare(chooseTile(reach)) >= LEAST_USEFUL_SHARE;
}

export function tileCounts({ block, inner }: Tile, grid: Size): [x: number, y: number] {
  return [Math.ceil(grid.width / (inner.width * block.width)), Math.ceil(grid.height / (inner.height * block.height))];
}

/** The threads that cover a grid. There is no end to them if the halo leaves nothing of the tile. */
export function threadsOver(tile: Tile, grid: Size): number {
  const [x, y] = tileCounts(tile, grid);
  return usefulShare(tile) > 0 ? x * y * THREADS : Infinity;
}
