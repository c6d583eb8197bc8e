/** Which indices keep a vector's samples close together in a row, so that a shuffle can stand in for a gather. */
import { BLOCK } from '../../compiler/plan.ts';
import type { Value } from '../../graph/value.ts';

/** Whether a value is the same in the pixels of a block's row, as one that is fetched from a far coarser image is. */
export function isSameAlongBlock(value: Value): boolean {
  if (value.is('coordinate')) {
    const { axis, scale, offset, shift } = value.operation;
    return axis === 'y' || (scale === 1 && offset % BLOCK.width === 0 && 2 ** shift >= BLOCK.width);
  }
  if (value.rate !== 'pixel' || value.is('image')) return true;
  return !value.is('inside') && !value.is('shift') && !value.is('alternate') && value.args.every(isSameAlongBlock);
}

/** For an index that never falls along a block's row, the most that it rises from a vector's first lane to its last. */
export function riseOf(index: Value): number {
  if (isSameAlongBlock(index)) return 0;
  if (index.is('coordinate')) {
    const { scale, shift } = index.operation;
    return scale > 0 ? Math.ceil(((BLOCK.width - 2) * scale) / 2 ** shift) : Infinity;
  }
  if (index.is('floor')) return Math.ceil(riseOf(index.args[0]));
  if (index.is('mul')) {
    const [rising, { rate, bounds }] = index.args;
    return rate !== 'pixel' && bounds && bounds[0] >= 0 ? Math.ceil(riseOf(rising) * bounds[1]) : Infinity;
  }
  const keepsOrder = index.is('add') || index.is('min') || index.is('max');
  return keepsOrder ? riseOf(index.args[0]) + riseOf(index.args[1]) : Infinity;
}

/** Whether an index is a position plus a whole number, which can be added as integers. */
export function isDisplaced(index: Value): boolean {
  return index.is('add') && index.args[0].is('coordinate') && index.args[1].is('floor');
}
