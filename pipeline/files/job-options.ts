import * as z from 'zod';
import { MAX_SIDE } from '../frame/format.ts';
import { InputError } from '../input-error.ts';
import type { Stacking } from '../signal/stacking.ts';
import {
  CONTAINERS,
  type EncodeOptions,
  ENCODER_PRESETS,
  FORMAT_NAMES,
  type FormatName,
  isStillFormat,
  VIDEO_CODECS,
} from './write/formats.ts';

/** How one file is processed. Plain data, so that it can travel in a request or a queue. */
export interface JobOptions extends EncodeOptions {
  /** Default: by the destination's extension. */
  readonly format?: FormatName;
  /** Seconds to skip. */
  readonly start?: number;
  /** Seconds to keep. */
  readonly duration?: number;
  /** Merge this many frames from `start` into one picture, aligned to the first. */
  readonly stack?: number;
  /** The part of that first frame to align by, in pixels. Default: the whole. */
  readonly stackRegion?: Stacking['region'];
  /** 2 merges them at twice the size. */
  readonly stackScale?: Stacking['scale'];
  /** The frame rate of an image sequence. Default: 25. */
  readonly fps?: number;
  /** Put the original to the left of the result. */
  readonly compare?: boolean;
  readonly overwrite?: boolean;
}

const oneOf = <T extends string>(values: readonly [T, ...T[]]): z.ZodType<T> =>
  z.enum(values, { error: `must be one of ${values.join(', ')}` });
const between = (min: number, max: number): z.ZodNumber =>
  z
    .number({ error: `must be a number from ${min} to ${max}` })
    .min(min)
    .max(max);

const whole = (min: number, max: number): z.ZodNumber =>
  z
    .int({ error: `must be a whole number from ${min} to ${max}` })
    .min(min)
    .max(max);

/** Past this many frames, one more would be lost in the rounding of their mean. */
const DEEPEST_STACK = 100_000;
/** In pixels: the shortest side of a region that has enough to align by. */
const SMALLEST_REGION = 8;
/** About 115 days, in seconds. */
const LONGEST = 1e7;

export const jobOptionsSchema = z
  .object({
    format: oneOf(FORMAT_NAMES),
    codec: oneOf(VIDEO_CODECS),
    crf: between(0, 63),
    encoderPreset: oneOf(ENCODER_PRESETS),
    quality: between(1, 100),
    start: between(0, LONGEST),
    duration: between(0.001, LONGEST),
    stack: whole(2, DEEPEST_STACK),
    stackRegion: z.strictObject(
      {
        x: whole(0, MAX_SIDE),
        y: whole(0, MAX_SIDE),
        width: whole(SMALLEST_REGION, MAX_SIDE),
        height: whole(SMALLEST_REGION, MAX_SIDE),
      },
      { error: 'must have x, y, width and height' },
    ),
    stackScale: z.literal([1, 2], { error: 'must be 1 or 2' }),
    fps: between(0.01, 300),
    compare: z.boolean({ error: 'must be true or false' }),
    overwrite: z.boolean({ error: 'must be true or false' }),
  })
  .partial() satisfies z.ZodType<JobOptions>;

/** The job options among `input`'s fields. */
export function parseJobOptions(input: unknown): JobOptions {
  const result = jobOptionsSchema.safeParse(input);
  if (result.success) return result.data;
  const [{ path, message }] = result.error.issues;
  throw new InputError(`${path.join('.')} ${message}`);
}

function checkStack(format: FormatName, { stack, stackRegion, stackScale, duration }: JobOptions): void {
  if (!stack) {
    if (stackRegion || stackScale) throw new InputError("a stack's region and scale need a number of frames to stack");
  } else if (!isStillFormat(format)) {
    throw new InputError(`a stack makes one picture, not ${format}: choose png, tiff, jpg or webp`);
  } else if (duration !== undefined) {
    throw new InputError('stack cannot go with duration: the number of frames says how much to take');
  }
}

/** The options that apply to a format: a folder of photos and clips is given one set for both. */
export function optionsFor(format: FormatName, options: JobOptions): JobOptions {
  checkStack(format, options);
  const codecs = CONTAINERS[format]?.codecs ?? [];
  if (codecs.length === 0) return { ...options, codec: undefined, crf: undefined, encoderPreset: undefined };
  const { codec = codecs[0], crf = 0 } = options;
  if (!codecs.includes(codec)) throw new InputError(`${format} cannot hold ${codec}: it takes ${codecs.join(', ')}`);
  if (crf > 51 && (codec === 'h264' || codec === 'hevc')) throw new InputError(`crf must be at most 51 for ${codec}`);
  return options;
}
