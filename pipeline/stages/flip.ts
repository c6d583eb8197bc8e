import { backwards, sample } from '../graph/image.ts';
import { coordinate } from '../graph/value.ts';
import { reshape } from '../signal/signal.ts';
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
    const [x, y] =
      direction === 'horizontal'
        ? [backwards('x', size.width), coordinate('y')]
        : [coordinate('x'), backwards('y', size.height)];
    return reshape(signal, size, (channel) => sample(size, channel, x, y));
  },
});
