import { checkSize, type Size } from '../frame/format.ts';
import type { Value } from '../graph/value.ts';
import { each, type Rgb } from './colour.ts';
import { type Overview, survey } from './overview.ts';
import type { Pixels } from './planes.ts';

/** What a stage takes and returns: expressions for the frame's pixels, and for what is known about them. */
export interface Picture extends Pixels {
  readonly size: Size;
  /** Bits to which this stage's result must be right: the output's, and more where later stages amplify. */
  readonly precision: number;
  readonly overview: Overview;
  /** Once a frame: the standard deviation of the luma noise. Stages that amplify or remove noise update it. */
  readonly noise: Value;
}

export function createPicture(size: Size, { rgb, alpha }: Pixels, precision: number): Picture {
  checkSize(size);
  return { size, rgb, alpha, precision, ...survey(size, rgb) };
}

/** Changes each pixel's colour, in the picture and its overview alike. */
export function recolour(picture: Picture, change: (rgb: Rgb) => Rgb, noise = picture.noise): Picture {
  const overview = { ...picture.overview, rgb: change(picture.overview.rgb) };
  return { ...refine(picture, change(picture.rgb), noise), overview };
}

/** Changes detail that is too fine for the overview to show. */
export function refine(picture: Picture, rgb: Rgb, noise = picture.noise): Picture {
  return { ...picture, rgb, noise, blurOf: undefined };
}

/** Moves every channel, alpha too, onto a grid of another size. */
export function reshape(picture: Picture, size: Size, move: (channel: Value) => Value): Picture {
  return createPicture(
    size,
    { rgb: each(picture.rgb, move), alpha: picture.alpha && move(picture.alpha) },
    picture.precision,
  );
}
