import { backwards, sample } from '../graph/image.ts';
import { coordinate } from '../graph/value.ts';
import { reshape } from '../signal/signal.ts';
import { choice, defineStage } from './stage.ts';

export const rotate = defineStage({
  name: 'rotate',
  summary: 'Turns the picture.',
  geometric: true,
  parameters: {
    angle: choice({ choices: [0, 90, 180, 270], default: 90, meaning: 'Degrees clockwise.' }),
  },
  apply(signal, { angle }) {
    if (angle === 0) return signal;
    const { width, height } = signal.size;
    const [x, y] = {
      90: [coordinate('y'), backwards('x', height)],
      180: [backwards('x', width), backwards('y', height)],
      270: [backwards('y', width), coordinate('x')],
    }[angle];
    const transposes = angle !== 180;
    const size = transposes ? { width: height, height: width } : signal.size;
    return reshape(signal, size, (channel) => sample(signal.size, channel, x, y), transposes);
  },
});
