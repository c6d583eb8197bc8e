import { availableParallelism } from 'node:os';
import type { EnhancedFrame } from '../../engines/engine.ts';
import { evenSize, type PixelFormat, sameFormat, type Size } from '../../frame/format.ts';
import { InputError } from '../../input-error.ts';
import { BorrowedFrame } from '../../ffmpeg/borrowed-frame.ts';
import type { AvFrame } from '../../ffmpeg/ffmpeg.ts';
import { Filter } from '../../ffmpeg/filter-graph.ts';
import { describeFrame, FramePool } from '../../ffmpeg/frame-pool.ts';
import type { Picture } from '../../ffmpeg/picture.ts';
import { hasAlpha, isYuv, pixelFormatName } from '../../ffmpeg/pixel-formats.ts';
import type { Encoding } from './encoding.ts';

export interface FinishOptions {
  /** Put the original to the left of the result. */
  readonly compare?: boolean;
  /** The result is a still or an animation: colours need no tags, and viewers assume square pixels. */
  readonly image: boolean;
  /** The input is a still, so its pixel aspect is a print density that no viewer applies. */
  readonly fromStill?: boolean;
  readonly warn: (message: string) => void;
}

/** With few cores, all are busy already and another thread only adds switches. */
const SPARE_CORES = availableParallelism() >= 4;

/** A palette is chosen from at most this many rows and columns. */
const PALETTE_SIDE = 320;

type Carried = Pick<AvFrame, 'pts' | 'duration' | 'colorPrimaries' | 'colorTrc'>;

/**
 * Makes enhanced frames into what the encoder takes. Usually the engine has written that already: x264 then borrows the
 * frame where it lies, and other encoders get a copy. Otherwise the copy is flattened onto a background, and filters
 * put the original beside it, square its pixels, or give it a palette or a format that the engines do not write.
 */
export class Finisher implements Disposable {
  /** The format to ask the engine for. */
  readonly pixels: PixelFormat;
  readonly encoding: Encoding;
  readonly #options: FinishOptions;
  readonly #flattens: boolean;
  readonly #pool = new FramePool();
  /** Of the frames inside the graph: some filters drop these. */
  readonly #carried: Carried[] = [];
  readonly #filter = new Filter();
  #hasFiltered = false;

  constructor(source: PixelFormat, encoding: Encoding, options: FinishOptions) {
    this.encoding = encoding;
    this.#options = options;
    this.#flattens = hasAlpha(source.layout) && !hasAlpha(encoding.pixels.layout);
    this.pixels = this.#flattens ? { ...encoding.pixels, layout: 'rgba', depth: 8, range: 'full' } : encoding.pixels;
  }

