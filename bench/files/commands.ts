import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

/** A program and its arguments. */
export type Command = readonly string[];

const ROUNDS = Number(process.env.ROUNDS ?? 3);

/** The closest that FFmpeg's filters come to the classic chain. */
export const PEER_FILTERS = ['-vf', 'normalize=independence=0,unsharp,gblur'];

export const DENOISING_PEER_FILTERS = ['-vf', `hqdn3d,${PEER_FILTERS[1]}`];

export function run([program, ...args]: Command): string {
  return execFileSync(program, args, { encoding: 'utf8', stdio: 'pipe', maxBuffer: 1 << 28 });
}

export function ffmpeg(...args: string[]): Command {
  return ['ffmpeg', '-v', 'error', '-nostdin', '-y', ...args];
}

/** The built command. Benchmarks run from the package's root. */
export function imenhance(...args: string[]): Command {
  return [process.execPath, resolve('dist/command/main.js'), 'process', '--overwrite', ...args];
}

/** The same job for ffmpeg: the same encoder settings, every frame once, and the sound copied. */
export function ffmpegJob(input: string, output: string, preset: string, filters: readonly string[]): Command {
  const encoder = ['-c:v', 'libx264', '-preset', preset, '-crf', '18', '-pix_fmt', 'yuv420p'];
  const rest = ['-fps_mode', 'passthrough', '-c:a', 'copy', '-movflags', '+faststart'];
  return ffmpeg('-i', input, ...filters, ...encoder, ...rest, output);
}

/** Dim, moving and noisy, at a camera's bitrate. */
export function generateClip(path: string, size: string, seconds: number): string {
  const picture = `testsrc2=s=${size}:r=30:d=${seconds},eq=brightness=-0.25:contrast=0.5,noise=alls=6:allf=t`;
  const encoder = ['-c:v', 'libx264', '-preset', 'veryfast', '-b:v', '6M'];
  run(ffmpeg('-f', 'lavfi', '-i', picture, '-f', 'lavfi', '-i', `sine=d=${seconds}`, ...encoder, path));
  return path;
}

export function countFrames(path: string): number {
  return run(ffmpeg('-i', path, '-map', '0:v:0', '-c', 'copy', '-f', 'framecrc', '-')).match(/^0,/gm)?.length ?? 0;
}

export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'imenhance-bench-'));
  process.on('exit', () => rmSync(folder, { recursive: true }));
  return folder;
}

/** Median seconds of each entry: a function, or commands to run one after another. The entries take turns, so drift hits all alike. */
export async function race<Name extends string>(
  entries: Record<Name, readonly Command[] | (() => Promise<unknown>)>,
  rounds = ROUNDS,
): Promise<Record<Name, number>> {
  const names = Object.keys(entries) as Name[];
  const times = names.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [i, name] of names.entries()) {
      const start = performance.now();
      const entry = entries[name];
      if (typeof entry === 'function') await entry();
      else entry.forEach(run);
      times[i].push((performance.now() - start) / 1000);
    }
  }
  const medians = names.map((name, i) => [name, times[i].sort((a, b) => a - b)[rounds >> 1]]);
  return Object.fromEntries(medians);
}

export function printRace(title: string, seconds: Record<string, number>, peer: string): void {
  console.log(`\n${title}`);
  for (const [name, time] of Object.entries(seconds)) {
    console.log(
      `  ${name.padEnd(24)}${time.toFixed(2).padStart(7)} s${(seconds[peer] / time).toFixed(2).padStart(7)}x`,
    );
  }
}
