import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { TiffDirectory } from '../../pipeline/files/metadata/tiff-directory.ts';
import { BARS, meanDifference, pixels, range, workspace } from './media.ts';

const { convert, make, path } = workspace();
const [WIDTH, HEIGHT, TILE] = [40, 20, 16];
const levelAt = (x, y) => (5 * x + 11 * y) % 256;

/** Three by two uncompressed grey tiles, which overhang the picture. */
function tiledTiff(name, tags = {}) {
  const tiles = range(0, 6).map((tile) =>
    Buffer.from(
      range(0, TILE ** 2).map((at) =>
        levelAt((tile % 3) * TILE + (at % TILE), Math.floor(tile / 3) * TILE + Math.floor(at / TILE)),
      ),
    ),
  );
  const words = (...numbers) => Buffer.from(Uint32Array.from(numbers).buffer);
  const entry = (tag, value, count = 1) => words(tag + (4 << 16), count, value);
  const lists = 8 + tiles.length * TILE ** 2;
  const entries = [
    ...Object.entries({ 256: WIDTH, 257: HEIGHT, 258: 8, 259: 1, 262: 1, 277: 1, 322: TILE, 323: TILE, ...tags }).map(
      ([tag, value]) => entry(Number(tag), value),
    ),
    entry(324, lists, 6),
    entry(325, lists + 24, 6),
  ].sort((a, b) => a.readUInt16LE() - b.readUInt16LE());
  const places = words(...tiles.map((_, tile) => 8 + tile * TILE ** 2), ...tiles.map(({ length }) => length));
  writeFileSync(
    path(name),
    Buffer.concat([
      Buffer.from('II*\0'),
      words(lists + 48),
      ...tiles,
      places,
      Buffer.of(entries.length, 0),
      ...entries,
      words(0),
    ]),
  );
  return path(name);
}

test('a tiled TIFF comes out with every pixel in its place', async () => {
  const { output, width, height } = await convert(tiledTiff('tiled.tif'), 'png');
  expect([width, height]).toEqual([WIDTH, HEIGHT]);
  expect([...pixels(output, 'gray')]).toEqual(
    range(0, WIDTH * HEIGHT).map((at) => levelAt(at % WIDTH, Math.floor(at / WIDTH))),
  );
});

test.each([
  ['JPEG compression', { 259: 7 }],
  ['Lab colour', { 262: 8 }],
  ['32-bit grey', { 258: 32 }],
])('a TIFF with %s is refused by that name', async (cause, tags) => {
  await expect(convert(tiledTiff('refused.tif', tags), 'png')).rejects.toThrow(`a TIFF with ${cause} cannot`);
});

/** A TIFF from ffmpeg, whose Software tag gives its place to another. */
function tagged(name, args, tag, value) {
  const file = readFileSync(make(name, `${args} -frames:v 1`));
  const tags = TiffDirectory.read(file)!;
  if (tags.get(tag) === undefined) tags.rename(new Map([[305, tag]]));
  tags.set(tag, value);
  writeFileSync(path(name), file);
  return path(name);
}

test('signed samples keep their order across zero', async () => {
  writeFileSync(path('signed.raw'), Int16Array.of(-32768, -1, 0, 32767));
  const input = tagged('signed.tif', `-f rawvideo -s 4x1 -pix_fmt gray16le -i ${path('signed.raw')}`, 339, 2);
  const levels = Uint8Array.from(pixels((await convert(input, 'png')).output, 'gray16le'));
  expect([...new Uint16Array(levels.buffer)]).toEqual([0, 32767, 32768, 65535]);
});

test('premultiplied alpha does not darken the picture', async () => {
  writeFileSync(path('half.raw'), Buffer.alloc(64, Buffer.of(100, 50, 0, 128)));
  const input = tagged('half.tif', `-f rawvideo -s 4x4 -pix_fmt rgba -i ${path('half.raw')}`, 338, 1);
  const straight = Buffer.alloc(64, Buffer.of(199, 100, 0, 128));
  expect(meanDifference(pixels((await convert(input, 'png')).output, 'rgba'), straight)).toBeLessThan(1);
});

test('YCbCr is full range, unless a tag says otherwise', async () => {
  const limited = make('limited.tif', `${BARS} -frames:v 1 -vf scale,format=yuv444p,lutyuv=y=16:u=128:v=128`);
  expect(pixels((await convert(limited, 'png')).output)[0]).toBe(0);
  const file = readFileSync(limited);
  TiffDirectory.read(file)!.rename(new Map([[532, 65000]]));
  writeFileSync(path('full.tif'), file);
  expect(pixels((await convert(path('full.tif'), 'png')).output)[0]).toBe(16);
});
