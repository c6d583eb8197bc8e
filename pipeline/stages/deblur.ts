import { clamped, join, split } from '../signal/colour.ts';
import { Deconvolution } from '../signal/deconvolution.ts';
import { LARGEST_BLUR } from '../signal/point-spread.ts';
import { noiseFloor, refine } from '../signal/signal.ts';
import { defineStage, number } from './stage.ts';

export const deblur = defineStage({
  name: 'deblur',
  summary: 'Undoes the blur of a lens out of focus, or the smear of motion.',
  drawing: { shape: 'line' },
  parameters: {
    radius: number({
      unit: 'px',
      min: 0,
      max: LARGEST_BLUR.radius,
      step: 0.1,
      default: 0,
      meaning: 'Out of focus: the radius of the disc that a point of light became.',
    }),
    length: number({
      unit: 'px',
      min: 0,
      max: LARGEST_BLUR.length,
      step: 0.5,
      default: 0,
      meaning: 'Motion: the length of the line that a point of light became.',
    }),
    angle: number({
      unit: 'deg',
      min: -180,
      max: 180,
      step: 0.5,
      default: 0,
      meaning: 'The direction of that line, anticlockwise from level.',
    }),
    noise: number({
      unit: 'x noise',
      min: 0.1,
      max: 32,
      step: 0.05,
      default: 1,
      meaning: 'The noise to allow for. More is softer, with less grain and ringing.',
    }),
    iterations: number({ unit: '', min: 1, max: 6, step: 1, default: 3, meaning: 'More are sharper and slower.' }),
  },
  apply(signal, { noise, iterations, ...blur }) {
    if (blur.radius === 0 && blur.length === 0) return signal;
    const { y, blue, red, weights } = signal.splitOf ?? split(signal.rgb);
    const sharp = new Deconvolution(signal.size, y, blur, noiseFloor(signal), noise);
    const colour = { y: sharp.luma(iterations), blue: sharp.chroma(blue), red: sharp.chroma(red), weights };
    return refine(signal, clamped(join(colour)));
  },
});
