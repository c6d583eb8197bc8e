import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { formatOf, gaussianNoise, paint } from '../engines/frames.ts';
import { seenFrom, shaking, terrain } from '../engines/shaky-scenes.ts';
import { pixels, probe, workspace } from './media.ts';

const { convert, make, path } = workspace();
const format = formatOf('gray', 128, 80);
const [ground, other] = [terrain(1, 6), terrain(2, 6, 16)];
const noise = gaussianNoise(5);
const noisy = (picture) => (x, y) => Math.min(Math.max(picture(x, y) + 8 * noise(), 0), 255);
const first = seenFrom([0, 0], ground, format);
const filmed = (scene = ground) => shaking(16, 4, 1).map((pose) => seenFrom(pose, scene, format));

function clipOf(name, pictures) {
  writeFileSync(path(`${name}.raw`), Buffer.concat(pictures.map((picture) => paint(format, picture).planes[0].data)));
  return make(`${name}.mkv`, `-f rawvideo -pix_fmt gray -s 128x80 -r 10 -i ${path(`${name}.raw`)} -c:v ffv1`);
}

/** The root mean square distance of a result from a picture, in a box of the frames' pixels. */
function errorOf({ output, width }, truth, [left, top, right, bottom] = [8, 8, 120, 72]) {
  const [data, scale, errors] = [pixels(output, 'gray16le'), width / format.width, []];
  const inFrame = (index) => (index + 0.5) / scale - 0.5;
  for (let y = top * scale; y < bottom * scale; y++)
    for (let x = left * scale; x < right * scale; x++)
      errors.push(data.readUInt16LE(2 * (y * width + x)) / 257 - truth(inFrame(x), inFrame(y)));
  return Math.sqrt(errors.reduce((sum, error) => sum + error * error, 0) / errors.length);
}

const shaky = clipOf('shaky', filmed().map(noisy));

test('16 shaken frames have a quarter of the noise, at 16 bits, and the chain runs on their mean', async () => {
  const result = await convert(shaky, 'png', { stack: 16, set: ['gain.factor=0.5'] });
  expect([result.frames, probe(result.output).video.pix_fmt]).toEqual([1, 'gray16be']);
  expect(errorOf(result, (x, y) => first(x, y) / 2)).toBeLessThan(8 / 4 / 2 + 0.1);
});

test('the frames are aligned to the one at the start time', async () => {
  expect(errorOf(await convert(shaky, 'png', { start: 0.7, stack: 9 }), filmed()[7])).toBeLessThan(8 / 3 + 0.2);
});

test('a passer-by and the frames after a cut leave no ghost', async () => {
  const pictures = filmed().map(
    (picture, at) => (x, y) =>
      at > 12 ? other(x, y) : at > 0 && Math.hypot(x - 9 * at, y - 40) < 12 ? 250 : picture(x, y),
  );
  const result = await convert(clipOf('crossed', pictures.map(noisy)), 'png', { stack: 16 });
  expect(errorOf(result, first, [8, 28, 120, 52])).toBeLessThan(3);
});

test('a marked region is followed as it crosses the picture and grows', async () => {
  const plated = (at) => (x, y) => {
    const [u, v] = [x - 30 - 4.3 * at, y - 25 - 1.6 * at].map((offset) => offset / (1 + at / 80));
    return Math.abs(u) < 24 && Math.abs(v) < 12 ? other(u, v) : first(x, y);
  };
  const clip = clipOf(
    'plate',
    Array.from({ length: 16 }, (_, at) => noisy(plated(at))),
  );
  const result = await convert(clip, 'png', { stack: 16, stackRegion: { x: 8, y: 15, width: 44, height: 20 } });
  expect(errorOf(result, plated(0), [10, 17, 50, 33])).toBeLessThan(3);
});

test('twice the size shows detail that is too fine for any one frame', async () => {
  const fine = (x, y) => ground(x, y) + 12 * Math.cos((2 * Math.PI * x) / 1.7);
  const poses = shaking(32, 3, 0).map((pose) => seenFrom(pose, fine, format));
  const clip = clipOf('aliased', poses);
  const doubled = await convert(clip, 'png', { stack: 32, stackScale: 2 });
  const enlarged = await convert(clip, 'png', { start: 0, set: ['scale.width=256'] });
  expect([doubled.width, doubled.height]).toEqual([256, 160]);
  // Without the fine wave the error would be its own root mean square.
  expect(errorOf(doubled, poses[0])).toBeLessThan(0.8 * (12 / Math.SQRT2));
  expect(errorOf(doubled, poses[0])).toBeLessThan(0.7 * errorOf(enlarged, poses[0]));
});

test('what a mask hides in any frame has no bearing on the result', async () => {
  const set = ['mask.polygons=25,25 50,25 50,50 25,50'];
  const results = [];
  for (const secret of [0, 255]) {
    const hiding = (picture) => (x, y) => (x >= 32 && x < 64 && y >= 20 && y < 40 ? secret : picture(x, y));
    results.push(await convert(clipOf(`secret-${secret}`, filmed().map(hiding)), 'png', { stack: 16, set }));
  }
  expect(pixels(results[0].output, 'gray16le').equals(pixels(results[1].output, 'gray16le'))).toBe(true);
  expect(errorOf(results[0], () => 0, [32, 20, 64, 40])).toBe(0);
  expect(errorOf(results[0], first, [65, 8, 75, 72])).toBeLessThan(1.5);
});

test.each([
  ['mp4', { stack: 4 }, /a stack makes one picture/],
  ['png', { stack: 4, duration: 1 }, /stack cannot go with duration/],
  ['png', { stack: 8, start: 1 }, /cannot stack 8 frames: from 1 s on it has only 6/],
  ['png', { stack: 8, start: 5 }, /no frame after 5 s/],
  ['png', { stack: 1 }, /stack must be a whole number from 2/],
  ['png', { stackScale: 2 }, /need a number of frames to stack/],
  ['png', { stack: 4, stackRegion: { x: 100, y: 0, width: 40, height: 20 } }, /not inside the 128x80 picture/],
])('%s with %j is refused', async (extension, options, message) => {
  await expect(convert(shaky, extension, options)).rejects.toThrow(message);
});

test('a still is refused', async () => {
  const still = make('still.png', `-i ${shaky} -frames:v 1`);
  await expect(convert(still, 'png', { stack: 4 })).rejects.toThrow(/it is one picture/);
});
