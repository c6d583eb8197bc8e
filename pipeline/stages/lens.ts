/**
 * Straightens the lines that a lens has bent. Both models move a point along its ray from the centre, from the radius r
 * that a perfect lens would give it to the radius at which this lens put it:
 *
 *     barrel    2 r / (1 + sqrt(1 + 4 k r^2))   Fitzgibbon's division model, with r in half diagonals
 *     fisheye   atan(r)                         the equidistant projection, with r in focal lengths
 */
import { constant, parameter, type Value } from '../graph/value.ts';
import { warp } from '../signal/warp.ts';
import { defineStage, number, toggle } from './stage.ts';

/** 1 / (1 + sqrt(1 + s)). */
const halving = (square: Value): Value => constant(1).div(square.add(1).max(0).sqrt().add(1));

/** atan(r) / r, from r^2. Halving the angle twice brings its tangent under 0.42, where seven terms of the series do. */
function arctangentShare(square: Value): Value {
  const first = halving(square);
  const both = halving(square.mul(first).mul(first)).mul(first);
  const small = square.mul(both).mul(both);
  const series = [-11, 9, -7, 5, -3, 1].reduce((tail, n) => tail.mul(small).add(4 / n), constant(4 / 13));
  return series.mul(both);
}

export const lens = defineStage({
  name: 'lens',
  summary: 'Straightens the lines that a wide lens or a fisheye has bent.',
  geometric: true,
  parameters: {
    fisheye: toggle({ default: false, meaning: 'For a lens that sees more than about 120 degrees.' }),
    barrel: number({
      unit: '',
      min: -0.25,
      max: 1,
      step: 0.005,
      default: 0.15,
      when: { fisheye: false },
      meaning: 'Raise it until lines that bulge outwards are straight. Under 0 it is for lines that bend inwards.',
    }),
    fov: number({
      unit: '°',
      min: 10,
      max: 360,
      step: 0.5,
      default: 180,
      when: { fisheye: true },
      meaning: "The angle that the picture's width spans.",
    }),
    zoom: number({
      unit: 'x',
      min: 0.5,
      max: 4,
      step: 0.01,
      default: 1,
      meaning: 'At 1 the centre keeps its size. Less brings more of the edges in.',
    }),
  },
  apply(signal, { fisheye, barrel, fov, zoom }) {
    const { size, pixelAspect } = signal;
    const shownWidth = size.width * pixelAspect;
    const weight = fisheye
      ? ((fov * Math.PI) / 180 / shownWidth) ** 2
      : (16 * barrel) / (shownWidth ** 2 + size.height ** 2);
    const [centreX, centreY] = [parameter(size.width / 2), parameter(size.height / 2)];
    return warp(signal, {
      size,
      from(point) {
        const [x, y] = [point.x.sub(centreX), point.y.sub(centreY)].map((offset) => offset.mul(parameter(1 / zoom)));
        const square = x
          .mul(x)
          .mul(parameter(weight * pixelAspect ** 2))
          .add(y.mul(y).mul(parameter(weight)));
        const share = fisheye ? arctangentShare(square) : halving(square).mul(2);
        return { x: x.mul(share).add(centreX), y: y.mul(share).add(centreY) };
      },
    });
  },
});
