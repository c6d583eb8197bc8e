import { stat } from 'node:fs/promises';
import { createReadStream, fstatSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { InputError } from '../../input-error.ts';
import { type AvFrame, type Packet, rational, type Ratio } from '../../ffmpeg/ffmpeg.ts';
import type { Demuxer, DemuxerOptions } from '../../ffmpeg/demuxer.ts';
import { type Chapter, readChapters } from '../metadata/read-chapters.ts';
import { openFile, openStream } from './open-file.ts';
import { type Picture, toPictures } from '../../ffmpeg/picture.ts';
import { decodeFrames, type ReadOptions, readPictures } from './read-pictures.ts';
import { Timeline } from './timeline.ts';
import { DamageLog, formatTime } from './damage-log.ts';
import type { JobOptions } from '../job-options.ts';
import { parseSequence } from '../sequence.ts';
import { identity, statIfExists } from '../identity.ts';

/** What a job reads: a file, a pipe or an image sequence, cut to the job's start and duration. */
export interface Source extends AsyncDisposable {
  /** Undefined for a sequence. */
  readonly input?: Demuxer;
  /** The `identity` of each file that is read. */
  readonly files: ReadonlySet<string>;
  readonly frameRate: Ratio;
  /** The expected length in seconds, which may be false. */
  readonly duration?: number;
  chapters(): Promise<Chapter[]>;
  pictures(carry: (packet: Packet) => Promise<void> | void): AsyncIterable<Picture>;
}

export interface SourceContext extends Pick<DemuxerOptions, 'signal' | 'blocking'>, Pick<ReadOptions, 'times'> {
  readonly warn: (message: string) => void;
  /** Masks are shares of the frame, so black bars around a later picture would move it from under them. */
  readonly masked?: boolean;
}

/** A name with `%04d` in it is a sequence only if no file has that very name. */
export async function openSource(
  from: string | Readable,
  options: JobOptions,
  context: SourceContext,
): Promise<Source> {
  if (typeof from !== 'string') {
    // Standard input may be redirected from the very file that is named as the destination.
    const files =
      'fd' in from && typeof from.fd === 'number' ? [await identity('', fstatSync(from.fd, { bigint: true }))] : [];
    return fileSource(await openStream(from, context.signal), files, options, context);
  }
  const stats = await statIfExists(from);
  if (stats?.isDirectory()) throw new InputError('it is a folder');
  if (stats?.isFile() && stats.size === 0n) throw new InputError('the file is empty');
  if (stats) {
    const input = await (stats.isFile() ? openFile(from, context) : openStream(createReadStream(from), context.signal));
    return fileSource(input, [await identity(from, stats)], options, context);
  }
  const paths = (await parseSequence(from)?.list()) ?? [];
  if (paths.length === 0) throw new InputError('no such file');
  return sequenceSource(paths, options, context);
}

function fileSource(
  input: Demuxer,
  files: string[],
  options: JobOptions,
  { times, warn, masked }: SourceContext,
): Source {
  const cut = input.still ? {} : options;
  const { start = 0, duration = Infinity } = cut;
  const length = Math.min(duration, (input.duration ?? Infinity) - start);
  return {
    input,
    files: new Set(files),
    frameRate: input.frameRate,
    duration: length > 0 && length < Infinity ? length : undefined,
    async chapters() {
      const place = (time: number): number => Math.min(Math.max(time - Math.max(input.start, 0) - start, 0), duration);
      const all = await readChapters(input);
      const moved = all.map((chapter) => ({ ...chapter, start: place(chapter.start), end: place(chapter.end) }));
      // A chapter that was outside the cut has shrunk to nothing at one of its ends.
      return moved.filter((chapter) => chapter.start < duration && (chapter.end > 0 || start === 0));
    },
    async *pictures(onPacket) {
      const damage = new DamageLog();
      using timeline = new Timeline(input, cut, {
        onDamage: (time) => damage.add(time),
        onCutShort: (time, declared) => {
          warn(`it ends at ${formatTime(time)} but declares ${formatTime(declared)}, so it may have been cut short`);
        },
      });
      const { read, keep, damaged: onDamage } = timeline;
      yield* readPictures(input, {
        read,
        keep,
        origin: -start,
        onDamage,
        onPacket,
        times,
        keepSize: true,
        stretch: masked,
      });
      const warning = damage.describe(input.still);
      if (warning) warn(warning);
    },
    [Symbol.asyncDispose]: () => input.close(),
  };
}

async function sequenceSource(all: string[], options: JobOptions, context: SourceContext): Promise<Source> {
  const { fps = 25, start = 0, duration = Infinity } = options;
  const paths = all.slice(Math.round(start * fps), Math.round((start + duration) * fps));
  // 29.97 means 30000/1001.
  const ntsc = Math.round(fps * 1.001);
  const isNtsc = !Number.isInteger(fps) && Math.abs(ntsc / 1.001 - fps) < 0.005;
  const frameRate = isNtsc ? { num: ntsc * 1000, den: 1001 } : { num: Math.round(fps * 1000), den: 1000 };
  const [timeBase, step] = [rational({ num: 1, den: frameRate.num }), BigInt(frameRate.den)];

  async function* frames(): AsyncGenerator<AvFrame> {
    for (const [i, path] of paths.entries()) {
      const onDamage = (): undefined => void context.warn(`${path} is damaged`);
      await using input = await openFile(path, context).catch((error: unknown) =>
        error instanceof InputError ? onDamage() : Promise.reject(error),
      );
      if (!input) continue;
      for await (const frame of decodeFrames(input, { times: context.times, onDamage })) {
        yield Object.assign(frame, { timeBase, pts: BigInt(i) * step, duration: step });
        break;
      }
    }
  }
  return {
    files: new Set(await Promise.all(all.map(async (path) => identity(path, await stat(path, { bigint: true }))))),
    frameRate,
    duration: paths.length / fps,
    chapters: async () => [],
    pictures: () => toPictures(frames(), { keepSize: true, stretch: context.masked }),
    [Symbol.asyncDispose]: async () => {},
  };
}
