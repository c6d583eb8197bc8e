import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { pixels, range, workspace } from './media.ts';

const { convert, path } = workspace();
const [WIDTH, HEIGHT, TILE] = [40, 20, 16];
const levelAt = (x, y) => (5 * x + 11 * y) % 256;

/** Three by two uncompressed grey tiles, which overhang the picture. */
function tiledTiff(name, compression = 1) {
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
    ...Object.entries({ 256: WIDTH, 257: HEIGHT, 258: 8, 259: compression, 262: 1, 277: 1, 322: TILE, 323: TILE }).map(
      ([tag, value]) => entry(Number(tag), value),
    ),
    entry(324, lists, 6),
    entry(325, lists + 24, 6),
  ];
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

test('a TIFF with JPEG compression is refused, and not written as black', async () => {
  await expect(convert(tiledTiff('jpeg.tif', 7), 'png')).rejects.toThrow(
    'a TIFF with JPEG compression cannot be decoded',
  );
});
