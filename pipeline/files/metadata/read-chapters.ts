import { AV_LOG_INFO } from 'node-av/constants';
import { Log } from 'node-av/lib';
import { randomUUID } from 'node:crypto';
import { locks } from 'node:worker_threads';
import type { Demuxer } from '../../ffmpeg/demuxer.ts';

export interface Chapter {
  /** Seconds. */
  readonly start: number;
  readonly end: number;
  readonly title: string;
}

/**
 * node-av does not expose chapters, so FFmpeg is made to describe the input to its log, as `ffprobe` does, and they are
 * read from that. There is one log for the whole process, hence the lock. Call before reading packets.
 */
export async function readChapters(input: Demuxer): Promise<Chapter[]> {
  const messages = await locks.request('imenhance: FFmpeg log', () => describeInput(input));
  const chapters: { start: number; end: number; title: string }[] = [];
  let inTitle = false;
  // Each message is one call to the log: a label, or the value that follows one.
  for (let i = messages.indexOf('  Chapters:'); i >= 0 && i < messages.length; i++) {
    const message = messages[i];
    const chapter = chapters.at(-1);
    const [, edge, seconds] = /^(start|end) (-?[\d.]+)/.exec(message) ?? [];
    if (/^ {2}(Stream|Program) /.test(message)) break;
    if (edge === 'start') chapters.push({ start: Number(seconds), end: Number(seconds), title: '' });
    else if (edge && chapter) chapter.end = Number(seconds);
    else if (/^( {8}\S.*|\n +): $/.test(message)) {
      const continues = message.startsWith('\n');
      if (!continues) inTitle = /^ +title *: $/i.test(message);
      const value = messages[++i];
      if (inTitle && chapter) chapter.title += continues ? `\n${value}` : value;
    }
  }
  return chapters;
}

async function describeInput(input: Demuxer): Promise<string[]> {
  const messages: string[] = [];
  const end = randomUUID();
  // The log's callback does not keep the process alive.
  using _keepAlive = setInterval(() => {}, 1000);
  const { promise: ended, resolve } = Promise.withResolvers<void>();
  Log.setCallback((_, message) => (message === end ? resolve() : messages.push(message)), { maxLevel: AV_LOG_INFO });
  using _callback = { [Symbol.dispose]: () => Log.setCallback(null) };
  input.context.dumpFormat(0, '', false);
  Log.log(AV_LOG_INFO, end);
  await ended;
  return messages;
}
