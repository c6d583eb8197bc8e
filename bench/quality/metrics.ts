export function mean(numbers) {
  let total = 0;
  for (const number of numbers) total += number;
  return total / numbers.length;
}

export function meanSquaredError(a, b) {
  let total = 0;
  for (let at = 0; at < a.length; at++) total += (a[at] - b[at]) ** 2;
  return total / a.length;
}

export function decibels(squaredError) {
  return 10 * Math.log10(255 ** 2 / squaredError);
}

const TAPS = Array.from({ length: 11 }, (_, tap) => Math.exp(-((tap - 5) ** 2) / (2 * 1.5 ** 2)));
const WINDOW = TAPS.map((weight) => weight / TAPS.reduce((a, b) => a + b));

/** Windowed means along one axis, each stored at its window's first sample. */
function along(samples, step) {
  const means = new Float64Array(samples.length - 10 * step);
  for (let at = 0; at < means.length; at++) {
    let total = 0;
    for (let tap = 0; tap < 11; tap++) total += WINDOW[tap] * samples[at + tap * step];
    means[at] = total;
  }
  return means;
}

/** Wang et al.'s SSIM, with an 11x11 Gaussian window of sigma 1.5, averaged over the channels of packed RGB. */
export function ssim(a, b, width) {
  const row = width * 3;
  const local = (p, q) =>
    along(
      along(
        Float64Array.from(p).map((sample, at) => sample * (q ? q[at] : 1)),
        3,
      ),
      row,
    );
  const [ma, mb, aa, bb, ab] = [local(a), local(b), local(a, a), local(b, b), local(a, b)];
  const [c1, c2] = [(0.01 * 255) ** 2, (0.03 * 255) ** 2];
  const scores = ma.map((x, at) => {
    const y = mb[at];
    return (
      ((2 * x * y + c1) * (2 * (ab[at] - x * y) + c2)) / ((x * x + y * y + c1) * (aa[at] - x * x + bb[at] - y * y + c2))
    );
  });
  return mean(scores.filter((_, at) => at % row < row - 30));
}

/** Of a packed RGB frame. */
export function lumaOf({ planes: [{ data }] }) {
  return new Float32Array(data.length / 3).map(
    (_, at) => 0.299 * data[3 * at] + 0.587 * data[3 * at + 1] + 0.114 * data[3 * at + 2],
  );
}

/** The mean size of the Laplacian. */
export function sharpness(luma, width) {
  const inner = luma.subarray(width, -width);
  return mean(
    inner.map((centre, at) =>
      Math.abs(4 * centre - luma[at] - luma[at + 2 * width] - luma[at + width - 1] - luma[at + width + 1]),
    ),
  );
}

/** In degrees. */
export function hue(r, g, b) {
  return (Math.atan2(Math.sqrt(3) * (g - b), 2 * r - g - b) * 180) / Math.PI;
}

/** The mean of each 8x8 block of packed RGB, less its grey and less the picture's overall cast. */
function blockColours(data, width) {
  const columns = Math.ceil(width / 8);
  const sums = new Float64Array(3 * columns * Math.ceil(data.length / 3 / width / 8));
  for (let pixel = 0; 3 * pixel < data.length; pixel++) {
    const block = Math.floor(pixel / width / 8) * columns + ((pixel % width) >> 3);
    const grey = (data[3 * pixel] + data[3 * pixel + 1] + data[3 * pixel + 2]) / 3;
    for (let channel = 0; channel < 3; channel++) sums[3 * block + channel] += data[3 * pixel + channel] - grey;
  }
  const casts = [0, 1, 2].map((channel) => mean(sums.filter((_, at) => at % 3 === channel)));
  return sums.map((sum, at) => sum - casts[at % 3]);
}

/** The share of the reference's colour that a picture has at the same brightness: the slope of one on the other. */
export function colourKept(picture, reference, width) {
  const [ours, real] = [picture, reference].map((data) => blockColours(data, width));
  const slope = mean(ours.map((colour, at) => colour * real[at])) / mean(real.map((colour) => colour * colour));
  return (slope * mean(reference)) / mean(picture);
}
