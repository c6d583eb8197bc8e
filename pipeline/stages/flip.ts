import { backwards, sample } from '../graph/image.ts';
import { coordinate, parameter } from '../graph/value.ts';
import { warp } from '../signal/warp.ts';
import { choice, defineStage } from './stage.ts';

export const flip = defineStage({
  name: 'flip',
  summary: 'Mirrors the picture.',
  geometric: true,
  parameters: {
    direction: choice({
      choices: ['horizontal', 'vertical'],
      default: 'horizontal',
      meaning: 'Horizontal swaps left and right.',
    }),
  },
  apply(signal, { direction }) {
    const { size } = signal;
    const [column, row] =
      direction === 'horizontal'
        ? [backwards('x', size.width), coordinate('y')]
        : [coordinate('x'), backwards('y', size.height)];
    return warp(signal, {
      size,
      from: ({ x, y }) =>
        direction === 'horizontal' ? { x: parameter(size.width).sub(x), y } : { x, y: parameter(size.height).sub(y) },
      direct: (channel) => sample(size, channel, column, row),
    });
  },
});
