/** The stages in float64, written from their description and sharing no code with the engines. */

export const KR_KB = { bt601: [0.299, 0.114], bt709: [0.2126, 0.0722], bt2020: [0.2627, 0.0593] };
export const SUBSAMPLING = { yuv420: [2, 2], yuva420: [2, 2], yuv422: [2, 1], yuv444: [1, 1] };

export const clamp = (value, low = 0, high = 1) => Math.min(high, Math.max(low, value));

/** A picture is rows of [r, g, b, a]. */
export function draw(width, height, pixelAt) {
  return Array.from({ length: height }, (_, y) => Array.from({ length: width }, (_, x) => pixelAt(x, y)));
}

const mapPixels = (picture, change) => picture.map((row, y) => row.map((pixel, x) => change(pixel, x, y)));
export const mapColour = (picture, change) =>
  mapPixels(picture, (pixel, x, y) => [...[0, 1, 2].map((c) => change(pixel[c], c, pixel, x, y)), pixel[3]]);

function levels({ depth, range }) {
  const unit = 2 ** (depth - 8);
  const top = 2 ** depth - 1;
  return range === 'full'
    ? { top, foot: 0, luma: top, chroma: top, middle: 128 * unit }
    : { top, foot: 16 * unit, luma: 219 * unit, chroma: 224 * unit, middle: 128 * unit };
}

export function codeAt({ format, planes }, plane, index, y) {
  const { data, stride } = planes[plane];
  return format.depth > 8
    ? data[y * stride + index * 2] + 256 * data[y * stride + index * 2 + 1]
    : data[y * stride + index];
}

export function decode(frame) {
  const { layout, matrix, width, height } = frame.format;
  const { top, foot, luma, chroma, middle } = levels(frame.format);
  return draw(width, height, (x, y) => {
    const level = (index) => (codeAt(frame, 0, index, y) - foot) / luma;
    if (layout === 'gray') return [level(x), level(x), level(x), 1];
    if (layout === 'rgb') return [level(3 * x), level(3 * x + 1), level(3 * x + 2), 1];
    if (layout === 'rgba')
      return [level(4 * x), level(4 * x + 1), level(4 * x + 2), codeAt(frame, 0, 4 * x + 3, y) / top];
    const [across, down] = SUBSAMPLING[layout];
    const [cb, cr] = [1, 2].map(
      (plane) => (codeAt(frame, plane, Math.floor(x / across), Math.floor(y / down)) - middle) / chroma,
    );
    const [kr, kb] = KR_KB[matrix];
    const [r, b] = [level(x) + 2 * (1 - kr) * cr, level(x) + 2 * (1 - kb) * cb];
    return [
      r,
      (level(x) - kr * r - kb * b) / (1 - kr - kb),
      b,
      layout === 'yuva420' ? codeAt(frame, 3, x, y) / top : 1,
    ];
  });
}

/** Unrounded codes: planes of rows of samples. */
export function encode(picture, format) {
  const { top, foot, luma, chroma, middle } = levels(format);
  const level = (value) => clamp(foot + luma * value, 0, top);
  if (format.layout === 'rgb') return [picture.map((row) => row.flatMap((pixel) => pixel.slice(0, 3).map(level)))];
  if (format.layout === 'rgba')
    return [picture.map((row) => row.flatMap(([r, g, b, a]) => [level(r), level(g), level(b), a * top]))];
  const [kr, kb] = KR_KB[format.matrix];
  const lumaOf = ([r, g, b]) => kr * r + (1 - kr - kb) * g + kb * b;
  const planes = [mapPixels(picture, (pixel) => level(lumaOf(pixel)))];
  if (format.layout === 'gray') return planes;
  const [across, down] = SUBSAMPLING[format.layout];
  for (const [channel, weight] of [
    [2, kb],
    [0, kr],
  ]) {
    const code = (x, y) => {
      const pixels = picture.slice(y * down, (y + 1) * down).flatMap((row) => row.slice(x * across, (x + 1) * across));
      const mean = pixels.reduce((total, pixel) => total + pixel[channel] - lumaOf(pixel), 0) / pixels.length;
      return clamp(middle + (chroma * mean) / (2 * (1 - weight)), 0, top);
    };
    planes.push(draw(Math.ceil(picture[0].length / across), Math.ceil(picture.length / down), code));
  }
  if (format.layout === 'yuva420') planes.push(mapPixels(picture, (pixel) => pixel[3] * top));
  return planes;
}

export function reflect(index, length) {
  if (length === 1) return 0;
  while (index < 0 || index >= length) index = index < 0 ? -index : 2 * length - 2 - index;
  return index;
}

