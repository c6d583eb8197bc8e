import type { StageInfo } from '../../pipeline/chain/chain.ts';
import type { Size } from '../../pipeline/frame/format.ts';
import { type NumberInfo, onStep } from '../tuning/taper.ts';
import { type Figure, type Handle, middleOf, minus, type Pixel, plus, type Values } from './figure.ts';
import { cornersFigure, polygonsFigure } from './polygons.ts';
import { rectangleFigure } from './rectangle.ts';

const DEGREES = 180 / Math.PI;

/** What the stage says can be drawn, at these values. */
export function figureOf({ drawing, parameters }: StageInfo, values: Values, size: Size): Figure {
  if (drawing!.shape === 'rectangle') return rectangleFigure(values, size);
  if (drawing!.shape === 'line') return lineFigure(parameters as Record<string, NumberInfo>, values, size);
  const name = drawing!.parameter;
  const { unit } = parameters[name] as { unit: 'px' | '%' };
  const figure = drawing!.shape === 'polygons' ? polygonsFigure : cornersFigure;
  return figure({ name, unit, text: String(values[name]) }, size);
}

/** A marked region, and a line from its middle, by `length` and by `angle` anticlockwise from level. */
function lineFigure(parameters: Readonly<Record<string, NumberInfo>>, values: Values, size: Size): Figure {
  const region = rectangleFigure(values, size);
  const from = middleOf(region.shapes[0].outline);
  const [length, angle] = [Number(values.length), Number(values.angle) / DEGREES];
  const at = plus(from, { x: length * Math.cos(angle), y: -length * Math.sin(angle) });

  function move(by: Pixel): Values {
    const { x, y } = minus(plus(at, by), from);
    return {
      length: onStep(parameters.length, Math.hypot(x, y)),
      angle: onStep(parameters.angle, Math.atan2(-y, x) * DEGREES) || 0,
    };
  }

  const tip: Handle = { label: 'End of the line', kind: 'tip', at, move };
  return {
    ...region,
    shapes: [...region.shapes, { look: 'line', outline: [from, at], handles: [tip] }],
    hint: 'Mark the blurred region and estimate, or drag the line along a streak.',
  };
}
