import type { Writable } from 'node:stream';
import { InputError } from '../../input-error.ts';
import { send } from '../../ffmpeg/send.ts';
import { CONTAINERS, FORMAT_NAMES, type FormatName, formatOf, isStillFormat } from './formats.ts';
import { StillWriter } from './still-writer.ts';
import { VideoWriter } from './video-writer.ts';
import type { Writer, WriterOptions } from './writer.ts';
import type { JobOptions } from '../job-options.ts';
import { parseSequence } from '../sequence.ts';
import type { Source } from '../read/source.ts';
import { checkTarget, type Staging } from '../staging.ts';

/** A video was sent to the name of one still. */
export class ManyFramesError extends InputError {}

export interface Destination {
  readonly writer: Writer;
  /** `frame` is one still taken from a video, `stills` a file for each frame, and `clip` one file for all. */
  readonly kind: 'frame' | 'stills' | 'clip';
  /** Files of the sequence that were there before, and have not been written anew. */
  readonly leftOver?: ReadonlySet<string>;
}

/** The format that the options or the name ask for. Undefined for a stream that is given none. */
export function requestedFormat(to: string | Writable, options: JobOptions): FormatName | undefined {
  if (options.format || typeof to !== 'string') return options.format;
  const format = formatOf(to);
  if (format) return format;
  throw new InputError(`the output ${to} needs one of the extensions ${FORMAT_NAMES.join(', ')}, or a --format`);
}

/** Checks that the target may be written, and sets up its writer. Files go to `staging`. */
export async function openDestination(
  to: string | Writable,
  source: Source,
  staging: Staging,
  options: JobOptions,
  writing: WriterOptions,
): Promise<Destination> {
  const { format } = writing;
  const { input } = source;
  const check = (path: string): Promise<void> => checkTarget(path, source.files, options.overwrite ?? false);
  const stills = (store: (file: Buffer) => Promise<void>): Writer => new StillWriter(store, input, writing);

  const sequence = typeof to === 'string' && isStillFormat(format) && !input?.still ? parseSequence(to) : undefined;
  if (sequence) {
    const leftOver = new Set(await sequence.list());
    for (const path of leftOver) await check(path);
    let count = 0;
    const store = (file: Buffer): Promise<void> => {
      const path = sequence.path(++count);
      leftOver.delete(path);
      return staging.write(path, file);
    };
    return { kind: 'stills', writer: stills(store), leftOver };
  }

  if (typeof to === 'string') await check(to);
  const takesFrame = (options.start ?? options.stack) !== undefined && options.duration === undefined && !input?.still;
  // A piped still is not known to be the only one, but nearly always is.
  const isPipedStill = input?.pictures && !input.seekable;
  const animates =
    (format === 'webp' && !isPipedStill) || (format === 'png' && /^(apng|gif)$/.test(input?.format ?? ''));
  if (CONTAINERS[format] && (!isStillFormat(format) || (animates && !input?.still && !takesFrame))) {
    const tuned = options.crf !== undefined || options.encoderPreset !== undefined;
    const settings = { frameRate: source.frameRate, hardwareSeconds: tuned ? undefined : source.duration };
    const target = typeof to === 'string' ? await staging.add(to) : to;
    const chapters = await source.chapters();
    return { kind: 'clip', writer: new VideoWriter(target, input, { ...writing, ...settings, chapters }) };
  }

  let stored = false;
  const writer = stills(async (file) => {
    if (typeof to !== 'string') return send(to, file, writing.signal);
    if (stored) {
      throw new ManyFramesError(
        `it has many frames: write them all to a name like %04d.${format}, or pick one with --start`,
      );
    }
    stored = true;
    await staging.write(to, file);
  });
  return { kind: takesFrame ? 'frame' : 'stills', writer };
}