function gaussian(picture, radius, sigma) {
  const taps = Array.from({ length: 2 * radius + 1 }, (_, tap) => Math.exp(-((tap - radius) ** 2) / (2 * sigma ** 2)));
  const total = taps.reduce((a, b) => a + b);
  const along = (sampleAt) => taps.reduce((sum, weight, tap) => sum + weight * sampleAt(tap - radius), 0) / total;
  const across = mapColour(picture, (_, c, __, x, y) =>
    along((by) => picture[y][reflect(x + by, picture[0].length)][c]),
  );
  return mapColour(across, (_, c, __, x, y) => along((by) => across[reflect(y + by, picture.length)][x][c]));
}

const transpose = (picture) => draw(picture.length, picture[0].length, (x, y) => picture[x][y]);

/** Keys' cubic with a = -1/2. */
export const cubic = (d) =>
  d < 1 ? 1.5 * d ** 3 - 2.5 * d ** 2 + 1 : d < 2 ? -0.5 * d ** 3 + 2.5 * d ** 2 - 4 * d + 2 : 0;

/** The cubic is widened when shrinking, at most fourfold at a time. Edges repeat. */
function resize(picture, wanted) {
  if (picture.length === wanted) return picture;
  const height = Math.max(wanted, Math.ceil(picture.length / 4));
  const ratio = picture.length / height;
  const pixelAt = (x, y) => {
    const centre = (y + 0.5) * ratio - 0.5;
    const rows = Array.from({ length: 21 }, (_, tap) => Math.round(centre) + tap - 10);
    const weights = rows.map((row) => cubic(Math.abs(row - centre) / Math.max(1, ratio)));
    const total = weights.reduce((a, b) => a + b);
    return [0, 1, 2, 3].map(
      (c) =>
        rows.reduce((sum, row, tap) => sum + weights[tap] * picture[clamp(row, 0, picture.length - 1)][x][c], 0) /
        total,
    );
  };
  return resize(draw(picture[0].length, height, pixelAt), wanted);
}

const valueOf = ([r, g, b]) => Math.max(r, g, b);

const STAGES = {
  normalize(picture, { black = 0, white = 255 }) {
    const values = picture.flat().map(valueOf);
    const [lowest, highest] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
    if (highest - lowest < 0.5 / 65535) return picture;
    return mapColour(picture, (channel, _, pixel) => {
      const value = valueOf(pixel);
      const stretched = (black + ((white - black) * (value - lowest)) / (highest - lowest)) / 255;
      return value === 0 ? stretched : (channel * stretched) / value;
    });
  },
  unsharp(picture, { weight = 1.5, amount = 1, radius = 1, sigma = 9 }) {
    const blurred = gaussian(picture, radius, sigma);
    return mapColour(picture, (channel, c, _, x, y) => clamp(weight * channel - amount * blurred[y][x][c]));
  },
  gain: (picture, { factor = 2 }) => mapColour(picture, (channel) => clamp(channel * factor)),
  blur: (picture, { radius = 4, sigma = 1 }) => gaussian(picture, radius, sigma),
  levels: (picture, { black, white, gamma }) =>
    mapColour(picture, (channel) => clamp((255 * channel - black) / (white - black)) ** (1 / gamma)),
  gamma: (picture, { value }) => mapColour(picture, (channel) => channel ** (1 / value)),
  saturation: (picture, { factor }) =>
    mapColour(picture, (channel, _, [r, g, b]) => {
      const grey = 0.299 * r + 0.587 * g + 0.114 * b;
      return clamp(grey + factor * (channel - grey));
    }),
  crop: (picture, { x, y, width, height }) =>
    picture.slice(y, height ? y + height : undefined).map((row) => row.slice(x, width ? x + width : undefined)),
  flip: (picture, { direction }) =>
    direction === 'vertical' ? picture.toReversed() : picture.map((row) => row.toReversed()),
  rotate: (picture, { angle }) =>
    angle === 0 ? picture : STAGES.rotate(transpose(picture.toReversed()), { angle: angle - 90 }),
  scale: (picture, { width, height }) =>
    mapPixels(transpose(resize(transpose(resize(picture, height)), width)), (pixel) =>
      pixel.map((channel) => clamp(channel)),
    ),
};

export function runReference(frame, chain, output = frame.format) {
  const source = decode(frame);
  const start = chain.length > 0 ? mapColour(source, (channel) => clamp(channel)) : source;
  return encode(
    chain.reduce((picture, step) => STAGES[step.stage](picture, step), start),
    output,
  );
}

/** The furthest that a frame's sample lies from its expected code. */
export function worstError(frame, expected) {
  let worst = 0;
  expected.forEach((rows, plane) =>
    rows.forEach((row, y) =>
      row.forEach((code, index) => (worst = Math.max(worst, Math.abs(codeAt(frame, plane, index, y) - code)))),
    ),
  );
  return worst;
}
