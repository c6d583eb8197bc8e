import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { BARS, pixels, probe, workspace } from './media.ts';

const { make, path, convert } = workspace();
const set = ['mask.polygons=0,0 50,0 50,100 0,100'];
/** White on the left, which the mask hides, and grey on the right. */
const halves = (size) => `-f lavfi -i color=gray:s=${size}:r=10:d=0.3,drawbox=w=iw/2-4:c=white:t=fill`;
const brightest = (file) => pixels(file, 'gray').reduce((a, b) => Math.max(a, b));

test.each([
  ['mp4', 'mp4', ''],
  ['png', 'png', ' -frames:v 1'],
])('the original of a comparison is masked in %s', async (from, to, only) => {
  const input = make(`halves.${from}`, halves('96x64') + only);
  const { output, width } = await convert(input, to, { set: [...set, 'crop.x=24'], compare: true });
  expect([width, brightest(input) > 240, brightest(output) < 150]).toEqual([96 + 72, true, true]);
  expect(pixels(output, 'gray')[80]).toBeGreaterThan(110);
});

test('a mask stays on its part of the picture when the size and shape change', async () => {
  const parts = ['96x64', '192x128', '64x64'].map((size) => readFileSync(make(`${size}.h264`, halves(size))));
  writeFileSync(path('changing.h264'), Buffer.concat(parts));
  const { output, frames } = await convert(path('changing.h264'), 'mp4', {
    set: ['mask.polygons=0,0 47,0 47,100 0,100'],
  });
  expect([frames, brightest(output) < 160]).toEqual([9, true]);
  // Black bars would have moved the last picture's grey away from the right edge.
  expect(pixels(output, 'gray').at(-1)).toBeGreaterThan(110);
});

test('cover art and attachments are left out', async () => {
  const cover = make('cover.jpg', `${BARS} -frames:v 1`);
  const inputs = [
    make('covered.mp4', `-i ${cover} ${BARS} -map 0 -map 1 -c:v:0 copy -disposition:v:0 attached_pic`),
    make('attached.mkv', `${BARS} -attach ${cover} -metadata:s:t mimetype=application/octet-stream`),
  ];
  for (const input of inputs) {
    const { output, warnings } = await convert(input, 'mkv', { set });
    expect(probe(output).streams).toHaveLength(1);
    expect(warnings.join()).toContain('may show what is masked');
  }
});

test.each([false, true])("a photo's EXIF and XMP, where previews live, are left out (compare: %s)", async (compare) => {
  const segment = (body) => Buffer.concat([Buffer.of(0xff, 0xe1, 0, body.length + 2), body]);
  // One tag, Make, whose text stands for a camera's own notes.
  const exif = Buffer.from('4578696600004d4d002a000000080001010f0002000000080000001a00000000', 'hex');
  const blocks = [
    Buffer.concat([exif, Buffer.from('PREVIEW\0')]),
    Buffer.from('http://ns.adobe.com/xap/1.0/\0PREVIEW'),
  ];
  const photo = readFileSync(make('plain.jpg', `${BARS} -frames:v 1`));
  writeFileSync(path('photo.jpg'), Buffer.concat([photo.subarray(0, 2), ...blocks.map(segment), photo.subarray(2)]));
  for (const extension of ['jpg', 'png', 'webp']) {
    expect(readFileSync((await convert(path('photo.jpg'), extension)).output).includes('PREVIEW')).toBe(true);
    const { output, warnings } = await convert(path('photo.jpg'), extension, { set, compare });
    expect(readFileSync(output).includes('PREVIEW')).toBe(false);
    expect(warnings.join()).toContain('EXIF metadata (it may show what is masked)');
  }
});
