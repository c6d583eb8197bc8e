import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll } from 'vitest';
import { createEngine, processFile, type ProcessFileOptions } from '../../index.ts';

export const BARS = '-f lavfi -i testsrc2=s=96x64:r=10:d=2';
export const TONE = '-f lavfi -i sine=d=2';
/** Frame N is flat at level 12 + 4N, so a frame can be told from its neighbours after encoding. */
export const counter = (seconds: number) => `-f lavfi -i color=s=64x48:r=10:d=${seconds},format=gray,geq=lum=12+4*N`;

function run(program: string, args: string[]) {
  return execFileSync(program, ['-v', 'error', ...args], { maxBuffer: 1 << 28, stdio: 'pipe' });
}

/** A folder for one test file, with inputs made by the system's ffmpeg, and one warm engine. */
export function workspace() {
  const folder = mkdtempSync(join(tmpdir(), 'imenhance-test-'));
  const engine = createEngine({ engine: 'cpu', threads: 1 });
  afterAll(async () => {
    await (await engine).close();
    rmSync(folder, { recursive: true });
  });
  const path = (name: string) => {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    return join(folder, name);
  };
  let outputs = 0;
  return {
    folder,
    engine,
    path,
    make(name: string, args: string) {
      run('ffmpeg', ['-y', ...args.split(' '), `file:${path(name)}`]);
      return path(name);
    },
    /** Processes into a new file with this extension, by default without enhancing. */
    async convert(input: string, extension: string, options: ProcessFileOptions = {}) {
      const output = path(`output-${outputs++}.${extension}`);
      return { output, ...(await processFile(input, output, { preset: 'none', engine, ...options })) };
    },
  };
}

export function probe(path: string) {
  const sections = ['-show_streams', '-show_format', '-show_chapters', '-show_packets'];
  const { streams, format, chapters, packets } = JSON.parse(
    String(run('ffprobe', ['-of', 'json', ...sections, `file:${path}`])),
  );
  for (const stream of streams) {
    const own = packets.filter((packet) => packet.stream_index === stream.index);
    stream.times = own.map((packet) => Number(packet.pts_time)).sort((a, b) => a - b);
  }
  const ofType = (type: string) => streams.filter((stream) => stream.codec_type === type);
  return {
    streams,
    format,
    chapters,
    video: ofType('video')[0],
    audio: ofType('audio'),
    subtitles: ofType('subtitle'),
  };
}

/** Every frame as a player shows it. */
export function pixels(path: string, format = 'rgb24', before: string[] = []) {
  const exact = ['-sws_flags', 'bicubic+accurate_rnd+full_chroma_int', '-fps_mode', 'passthrough'];
  return run('ffmpeg', [
    ...before,
    '-i',
    `file:${path}`,
    '-map',
    '0:v:0',
    ...exact,
    '-pix_fmt',
    format,
    '-f',
    'rawvideo',
    '-',
  ]);
}

/** The number of each frame of a `counter` clip. */
export function frameNumbers(path: string) {
  const data = pixels(path, 'gray');
  return Array.from({ length: data.length / (64 * 48) }, (_, i) => Math.round((data[i * 64 * 48 + 1000] - 12) / 4));
}

export function extract(path: string, args: string) {
  return run('ffmpeg', ['-i', `file:${path}`, ...args.split(' '), '-']);
}

export function meanDifference(a: Uint8Array, b: Uint8Array) {
  return a.length === b.length ? a.reduce((sum, value, i) => sum + Math.abs(value - b[i]), 0) / a.length : Infinity;
}

export const range = (from: number, to: number) => Array.from({ length: to - from }, (_, i) => from + i);
export const rounded = (times: number[]) => times.map((time) => Math.round(time * 1000) / 1000 + 0);
