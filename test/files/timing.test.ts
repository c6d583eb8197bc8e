import * as fc from 'fast-check';
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { AV_NOPTS_VALUE } from 'node-av/constants';
import { expect, test } from 'vitest';
import { allocateFrame } from '../../pipeline/ffmpeg/ffmpeg.ts';
import { FrameClock } from '../../pipeline/files/read/frame-clock.ts';
import { CLI } from '../support/server.ts';
import { counter, extract, frameNumbers, probe, range, rounded, TONE, workspace } from './media.ts';

const { make, convert, path } = workspace();
const H264 = '-c:v libx264 -pix_fmt yuv420p -crf 5';
const tenths = (from: number, to: number) => range(from, to).map((i) => i / 10);

test.each(['mp4', 'mkv', 'webm', 'gif'])('a variable rate keeps its times in %s', async (extension) => {
  const input = make('vfr.mkv', `${counter(3)} -vf select=lt(n\\,10)+not(mod(n\\,4)) -fps_mode vfr ${H264}`);
  const { output } = await convert(input, extension, { crf: 5 });
  expect(rounded(probe(output).video.times)).toEqual(rounded(probe(input).video.times));
  expect(frameNumbers(output)).toEqual(frameNumbers(input));
});

test('video that starts late stays late, and the sound stays put', async () => {
  const input = make('late.mp4', `${TONE} -itsoffset 1 ${counter(1)} -map 0 -map 1 -fps_mode passthrough ${H264}`);
  const { video, audio } = probe((await convert(input, 'mp4')).output);
  expect(rounded(video.times)).toEqual(tenths(10, 20));
  expect(audio[0].times).toEqual(probe(input).audio[0].times);
});

test('frames that an edit list hides stay hidden', async () => {
  const whole = make('whole.mp4', `${counter(2)} ${H264}`);
  const { output } = await convert(make('edited.mp4', `-ss 0.5 -i ${whole} -c copy`), 'mp4', { crf: 5 });
  expect(frameNumbers(output)).toEqual(range(5, 20));
  expect(probe(output).video.times[0]).toBe(0);
});

test.each([
  ['raw.h264', H264],
  ['raw.mjpeg', '-q 1'],
  ['b-frames.avi', H264],
  ['b-frames.mpg', '-c:v mpeg2video -bf 2 -q 1'],
])('%s gets every frame once, evenly spaced', async (name, codec) => {
  const { output } = await convert(make(name, `${counter(2)} ${codec}`), 'mp4', { crf: 5 });
  expect(frameNumbers(output)).toEqual(range(0, 20));
  const { times } = probe(output).video;
  expect(new Set(rounded(times.slice(1).map((time, i) => time - times[i]))).size).toBe(1);
});

test('repeated timestamps lose no frame and cause no drift', async () => {
  const input = make('repeats.mkv', `${counter(1)} -c:v ffv1 -bsf:v setts=ts=200*trunc(N/2)`);
  const { output } = await convert(input, 'mp4', { crf: 5 });
  expect(frameNumbers(output)).toEqual(range(0, 10));
  expect(rounded(probe(output).video.times).slice(-2)).toEqual([0.8, 0.801]);
});

test.each([
  [[500, 20, 9000], 'mp2'],
  [[0, 0, 0], 'ac3'],
  [[0, 0, 0], 'aac'],
])('transport streams that start at %j, joined end to end, play on one clock (%s)', async (offsets, sound) => {
  const part = (offset: number) =>
    readFileSync(make('part.m2ts', `${counter(2)} ${TONE} ${H264} -c:a ${sound} -output_ts_offset ${offset}`));
  writeFileSync(path('joined.ts'), Buffer.concat(offsets.map(part)));
  const { output, frames } = await convert(path('joined.ts'), 'mp4');
  const { video, audio, format } = probe(output);
  expect(frames).toBe(60);
  expect(video.times[0]).toBeLessThan(0.1);
  expect(Number(format.duration)).toBeCloseTo(6, 0);
  expect(Math.abs(audio[0].times.at(-1) - video.times.at(-1))).toBeLessThan(0.25);
});

