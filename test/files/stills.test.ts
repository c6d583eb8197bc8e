import * as fc from 'fast-check';
import { createReadStream, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { processFile } from '../../index.ts';
import { updateExif } from '../../pipeline/files/metadata/still-metadata.ts';
import { readStillParts } from '../../pipeline/files/metadata/still-parts.ts';
import { BARS, counter, frameNumbers, meanDifference, pixels, probe, range, workspace } from './media.ts';

const { make, convert, path, engine } = workspace();
const ONE = `${BARS} -frames:v 1`;

function withSegment(file: string, marker: number, body: Buffer) {
  const bytes = readFileSync(file);
  const header = Buffer.of(0xff, marker, (body.length + 2) >> 8, (body.length + 2) & 255);
  writeFileSync(file, Buffer.concat([bytes.subarray(0, 2), header, body, bytes.subarray(2)]));
  return file;
}

/** Two tags: Make, and Orientation. */
const exif = (orientation: number) =>
  Buffer.from(
    `457869660000 4d4d002a00000008 0002 010f000200000004 51787a00 0112000300000001 000${orientation}0000 00000000`.replaceAll(
      ' ',
      '',
    ),
    'hex',
  );

test.each([
  [2, 'hflip'],
  [3, 'hflip,vflip'],
  [4, 'vflip'],
  [5, 'transpose=cclock_flip'],
  [6, 'transpose=clock'],
  [7, 'transpose=clock_flip'],
  [8, 'transpose=cclock'],
])('EXIF orientation %i is applied once, and the other tags stay', async (orientation, filter) => {
  const stored = make('stored.jpg', `${ONE} -q 2 -pix_fmt yuvj422p`);
  const upright = pixels(make('upright.png', `-i ${stored} -vf ${filter}`), 'gray');
  const { output } = await convert(withSegment(stored, 0xe1, exif(orientation)), 'jpg');
  expect(meanDifference(pixels(output, 'gray'), upright)).toBeLessThan(3);
  expect(readFileSync(output).includes('Qxz')).toBe(true);
});

test('EXIF stays byte for byte, but for the orientation, the size and the thumbnail', async () => {
  const block = (orientation: string, sides: string[], next: string, thumbnail: string) =>
    Buffer.from(
      `457869660000 4d4d002a00000008
      0002 0112000300000001 ${orientation}0000 8769000400000001 00000026 ${next}
      0003 927c000700000008 0000006e a002000300000001 ${sides[0]}0000 a003000300000001 ${sides[1]}0000 00000000
      0002 0201000400000001 00000076 0202000400000001 00000006 00000000
      0123456789abcdef ${thumbnail}`.replace(/\s/g, ''),
      'hex',
    );
  const stored = block('0006', ['0060', '0040'], '00000050', 'ffd81234ffd9');
  const { output } = await convert(withSegment(make('camera.jpg', ONE), 0xe1, stored), 'jpg');
  expect(readFileSync(output).includes(block('0001', ['0040', '0060'], '00000000', '000000000000'))).toBe(true);
});

test('the print density passes from format to format', async () => {
  let file = make('scan.png', `${ONE} -dpi 600`);
  for (const extension of ['jpg', 'tiff', 'png']) file = (await convert(file, extension)).output;
  const bytes = readFileSync(file);
  const at = bytes.indexOf('pHYs') + 4;
  expect([bytes.readUInt32BE(at), bytes[at + 8]]).toEqual([23_622, 1]);
});

test.each(['jpg', 'png', 'tiff', 'webp'])('%s keeps the colour profile', async (extension) => {
  const profile = Buffer.from(range(0, 301));
  profile.write('RGB ', 16);
  const input = withSegment(
    make('profile.jpg', ONE),
    0xe2,
    Buffer.concat([Buffer.from('ICC_PROFILE\0\x01\x01'), profile]),
  );
  const { output, warnings } = await convert(input, extension);
  expect(warnings).toEqual([]);
  expect(meanDifference(pixels(output), pixels(input))).toBeLessThan(8);
  expect(readFileSync((await convert(output, 'jpg')).output).includes(profile)).toBe(true);
});

test.each(['png', 'tiff', 'webp'])('%s keeps alpha', async (extension) => {
  const input = make('alpha.png', `${ONE} -vf format=rgba,geq=r=r(X\\,Y):g=g(X\\,Y):b=b(X\\,Y):a=2*X`);
  const alpha = (file: string) => pixels(file, 'rgba').filter((_, i) => i % 4 === 3);
  expect(alpha((await convert(input, extension, { preset: 'classic' })).output)).toEqual(alpha(input));
});

test('JPEG shows transparency as white, and says so', async () => {
  const { output, warnings } = await convert(make('clear.png', `${ONE} -vf format=rgba,colorchannelmixer=aa=0`), 'jpg');
  expect(Math.min(...pixels(output))).toBeGreaterThan(252);
  expect(warnings).toEqual([expect.stringContaining('transparency')]);
});

test('a narrow 16-bit range is stretched before it is reduced', async () => {
  const ramp = Uint16Array.from(range(0, 400 * 4), (i) => 291 + (i % 400));
  writeFileSync(path('ramp.raw'), ramp);
  const input = make('narrow.tif', `-f rawvideo -s 400x4 -pix_fmt gray16le -i ${path('ramp.raw')}`);
  const chain = [{ stage: 'normalize' }];
  for (const extension of ['png', 'tiff']) {
    const { output } = await convert(input, extension, { chain });
    expect(new Set(new Uint16Array(Uint8Array.from(pixels(output, 'gray16le')).buffer)).size).toBe(400);
  }
  expect(new Set(pixels((await convert(input, 'jpg', { chain })).output, 'gray')).size).toBeGreaterThan(200);
});

test('a picture is read by its content, and what trails it is no second frame', async () => {
  const photo = readFileSync(make('photo.jpg', ONE));
  writeFileSync(path('motion.png'), Buffer.concat([photo, photo, photo, photo]));
  const warnings = [expect.stringContaining('the data after the picture')];
  expect(await convert(path('motion.png'), 'png')).toMatchObject({ frames: 1, width: 96, warnings });
});

test('a JPEG that is cut short gets a warning', async () => {
  writeFileSync(path('cut.jpg'), readFileSync(make('photo.jpg', ONE)).subarray(0, -600));
  expect((await convert(path('cut.jpg'), 'jpg')).warnings.join()).toMatch(/cut short|damaged/);
});

test('XMP stays in a JPEG, without its orientation, and is named when it cannot', async () => {
  const xmp = (orientation: number) =>
    `http://ns.adobe.com/xap/1.0/\0<x tiff:Orientation="${orientation}" dc:title="Sea"/>`;
  const input = withSegment(make('caption.jpg', ONE), 0xe1, Buffer.from(xmp(6)));
  expect(readFileSync((await convert(input, 'jpg')).output).includes(xmp(1))).toBe(true);
  expect((await convert(input, 'png')).warnings).toEqual([expect.stringContaining('XMP')]);
  await processFile(createReadStream(input), path('piped.jpg'), { engine });
  expect(readFileSync(path('piped.jpg')).includes(xmp(1))).toBe(true);
  expect((await processFile(createReadStream(input), path('piped.webp'), { engine })).encoder).toBe('libwebp');
});

test('any bytes can be searched for metadata', async () => {
  const start = fc.constantFrom('\xff\xd8\xff', '\x89PNG\r\n\x1a\n\0\0\0', 'II*\0\b\0\0\0\x01\0', 'MM\0*');
  await fc.assert(
    fc.property(start, fc.uint8Array(), (magic, rest) => {
      const file = Buffer.concat([Buffer.from(magic, 'latin1'), rest]);
      expect(Buffer.concat(readStillParts(file).notes?.blocks ?? []).length).toBeLessThan(file.length);
      expect(updateExif(file, { width: 1, height: 1 })).toHaveLength(file.length);
    }),
    { seed: 1 },
  );
});

test.each([
  ['1x1', 'png'],
  ['1x1', 'jpg'],
  ['97x65', 'jpg'],
  ['97x65', 'webp'],
])('a %s picture goes to %s, also side by side', async (size, extension) => {
  const input = make('small.png', `${ONE} -vf scale=${size}`);
  const [width, height] = size.split('x').map(Number);
  expect(probe((await convert(input, extension)).output).video).toMatchObject({ width, height });
  expect(await convert(input, extension, { compare: true })).toMatchObject({ width: 2 * width, height });
});

test('one picture of a video needs a start', async () => {
  const input = make('clip.mkv', `${counter(2)} -c:v ffv1`);
  await expect(convert(input, 'png')).rejects.toThrow('many frames');
  expect(frameNumbers((await convert(input, 'png', { start: 1.2 })).output)).toEqual([12]);
});

test('a video becomes a sequence, and a sequence with a gap a video', async () => {
  const pattern = path('100% frames/f%03d.png');
  const options = { preset: 'none', engine };
  const clip = make('clip.mkv', `${counter(1)} -c:v ffv1`);
  await processFile(clip, pattern, options);
  expect(readdirSync(path('100% frames'))).toEqual(range(1, 11).map((i) => `f${String(i).padStart(3, '0')}.png`));
  await expect(processFile(clip, pattern, options)).rejects.toThrow('already exists');
  await expect(processFile(pattern, pattern, { ...options, overwrite: true })).rejects.toThrow('the input itself');

  rmSync(path('100% frames/f004.png'));
  const { output } = await convert(pattern, 'mp4', { fps: 29.97, crf: 5 });
  expect(frameNumbers(output)).toEqual([0, 1, 2, 4, 5, 6, 7, 8, 9]);
  expect(probe(output).video.r_frame_rate).toBe('30000/1001');
});

test('a sequence that replaces a longer one names what is left of that', async () => {
  const [clip, pattern] = [make('clip.mkv', `${counter(1)} -c:v ffv1`), path('again/%02d.png')];
  const options = { preset: 'none', engine, overwrite: true };
  await processFile(clip, pattern, options);
  expect((await processFile(clip, pattern, options)).warnings).toEqual([]);
  const { warnings } = await processFile(clip, pattern, { ...options, duration: 0.4 });
  expect(warnings).toEqual([expect.stringMatching(/earlier.*: 6, from .*05\.png/)]);
});

test('animations stay animated', async () => {
  const input = make('moving.apng', `${BARS} -frames:v 4`);
  expect(probe((await convert(input, 'png')).output).video.times).toHaveLength(4);
  const webp = (await convert(input, 'webp')).output;
  expect(readFileSync(webp, 'latin1').match(/ANMF/g)).toHaveLength(4);
  expect(await convert(webp, 'webp')).toMatchObject({ frames: 4 });
});
