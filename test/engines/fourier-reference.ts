/** The Fourier phase in float64, with a textbook transform that shares nothing with the engines'. */
import { reflect } from './reference.ts';

/** In place, on the points `step` apart from `first`: bit reversal, and then butterflies of two. */
function transformLine(re, im, first, step, count, sign) {
  for (let i = 1, j = 0; i < count; i++) {
    let bit = count >> 1;
    for (; j & bit; bit >>= 1) j ^= bit;
    j ^= bit;
    const [a, b] = [first + i * step, first + j * step];
    if (i < j) [re[a], re[b], im[a], im[b]] = [re[b], re[a], im[b], im[a]];
  }
  for (let half = 1; half < count; half *= 2) {
    for (let k = 0; k < half; k++) {
      const [cos, sin] = [Math.cos((Math.PI * k) / half), sign * Math.sin((Math.PI * k) / half)];
      for (let a = first + k * step; a < first + count * step; a += 2 * half * step) {
        const b = a + half * step;
        const real = re[b] * cos - im[b] * sin;
        const imaginary = re[b] * sin + im[b] * cos;
        re[b] = re[a] - real;
        im[b] = im[a] - imaginary;
        re[a] += real;
        im[a] += imaginary;
      }
    }
  }
}

function transform(re, im, side, sign) {
  for (let y = 0; y < side; y++) transformLine(re, im, y * side, 1, side, sign);
  for (let x = 0; x < side; x++) transformLine(re, im, x, side, side, sign);
}

/** `source` and `response` give a sample for x and y, and so does the result. Each tile is transformed by itself. */
export function filterByTiles({ width, height }, source, response, { side, margin, border }) {
  const kept = side - 2 * margin;
  const square = (at) =>
    Float64Array.from({ length: side * side }, (_, index) => at(index % side, Math.floor(index / side)));
  const sampleAt = (x, y) =>
    border === 'zero' && (x < 0 || y < 0 || x >= width || y >= height)
      ? 0
      : source(reflect(x, width), reflect(y, height));
  const gains = square(response);
  const filterTile = (left, top) => {
    const [re, im] = [square((x, y) => sampleAt(left + x, top + y)), new Float64Array(side * side)];
    transform(re, im, side, -1);
    gains.forEach((gain, at) => ((re[at] *= gain), (im[at] *= gain)));
    transform(re, im, side, 1);
    return re;
  };
  const tiles = Array.from({ length: Math.ceil(height / kept) }, (_, row) =>
    Array.from({ length: Math.ceil(width / kept) }, (_, column) =>
      filterTile(column * kept - margin, row * kept - margin),
    ),
  );
  return (x, y) =>
    tiles[Math.floor(y / kept)][Math.floor(x / kept)][((y % kept) + margin) * side + (x % kept) + margin];
}
