import type { Chain } from '../chain/chain.ts';
import type { Frame, PixelFormat, Size } from '../frame/format.ts';
import { InputError } from '../input-error.ts';
import type { GreyRegion } from '../signal/estimate-blur.ts';
import type { Engine } from './engine.ts';

/** In pixels. A width or height of 0 reaches the picture's edge. */
export interface Region extends Size {
  readonly x: number;
  readonly y: number;
}

const GREY: PixelFormat = { layout: 'gray', depth: 16, matrix: 'bt601', range: 'full' };
/** Less shows no blur. Of more, the middle is taken, which bounds what is sent between processes. */
const SIDES = { least: 32, most: 1024 };

/** Copies the brightness of a region of what `chain` makes of a frame. */
export async function greyRegion(
  engine: Pick<Engine, 'createEnhancer'>,
  frame: Frame,
  chain: Chain,
  region: Region,
): Promise<GreyRegion> {
  await using enhancer = engine.createEnhancer({ chain, still: true });
  const { format, planes } = await enhancer.enhance(frame, GREY);
  const span = (start: number, wanted: number, side: number): [start: number, length: number] => {
    const length = Math.min(wanted || side, side - start);
    if (length < SIDES.least) {
      const least = `${SIDES.least}x${SIDES.least}`;
      throw new InputError(
        `the region must cover at least ${least} pixels of the ${format.width}x${format.height} picture`,
      );
    }
    return [start + (Math.max(0, length - SIDES.most) >> 1), Math.min(length, SIDES.most)];
  };
  const [[left, width], [top, height]] = [
    span(region.x, region.width, format.width),
    span(region.y, region.height, format.height),
  ];
  const [{ data, stride }] = planes;
  const samples = new Uint16Array(width * height);
  for (let y = 0; y < height; y++)
    samples.set(new Uint16Array(data.buffer, data.byteOffset + (top + y) * stride + 2 * left, width), y * width);
  return { width, height, samples };
}
