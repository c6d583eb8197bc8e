import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { createEngine } from '../../pipeline/library/create-engine.ts';
import { parseCube } from '../../pipeline/stages/cube-file.ts';
import { enhanceAll, formatOf, randomFrame } from '../engines/frames.ts';
import { decode, encode, mapColour, worstError } from '../engines/reference.ts';

const engine = await createEngine({ engine: 'cpu' });
const folder = mkdtempSync(join(tmpdir(), 'imenhance-'));
afterAll(async () => {
  await engine.close();
  rmSync(folder, { recursive: true });
});

function cube(size, grade) {
  const at = (index, power) => (Math.floor(index / size ** power) % size) / (size - 1);
  const rows = Array.from({ length: size ** 3 }, (_, index) =>
    grade([0, 1, 2].map((power) => at(index, power))).join(' '),
  );
  return `TITLE "test"\nLUT_3D_SIZE ${size}\n${rows.join('\n')}\n`;
}

async function errorOf(text, grade, settings = {}) {
  const file = join(folder, 'a look.cube');
  writeFileSync(file, text);
  const frame = randomFrame(formatOf('rgb', 31, 20), 1);
  const [result] = await enhanceAll(engine, [{ stage: 'lut', file, ...settings }], [frame]);
  return worstError(
    result,
    encode(
      mapColour(decode(frame), (_, channel, pixel) => grade(pixel)[channel]),
      frame.format,
    ),
  );
}

const swap = ([r, g, b]) => [b, 1 - r, (g + r) / 2];

test('a cube is interpolated between its points', async () => {
  expect(await errorOf(cube(5, swap), swap)).toBeLessThan(0.51);
  const curved = ([r, g, b]) => [r * r, g * b, b];
  expect(await errorOf(cube(33, curved), curved)).toBeLessThan(0.6);
});

test('interpolation is tetrahedral, which is exact for the least and greatest channel', async () => {
  const extremes = ([r, g, b]) => [Math.min(r, g, b), Math.max(r, g, b), Math.min(r, b)];
  expect(await errorOf(cube(2, extremes), extremes)).toBeLessThan(0.51);
});

test('curves, a domain and strength', async () => {
  const text = 'LUT_1D_SIZE 2\nDOMAIN_MAX 2 2 2\n0 1 0\n1 0 2\n';
  expect(await errorOf(text, ([r, g, b]) => [(r + r / 2) / 2, (g + 1 - g / 2) / 2, b], { strength: 50 })).toBeLessThan(
    0.51,
  );
});

test('a file as an editor saves it reads like a clean one', () => {
  const clean = cube(2, swap);
  const saved = `\uFEFF# made by hand\r\n\r\n${clean.replaceAll(' 0', '\t0').replaceAll('\n', '  # note\r\n').trimEnd()}`;
  expect(parseCube(saved)).toEqual(parseCube(clean));
});

test.each([
  ['hello', 'it is not a .cube file'],
  ['LUT_3D_SIZE 2\n0 0 0\n', 'it has 1 entries where its size calls for 8'],
  ['LUT_3D_SIZE 2\n0,5 0 0\n', 'line 2 should have 3 numbers'],
  ['LUT_3D_SIZE 4000\n', 'line 1: the size must be 2 to 129'],
  ['LUT_1D_SIZE 2\nDOMAIN_MIN 1 1 1\n0 0 0\n1 1 1', 'its domain must end above where it starts'],
])('%j is refused', (text, message) => {
  expect(() => parseCube(text)).toThrow(message);
});

test('a missing file is named', () => {
  const enhancer = engine.createEnhancer({ chain: [] });
  const file = join(folder, 'none.cube');
  expect(() => enhancer.configure({ chain: [{ stage: 'lut', file }] })).toThrow(
    `lut.file ${file}: no such file or directory`,
  );
});