test('sound that pauses in a transport stream moves no picture', async () => {
  const sound = '-f lavfi -i sine=d=14 -af aselect=lt(t\\,1)+gt(t\\,13) -c:a aac -pes_payload_size 0';
  const input = make('pause.ts', `-f lavfi -i color=s=64x48:r=10:d=14 ${sound} ${H264}`);
  const { video, audio } = probe((await convert(input, 'mkv')).output);
  expect(video.times.at(-1) - video.times[0]).toBeCloseTo(13.9);
  expect(audio[0].times.at(-1)).toBeCloseTo(14, 0);
});

test('a last frame that claims to last for hours does not', async () => {
  const input = make('endless.mp4', `${counter(1)} ${H264} -bf 0 -bsf:v setts=duration=1024+eq(N\\,9) -use_editlist 0`);
  const bytes = readFileSync(input);
  // The second run of the sample table, and the lengths in the movie and media headers.
  for (const [box, offset] of Object.entries({ stts: 24, mvhd: 20, mdhd: 20 })) {
    bytes.writeUInt32BE(2e9, bytes.lastIndexOf(box) + offset);
  }
  writeFileSync(input, bytes);
  expect(Number(probe(input).format.duration)).toBeGreaterThan(100_000);
  expect(Number(probe((await convert(input, 'mp4')).output).format.duration)).toBeCloseTo(1);
});

test.each(['mp4', 'mkv', 'ts', 'h264'])('start and duration cut %s to the frame', async (extension) => {
  const sound = extension === 'h264' ? '' : ' -f lavfi -i sine=d=6 -c:a aac';
  const input = make(`long.${extension}`, `${counter(6)}${sound} ${H264} -g 12`);
  const { output, warnings } = await convert(input, 'mp4', { start: 2.95, duration: 1.5, crf: 5 });
  expect(frameNumbers(output)).toEqual(range(30, 45));
  expect(warnings).toEqual([]);
  if (sound) expect(extract(output, '-ar 1000 -f u8').length / 1000).toBeCloseTo(1.5, 1);
  await expect(convert(input, 'mp4', { start: 60 })).rejects.toThrow('no frame after 60 s');
});

test.each([1, 2])('HEVC of %i frames keeps its times, whatever is in fresh memory', (frames) => {
  const [input, output] = [make('few.mp4', `${counter(1)} -frames:v ${frames} ${H264}`), path(`few-${frames}.mp4`)];
  const args = ['process', input, '-o', output, '--codec', 'hevc', '--preset', 'none', '--engine', 'cpu'];
  execFileSync(process.execPath, [CLI, ...args], { env: { ...process.env, MALLOC_PERTURB_: '165' }, stdio: 'pipe' });
  expect(rounded(probe(output).video.times)).toEqual(tenths(0, frames));
});

test('any timestamps come out rising, and sound ones unchanged', async () => {
  const stamps = fc.array(fc.option(fc.bigInt({ min: -50n, max: 5000n })), { maxLength: 30 });
  const stamp = (values: (bigint | null)[]) => {
    const clock = new FrameClock({ num: 1, den: 1000 }, { num: 25, den: 1 });
    return values.map((value) => {
      using frame = Object.assign(allocateFrame(), { pts: value ?? AV_NOPTS_VALUE });
      clock.stamp(frame);
      expect(frame.duration).toBeGreaterThan(0n);
      return frame.pts;
    });
  };
  await fc.assert(
    fc.property(stamps, (values) => {
      const times = stamp(values);
      expect(times.every((time, i) => i === 0 || time > times[i - 1])).toBe(true);
      expect(stamp(times)).toEqual(times);
    }),
    { seed: 1 },
  );
});
