import { AVERROR_EINVAL, AVERROR_EOF, AVERROR_INVALIDDATA, AVIO_FLAG_READ } from 'node-av/constants';
import { IOContext } from 'node-av/lib';
import { createWriteStream } from 'node:fs';
import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { extname, join, resolve } from 'node:path';
import { addAbortSignal, type Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type PQueue from 'p-queue';
import { InputError } from '../../input-error.ts';
import { check, MediaError } from '../../ffmpeg/ffmpeg.ts';
import { Demuxer, type DemuxerOptions } from '../../ffmpeg/demuxer.ts';

const PIPE_BUFFER_BYTES = 256 * 1024;

/** A read that waits for a stream holds a thread of libuv's pool. One must stay free, since a stream may need it. */
let waitingReads: PQueue | undefined;
const WAITING_READS = Math.max((Number(process.env.UV_THREADPOOL_SIZE) || 4) - 1, 1);

/** Opens a local file by its literal name. Its content cannot open anything else. Errors do not repeat the name. */
export async function openFile(path: string, options: DemuxerOptions = {}): Promise<Demuxer> {
  const io = new IOContext();
  check(await io.open2(`file:${resolve(path)}`, AVIO_FLAG_READ), 'cannot open it');
  const extension = /^\.\w+$/.exec(extname(path))?.[0].toLowerCase() ?? '';
  const closeIo = async (): Promise<void> => {
    io.closepSync();
    await options.closeIo?.();
  };
  return openConfined(extension, { ...options, io, closeIo, singleImage: !/^\.mjpe?g$/.test(extension) });
}

/** Opens piped media, and destroys the stream when done. */
export async function openStream(stream: Readable, signal?: AbortSignal): Promise<Demuxer> {
  if (signal) addAbortSignal(signal, stream);
  const chunks: AsyncIterator<Buffer> = stream[Symbol.asyncIterator]();
  const next = async (): Promise<Buffer | undefined> => (await chunks.next()).value;
  let held: Buffer | undefined = await next();
  if (held && needsSeeking(held)) return spool(held, next, signal);

  const { default: Queue } = await import('p-queue');
  waitingReads ??= new Queue({ concurrency: WAITING_READS });
  const io = new IOContext();
  io.allocContextWithCallbacks(PIPE_BUFFER_BYTES, 0, async (size) => {
    if (held?.length === 0) held = await next();
    if (!held) return AVERROR_EOF;
    const piece = held.subarray(0, size);
    held = held.subarray(size);
    return piece;
  });
  const closeIo = (): void => io.freeContext();
  return openConfined('', { io, queue: waitingReads, closeIo, signal, onInterrupt: () => stream.destroy() });
}

/** An unfragmented MP4 or MOV may keep its index at the end. */
function needsSeeking(head: Buffer): boolean {
  return /^(ftyp|mdat|wide|moov)$/.test(head.toString('latin1', 4, 8)) && !head.includes('mvex');
}

async function spool(head: Buffer, next: () => Promise<Buffer | undefined>, signal?: AbortSignal): Promise<Demuxer> {
  const { path: folder, remove } = await mkdtempDisposable(join(tmpdir(), 'imenhance-'));
  try {
    const path = join(folder, 'input');
    await pipeline(async function* () {
      for (let chunk: Buffer | undefined = head; chunk; chunk = await next()) yield chunk;
    }, createWriteStream(path));
    return await openFile(path, { signal, closeIo: remove });
  } catch (error) {
    await remove();
    throw error;
  }
}

/**
 * The demuxer gets open bytes, a neutral name and no protocol at all, so a playlist, a concat script or a reference
 * movie reaches nothing, and `%d` in a name is no pattern.
 */
async function openConfined(extension: string, options: DemuxerOptions): Promise<Demuxer> {
  const notMedia = new InputError('it is not a video or picture, or its header is missing or damaged');
  let input: Demuxer;
  try {
    input = await Demuxer.open(`input${extension}`, { ...options, options: { protocol_whitelist: 'none' } });
  } catch (error) {
    const unreadable = [AVERROR_INVALIDDATA, AVERROR_EOF, AVERROR_EINVAL] as number[];
    throw error instanceof MediaError && unreadable.includes(error.code) ? notMedia : error;
  }
  // FFmpeg would render any text file as a terminal session.
  if (!/^(tty|bin|xbin|adf|idf)$/.test(input.format)) return input;
  await input.close();
  throw notMedia;
}
