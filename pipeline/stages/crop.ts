import { sample } from '../graph/image.ts';
import { coordinate, parameter } from '../graph/value.ts';
import { InputError } from '../input-error.ts';
import { warp } from '../signal/warp.ts';
import { defineStage, pixels } from './stage.ts';

export const crop = defineStage({
  name: 'crop',
  summary: 'Keeps a rectangle, or the part of it that is in the picture.',
  geometric: true,
  drawing: { shape: 'rectangle' },
  parameters: {
    x: pixels('Its left edge.'),
    y: pixels('Its top edge.'),
    width: pixels('0 reaches the right edge.'),
    height: pixels('0 reaches the bottom edge.'),
  },
  apply(signal, { x, y, width, height }) {
    const { size } = signal;
    if (x >= size.width || y >= size.height) {
      throw new InputError(`crop starts at ${x},${y}, outside the ${size.width}x${size.height} picture`);
    }
    const kept = {
      width: Math.min(width || Infinity, size.width - x),
      height: Math.min(height || Infinity, size.height - y),
    };
    return warp(signal, {
      size: kept,
      from: (point) => ({ x: point.x.add(parameter(x)), y: point.y.add(parameter(y)) }),
      direct: (channel) => sample(size, channel, coordinate('x', { offset: x }), coordinate('y', { offset: y })),
    });
  },
});
