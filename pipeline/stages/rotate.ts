import { backwards, sample } from '../graph/image.ts';
import { coordinate } from '../graph/value.ts';
import { reshape } from '../picture/picture.ts';
import { choice, defineStage } from './stage.ts';

export const rotate = defineStage({
  name: 'rotate',
  summary: 'Turns the picture.',
  reshapes: true,
  parameters: {
    angle: choice({ choices: [0, 90, 180, 270], default: 90, meaning: 'Degrees clockwise.' }),
  },
  apply(picture, { angle }) {
    if (angle === 0) return picture;
    const { width, height } = picture.size;
    const [x, y] = {
      90: [coordinate('y'), backwards('x', height)],
      180: [backwards('x', width), backwards('y', height)],
      270: [backwards('y', width), coordinate('x')],
    }[angle];
    const size = angle === 180 ? picture.size : { width: height, height: width };
    return reshape(picture, size, (channel) => sample(picture.size, channel, x, y));
  },
});
