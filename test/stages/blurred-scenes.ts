/** Sharp scenes, and blurs of them by direct sums. A scene goes on beyond any frame, as a real one does. */
import { gaussianNoise } from '../engines/frames.ts';

/** Overlapping discs of many sizes and greys (the dead leaves model), whose statistics are those of photographs. */
export function deadLeaves(width, height, seed = 1) {
  const [random, pad] = [gaussianNoise(seed), 64];
  const stride = width + 2 * pad;
  const levels = new Float64Array(stride * (height + 2 * pad)).fill(120);
  const anywhere = (length) => Math.floor(Math.abs(random()) * 1e6) % length;
  for (let leaf = 0; leaf < levels.length / 100; leaf++) {
    const radius = Math.floor(2 + Math.min(25, 3 * random() ** 2));
    const [x, y, level] = [anywhere(stride), anywhere(height + 2 * pad), 40 + anywhere(160)];
    for (let down = -radius; down <= radius; down++) {
      const half = Math.round(Math.sqrt(radius ** 2 - down ** 2));
      if (y + down >= 0)
        levels.fill(level, (y + down) * stride + Math.max(0, x - half), (y + down) * stride + x + half + 1);
    }
  }
  return (x, y) => levels[(y + pad) * stride + x + pad];
}

/** The scene as a camera sees it through the blur, in 8-bit levels with noise. The blur is sampled at points. */
export function blurred(scene, { radius = 0, length = 0, angle = 0 }, sigma = 1) {
  const weights = new Map();
  const count = 4000;
  for (let index = 0; index < count; index++) {
    // A sunflower's seeds cover a disc evenly.
    const [distance, bearing] = [radius * Math.sqrt((index + 0.5) / count), index * 2.399963];
    const along = ((index + 0.5) / count - 0.5) * length;
    const x = distance * Math.cos(bearing) + along * Math.cos((angle * Math.PI) / 180);
    const y = distance * Math.sin(bearing) - along * Math.sin((angle * Math.PI) / 180);
    for (const column of [Math.floor(x), Math.floor(x) + 1]) {
      for (const row of [Math.floor(y), Math.floor(y) + 1])
        weights.getOrInsert(`${column},${row}`, [column, row, 0])[2] +=
          ((1 - Math.abs(x - column)) * (1 - Math.abs(y - row))) / count;
    }
  }
  const [taps, noise] = [[...weights.values()], gaussianNoise(7)];
  return (x, y) => {
    const level = taps.reduce((total, tap) => total + tap[2] * scene(x + tap[0], y + tap[1]), sigma * noise());
    return Math.max(0, Math.min(255, level));
  };
}
