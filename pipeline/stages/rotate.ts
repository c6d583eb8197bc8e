/**
 * A rotation is the nearest right angle, which only reorders pixels, and then a tilt of at most 45 degrees about the
 * centre. The tilt is worked out in the shape that a player shows, so pixels that are not square do not shear it.
 */
import type { Size } from '../frame/format.ts';
import { backwards, sample } from '../graph/image.ts';
import { coordinate, parameter } from '../graph/value.ts';
import type { Signal } from '../signal/signal.ts';
import { linear, type Point, warp } from '../signal/warp.ts';
import { choice, defineStage, number } from './stage.ts';

function byRightAngles(signal: Signal, quarters: number): Signal {
  if (quarters === 0) return signal;
  const { width, height } = signal.size;
  const [column, row] = [
    [coordinate('y'), backwards('x', height)],
    [backwards('x', width), backwards('y', height)],
    [backwards('y', width), coordinate('x')],
  ][quarters - 1];
  const from = ({ x, y }: Point): Point =>
    [
      { x: y, y: parameter(height).sub(x) },
      { x: parameter(width).sub(x), y: parameter(height).sub(y) },
      { x: parameter(width).sub(y), y: x },
    ][quarters - 1];
  const transposes = quarters !== 2;
  const size = transposes ? { width: height, height: width } : signal.size;
  return warp(signal, { size, transposes, from, direct: (channel) => sample(signal.size, channel, column, row) });
}

function tilted(signal: Signal, degrees: number, borders: 'fill' | 'crop' | 'expand'): Signal {
  const { width, height } = signal.size;
  const [cos, sin] = [Math.cos, Math.sin].map((of) => of((degrees * Math.PI) / 180));
  const [xOfY, yOfX] = [sin / signal.pixelAspect, -sin * signal.pixelAspect];
  const bounds: Size = { width: width * cos + height * Math.abs(xOfY), height: height * cos + width * Math.abs(yOfX) };
  const size =
    borders === 'expand' ? { width: Math.ceil(bounds.width), height: Math.ceil(bounds.height) } : signal.size;
  const step = borders === 'crop' ? Math.min(width / bounds.width, height / bounds.height) : 1;
  const aboutCentre = (ofX: number, ofY: number, side: number): number[] => [
    ofX * step,
    ofY * step,
    (side - (ofX * size.width + ofY * size.height) * step) / 2,
  ];
  return warp(signal, {
    size,
    from: (point) => ({
      x: linear(point, aboutCentre(cos, xOfY, width)),
      y: linear(point, aboutCentre(yOfX, cos, height)),
    }),
  });
}

export const rotate = defineStage({
  name: 'rotate',
  summary: 'Rotates the picture by any angle. Right angles are exact.',
  geometric: true,
  parameters: {
    angle: number({ unit: '°', min: -360, max: 360, step: 0.1, default: 90, meaning: 'Degrees clockwise.' }),
    borders: choice({
      choices: ['fill', 'crop', 'expand'],
      default: 'fill',
      meaning:
        'Between right angles: fill leaves black corners, crop zooms in until there are none, and expand grows the picture to lose nothing.',
    }),
  },
  apply(signal, { angle, borders }) {
    const quarters = Math.round(angle / 90);
    const upright = byRightAngles(signal, (quarters + 4) % 4);
    return angle === quarters * 90 ? upright : tilted(upright, angle - quarters * 90, borders);
  },
});
