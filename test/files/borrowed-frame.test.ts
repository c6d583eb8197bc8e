import { expect, test } from 'vitest';
import { StepTimes } from '../../pipeline/loop/step-times.ts';
import { BorrowedFrame } from '../../pipeline/ffmpeg/borrowed-frame.ts';
import { formatOf, randomFrame } from '../engines/frames.ts';
import { pixels, probe, workspace } from './media.ts';

const { make, convert, engine } = workspace();

test("a borrowed frame is the engine's memory, and not a copy", async () => {
  await using enhancer = (await engine).createEnhancer({ chain: [] });
  const enhanced = await enhancer.enhance(randomFrame(formatOf('yuv420', 96, 64), 1));
  using frame = BorrowedFrame.of(enhanced);
  enhanced.planes.forEach(({ data }, plane) => (data[0] = plane + 1));
  expect(frame.data.map((plane) => plane[0])).toEqual([1, 2, 3]);
  expect(frame.linesize.slice(0, 3)).toEqual(enhanced.planes.map(({ stride }) => stride));
});

test.each([
  ['96x64', 'yuv420p', true],
  ['250x30', 'yuv420p10le', true],
  ['130x64', 'yuv420p', false],
])('lossless x264 keeps every frame of %s %s (borrowed: %s)', async (size, format, borrows) => {
  const input = make(
    'in.mkv',
    `-f lavfi -i testsrc2=s=${size}:r=25:d=2 -pix_fmt ${format} -c:v ffv1 -colorspace bt709`,
  );
  const profile = { times: new StepTimes() };
  const { output } = await convert(input, 'mkv', { crf: 0, encoderPreset: 'ultrafast', profile });
  const copies = profile.times.list().find(({ step }) => step === 'convert').calls;
  expect(copies < 50).toBe(borrows);
  expect(probe(output).video.times).toEqual(probe(input).video.times);
  const [after, before] = [output, input].map((file) => pixels(file, 'yuv420p'));
  // At 10 bits, CRF 0 is not quite lossless.
  expect(after.length).toBe(before.length);
  expect(after.findIndex((code, at) => Math.abs(code - before[at]) > (format === 'yuv420p' ? 0 : 3))).toBe(-1);
});