  /** For a video encoder: the frame where it lies, if it needs no change. */
  borrow(enhanced: EnhancedFrame, source: Picture): BorrowedFrame | undefined {
    const { format } = enhanced;
    if (this.#flattens || this.#hasFiltered || !sameFormat(format, { ...format, ...evenSize(format) }))
      return undefined;
    const frame = BorrowedFrame.of(enhanced);
    return frame && describeFrame(frame, enhanced, source);
  }

  /** The caller frees the results. */
  async finish(enhanced: EnhancedFrame, source: Picture): Promise<AvFrame[]> {
    const { image, compare, warn } = this.#options;
    const { codec, even, shortestSide = 1 } = this.encoding;
    const { width, height } = enhanced.format;
    if (Math.min(width, height) < shortestSide) {
      throw new InputError(`${width}x${height} is too small for ${codec}, which needs ${shortestSide} pixels a side`);
    }
    const frame = await this.#pool.copy([enhanced], source, { even, keepUntagged: image, offThread: SPARE_CORES });
    if (this.#flattens && flatten(frame, image ? 255 : 0)) {
      warn(`transparency cannot be carried, and was filled with ${image ? 'white' : 'black'}`);
    }
    const filters = this.#filters(frame, source.av, enhanced.format);
    if (!filters) return [frame];

    using _filtered = frame;
    this.#hasFiltered = true;
    const { pts, duration, colorPrimaries, colorTrc } = frame;
    this.#carried.push({ pts, duration, colorPrimaries, colorTrc });
    return this.#restore(await this.#filter.run(filters, compare ? [source.av, frame] : [frame], frame.timeBase));
  }

  async drain(): Promise<AvFrame[]> {
    return this.#restore(await this.#filter.drain());
  }

  #restore(frames: AvFrame[]): AvFrame[] {
    return frames.map((frame) => Object.assign(frame, this.#carried.shift()));
  }

  #filters(frame: AvFrame, original: AvFrame, unpadded: Size): string {
    const { pixelFormat, pixels } = this.encoding;
    const { num, den } = frame.sampleAspectRatio;
    const filters: string[] = [];
    if (this.#options.compare) filters.push(sideBySide(original, frame, unpadded, this.pixels));
    if (this.#options.image && !this.#options.fromStill && num !== den) {
      filters.push(num > den ? `scale=round(iw*${num}/${den}):ih` : `scale=iw:round(ih*${den}/${num})`, 'setsar=1');
    }
    if (pixelFormat === 'pal8') {
      // A palette for each frame: one for the whole clip would hold every frame in memory.
      const sample = `scale=${Math.min(frame.width, PALETTE_SIDE)}:${Math.min(frame.height, PALETTE_SIDE)}:flags=neighbor`;
      filters.push(`split[a][b];[a]${sample},palettegen=stats_mode=single[palette];[b][palette]paletteuse=new=1`);
    } else if (filters.length > 0 || pixelFormat !== pixelFormatName(frame.format)) {
      filters.push(convertTo(pixelFormat, pixels));
    }
    return filters.join();
  }

  [Symbol.dispose](): void {
    this.#filter[Symbol.dispose]();
    this.#pool[Symbol.dispose]();
  }
}

function convertTo(pixelFormat: string, { layout, matrix, range }: PixelFormat): string {
  const space = { bt601: 'bt470bg', bt709: 'bt709', bt2020: 'bt2020nc' }[matrix];
  const tags = isYuv(layout) ? `:color_spaces=${space}:color_ranges=${range === 'full' ? 'pc' : 'tv'}` : '';
  return `format=pix_fmts=${pixelFormat}${tags}`;
}

/** The original is scaled to the result's height, since stages may have changed the size. */
function sideBySide(original: AvFrame, result: AvFrame, unpadded: Size, pixels: PixelFormat): string {
  const [from, to] = [original.sampleAspectRatio, result.sampleAspectRatio];
  const unchanged = unpadded.width === original.width && unpadded.height === original.height;
  const scaled = (original.width * from.num * to.den * result.height) / (from.den * to.num * original.height);
  const width = unchanged ? result.width : 2 * Math.ceil(scaled / 2);
  // Subsampled chroma cannot be joined at an odd column.
  const odd = width % 2 === 1 && isYuv(pixels.layout);
  const common = convertTo(odd ? 'yuva444p16le' : pixelFormatName(result.format), pixels);
  const left = `[in0]scale=${width}:${result.height},setsar=${to.num}/${to.den}:max=65535,${common}[left]`;
  return `${left};[in1]${common}[right];[left][right]hstack`;
}

/** Blends 8-bit RGBA onto a grey level, and says whether any pixel was transparent. */
function flatten(frame: AvFrame, background: number): boolean {
  const { width, height } = frame;
  const [[data], [stride]] = [frame.data!, frame.linesize];
  let found = false;
  for (let y = 0; y < height; y++) {
    for (let at = y * stride, end = at + 4 * width; at < end; at += 4) {
      const alpha = data[at + 3];
      if (alpha === 255) continue;
      found = true;
      for (let i = at; i < at + 3; i++) data[i] = (data[i] * alpha + background * (255 - alpha)) / 255 + 0.5;
      data[at + 3] = 255;
    }
  }
  return found;
}
