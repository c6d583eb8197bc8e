/** Generated scenes of about 160x96 pixels. Each gives a pixel's red, green and blue in 8-bit levels. */

/** A clear day: green, brick, grey and blue patches, each with shadows in it. */
export function street(x, y) {
  const surfaces = [
    [110, 170, 70],
    [215, 130, 95],
    [205, 205, 200],
    [95, 150, 225],
  ];
  const light = 0.66 + 0.26 * Math.sin(x / 5) + 0.26 * Math.cos(y / 4.3);
  return surfaces[(Math.floor(x / 22) + Math.floor(y / 19)) % 4].map((level) => level * Math.min(1, light));
}

/** Fog that thickens towards the top. A `density` of 1 hides three quarters of the farthest things. */
export function foggy(density = 1, clear = street) {
  return (x, y) => {
    const transmission = Math.exp(-density * (1.4 - y / 96));
    return clear(x, y).map((level) => level * transmission + 205 * (1 - transmission));
  };
}

export const inFigure = (x, y, margin = 0) => Math.abs(x - 80) < 28 + margin && y > 26 - margin;

/** A figure with a fifth of the light that it needs, before a bright wall. */
export function backlit(shade = 0.2) {
  return (x, y) =>
    inFigure(x, y)
      ? [135, 105, 85].map((level) => level * shade * (1 + 0.25 * Math.sin(x / 2) * Math.sin(y / 2)))
      : [190, 205, 220].map((level) => level + 12 * Math.sin(x / 11 + y / 7));
}

/** A scene that spans 2% of the range above a pedestal, with a few hot pixels. */
export function thermal(pedestal = 110) {
  return (x, y) => ((x * 7 + y * 13) % 4999 === 0 ? 255 : pedestal + street(x, y)[1] / 35);
}

/** Waves of every length from 5 to 90 pixels, in all directions. It can be read between pixels, and never repeats. */
export function gravel(x, y) {
  let level = 110;
  for (let wave = 0; wave < 16; wave++) {
    const [length, angle] = [5 * 1.21 ** wave, 2.4 * wave];
    level += 8 * Math.sin((2 * Math.PI * (x * Math.cos(angle) + y * Math.sin(angle))) / length + wave ** 2);
  }
  return level;
}

/** As a codec leaves it that has bits for nothing but the mean of each 8x8 block. */
export function blocky(scene) {
  return (x, y) => scene((x & ~7) + 3.5, (y & ~7) + 3.5);
}
