import { coordinate, parameter, type Value } from '../graph/value.ts';
import { InputError } from '../input-error.ts';
import { weigh } from '../signal/signal.ts';
import { defineStage, pixels } from './stage.ts';

export const meter = defineStage({
  name: 'meter',
  summary: 'Makes the adaptive stages after it measure one rectangle: the porch, and not the street lamp.',
  drawing: { shape: 'rectangle' },
  parameters: {
    x: pixels('Its left edge.'),
    y: pixels('Its top edge.'),
    width: pixels('0 reaches the right edge.'),
    height: pixels('0 reaches the bottom edge.'),
  },
  apply(signal, { x, y, width, height }) {
    const { size, overview } = signal;
    if (x >= size.width || y >= size.height) {
      throw new InputError(`meter starts at ${x},${y}, outside the ${size.width}x${size.height} picture`);
    }
    const covers = (position: Value, start: number, length: number, side: number): Value => {
      const end = Math.min(start + (length || side), side);
      // A rectangle that is smaller than a cell of the overview grows until it holds one.
      const margin = Math.max(0, 2 ** overview.shift - (end - start));
      return position.ifLess(parameter(start - margin), 0, position.ifLess(parameter(end + margin), 1, 0));
    };
    return weigh(
      signal,
      covers(coordinate('x'), x, width, size.width).mul(covers(coordinate('y'), y, height, size.height)),
    );
  },
});
