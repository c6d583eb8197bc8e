import ffmpeg from 'fluent-ffmpeg';
import { PassThrough } from 'node:stream';
import { openStream } from '../../files/read/open-file.ts';
import { DemuxedFeed } from './demuxed-feed.ts';
import { type Feed, SourceError } from './feed.ts';

/** Raw frames cost no encode and lose nothing. The user's own output options come later, and so override these. */
const OUTPUT = ['-c:v', 'rawvideo', '-c:a', 'pcm_s16le', '-sn', '-dn', '-flush_packets', '1'];

/** Runs the user's own ffmpeg, from `FFMPEG_PATH` or the path, and reads NUT from it. `args` hold at least one `-i`. */
export async function openFfmpegFeed(args: readonly string[], signal: AbortSignal): Promise<Feed> {
  const at = args.lastIndexOf('-i');
  // An array of options would be split again at spaces; separate arguments are not.
  const command = ffmpeg(args[at + 1])
    .inputOptions('-nostdin', '-v', 'error', ...args.slice(0, at))
    .outputOptions(...OUTPUT, ...args.slice(at + 2), '-f', 'nut');
  const output = new PassThrough();
  const ended = new Promise<SourceError | undefined>((resolve) => {
    command.on('end', () => resolve(undefined));
    command.on('error', (error, _stdout, stderr) => {
      resolve(new SourceError('failed', explain(error, stderr ?? '')));
      output.end();
    });
  });
  const stop = (): void => void command.kill('SIGKILL');
  signal.addEventListener('abort', stop);
  command.on('start', () => signal.aborted && stop());
  command.pipe(output);
  try {
    // Without `-re` a file or a generator runs as fast as it is read.
    const paced = !args.includes('-re') && !isLive(args);
    return new DemuxedFeed(await openStream(output, signal), signal, { paced, onClose: async () => stop() });
  } catch (error) {
    signal.throwIfAborted();
    // An ffmpeg that has stopped knows why. One that still runs is sending something other than video.
    if (output.writableEnded) throw (await ended) ?? error;
    stop();
    throw error;
  }
}

/** Whether the input sets its own pace: a network stream, or a capture device, which always needs `-f`. */
function isLive(args: readonly string[]): boolean {
  const at = args.indexOf('-i');
  const format = args.slice(0, at).includes('-f') ? args[args.indexOf('-f') + 1] : undefined;
  if (format) return !['lavfi', 'concat', 'image2', 'hls'].includes(format);
  return /^(\w+:\/\/|\/dev\/)/.test(args[at + 1]) && !/\.(m3u8|mp4)\b/.test(args[at + 1]);
}

/** ffmpeg's last words, without any URL, whose path may be a secret. */
function explain(error: Error, stderr: string): string {
  if (/Cannot find ffmpeg|ENOENT/.test(error.message) && !stderr)
    return 'ffmpeg is not installed: put it on the path, or set FFMPEG_PATH';
  const line = stderr.trim().split('\n').at(-1);
  return `ffmpeg failed: ${line?.replaceAll(/\w+:\/\/\S+/g, '***') || 'it gave no reason'}`;
}
