import { fetch, table } from '../graph/image.ts';
import { constant, parameter, sum, type Value } from '../graph/value.ts';
import { each, type Rgb } from '../signal/colour.ts';
import { recolour } from '../signal/signal.ts';
import { type Cube, readCube } from './cube-file.ts';
import { defineStage, file, number } from './stage.ts';

function lookUp({ dimensions, size, low, high, channels }: Cube): (rgb: Rgb) => Rgb {
  const tables = channels.map((numbers) => table({ width: numbers.length, height: 1 }, numbers));
  const entry = (channel: number, index: Value): Value => fetch(tables[channel], index, 0);
  return (rgb) => {
    const position = each(rgb, (x, c) => x.ramp(parameter(low[c]), parameter(high[c])).mul(size - 1));
    const cell = each(position, (at) => at.floor().min(size - 2));
    const [r, g, b] = each(position, (at, c) => at.sub(cell[c]));
    if (dimensions === 1) return each([r, g, b], (share, c) => entry(c, cell[c]).mix(entry(c, cell[c].add(1)), share));

    // Tetrahedral interpolation: walk from the cell's first corner to its last, along the furthest channel first.
    const strides = [1, size, size * size];
    const across = 1 + size + size * size;
    const [most, least] = [r.max(g).max(b), r.min(g).min(b)];
    const middle = r.min(g).max(r.max(g).min(b));
    const furthest = r.ifLess(most, g.ifLess(most, strides[2], strides[1]), strides[0]);
    const nearest = least.ifLess(b, least.ifLess(g, strides[0], strides[1]), strides[2]);
    const first = sum(cell.map((index, c) => index.mul(strides[c])));
    const corners = [first, first.add(furthest), first.add(across).sub(nearest), first.add(across)];
    const weights = [constant(1).sub(most), most.sub(middle), middle.sub(least), least];
    return each(rgb, (_, c) => sum(corners.map((corner, index) => entry(c, corner).mul(weights[index]))));
  };
}

export const lut = defineStage({
  name: 'lut',
  summary: 'Applies a colour look-up table.',
  parameters: {
    file: file('A .cube file: 3D up to 129 points a side, or 1D. With none, nothing changes.'),
    strength: number({
      unit: '%',
      min: 0,
      max: 100,
      step: 1,
      default: 100,
      meaning: 'How much of the result is mixed in.',
    }),
  },
  apply(signal, values) {
    if (!values.file) return signal;
    const graded = lookUp(readCube(values.file));
    return recolour(signal, (rgb) =>
      each(graded(rgb), (channel, c) => rgb[c].mix(channel.clamp(), parameter(values.strength / 100))),
    );
  },
});
