/**
 * Where a block's pixels are. A step loops over blocks of 8x2 pixels, at column `$x` of row `$y`. A vector holds a
 * row's even or its odd pixels: subsampled chroma then fills one, and two pixels share their filter's taps.
 */
import type { MemoryPlan } from '../../compiler/memory-plan.ts';
import { BLOCK, type Pass } from '../../compiler/plan.ts';
import type { Axis, Coordinate } from '../../graph/value.ts';
import { LANES, type Part } from '../lowering.ts';
import { add, floats, get, type Instruction, int, ints, mul, scalar, splat, vector } from './instruction.ts';
import { headerWord } from './routine.ts';

export const [X, Y] = [get('x', true), get('y')];

/** The pixel of the block's row that each lane holds. */
export function pixelsOf({ column }: Part): number[] {
  return LANES.map((lane) => 2 * lane + column);
}

export function lastPixel(memory: MemoryPlan, pass: Pass, axis: Axis): Instruction {
  return headerWord(memory.word(pass) + (axis === 'x' ? 0 : 1));
}

/** Most coordinates are plain, and code that is not written need not be assembled. */
const scaled = (position: Instruction, scale: number): Instruction =>
  scale === 1 ? position : mul(position, int(scale));

/** A coordinate in the block's first column. */
export function firstIndex({ axis, scale, offset, shift }: Coordinate, { row }: Part): Instruction {
  const rowsShare = scale === 1 && offset % 2 === 0 && shift > 0;
  // Rows go into the offset, so that one row's tap reads as the next row's tap before it, and they share their loads.
  const [position, rows] = axis === 'x' ? [X, 0] : [Y, rowsShare ? 0 : row];
  const ahead = rows * scale + offset;
  const index = ahead === 0 ? scaled(position, scale) : add(scaled(position, scale), int(ahead));
  return shift === 0 ? index : scalar('i32.shr_s', index, int(shift));
}

/** A coordinate in each lane. */
export function indices(coordinate: Coordinate, part: Part): Instruction {
  const { axis, scale, offset, shift } = coordinate;
  if (axis === 'y') return splat(firstIndex(coordinate, part));
  // Bits that the shift drops are cleared, so that even and odd pixels share what they work out from one index.
  const [a, b, c, d] = pixelsOf(part).map((pixel) => (pixel * scale + offset) & -Math.min(2 ** shift, BLOCK.width));
  const lanes = vector('i32x4.add', splat(scaled(X, scale)), ints(a, b, c, d));
  return shift === 0 ? lanes : vector('i32x4.shr_s', lanes, int(shift));
}

export function inside(memory: MemoryPlan, pass: Pass, part: Part): Instruction {
  const within = (axis: Axis): Instruction => {
    const position = indices({ op: 'coordinate', axis, scale: 1, offset: 0, shift: 0 }, part);
    return vector('i32x4.le_s', position, splat(lastPixel(memory, pass, axis)));
  };
  return vector('v128.and', within('x'), vector('v128.and', within('y'), floats(1)));
}
