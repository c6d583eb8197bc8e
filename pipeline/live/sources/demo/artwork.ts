/** The still parts of the demo: a harbour city under the moon, its bridge, and the things that cross them. */
import { Canvas, type Colour, fractal, hash, mix } from './canvas.ts';

export const WIDTH = 1280;
export const HEIGHT = 720;
export const WATERLINE = 480;
/** The top of the bridge's deck. */
export const DECK = 436;

const MOON = { x: 1010, y: 118, radius: 36 };
const HAZE: Colour = [0.5, 0.36, 0.52];
const WARM: Colour = [1, 0.78, 0.42];
const COOL: Colour = [0.7, 0.88, 1];
const RED: Colour = [1, 0.2, 0.15];
const STEEL: Colour = [0.72, 0.24, 0.16];

/** Everything above the water. */
export function paintShore(): Canvas {
  const canvas = new Canvas(WIDTH, WATERLINE);
  paintSky(canvas);
  paintRidge(canvas, 3, 365, 130, [0.24, 0.23, 0.42]);
  paintRidge(canvas, 8, 410, 90, [0.15, 0.17, 0.32]);
  for (const depth of [2, 1, 0]) paintSkyline(canvas, depth);
  canvas.box(0, WATERLINE - 7, WIDTH, 7, [0.08, 0.08, 0.12]);
  for (let x = 10; x < WIDTH; x += 23) canvas.lamp(x, WATERLINE - 10, 0.9, hash(x) < 0.75 ? WARM : COOL);
  paintBridge(canvas);
  return canvas;
}

function paintSky(canvas: Canvas): void {
  // Clouds are soft, so a quarter of the rows and columns is enough to compute.
  const columns = WIDTH / 4 + 1;
  const clouds = Float32Array.from({ length: columns * (WATERLINE / 4 + 1) }, (_, at) =>
    fractal((at % columns) / 70 + 5, Math.floor(at / columns) / 13, 5),
  );
  for (let y = 0; y < WATERLINE; y++) {
    const height = y / WATERLINE;
    const sky = mix(mix([0.03, 0.06, 0.2], [0.14, 0.2, 0.46], height * 1.8), [0.85, 0.45, 0.42], (height * 1.08) ** 4);
    const lit = mix([0.26, 0.3, 0.5], [0.8, 0.5, 0.52], height ** 2 * 1.6);
    for (let x = 0; x < WIDTH; x++) {
      const [at, u, v] = [(y >> 2) * columns + (x >> 2), (x & 3) / 4, (y & 3) / 4];
      const upper = clouds[at] * (1 - u) + clouds[at + 1] * u;
      const cloud = (upper * (1 - v) + (clouds[at + columns] * (1 - u) + clouds[at + columns + 1] * u) * v - 0.52) * 4;
      canvas.paint(x, y, sky);
      if (hash(x, y) < 0.0009) canvas.paint(x, y, COOL, hash(y, x) * (1 - 1.5 * height));
      canvas.paint(x, y, lit, Math.min(0.85, cloud));
    }
  }
  canvas.glow(MOON.x, MOON.y, 230, [0.62, 0.7, 0.92], 0.6);
  for (let y = -MOON.radius - 1; y <= MOON.radius + 1; y++) {
    for (let x = -MOON.radius - 1; x <= MOON.radius + 1; x++) {
      const surface = mix([1, 0.98, 0.9], [0.66, 0.68, 0.72], (fractal(x / 17 + 9, y / 17 + 4, 3) - 0.42) * 3.2);
      canvas.paint(MOON.x + x, MOON.y + y, surface, MOON.radius - Math.hypot(x, y));
    }
  }
}

function paintRidge(canvas: Canvas, seed: number, base: number, rise: number, colour: Colour): void {
  for (let x = 0; x < WIDTH; x++) {
    const top = base - rise * (fractal(x / 260, seed, 6) - 0.25) * 1.6;
    for (let y = Math.floor(top); y < WATERLINE; y++)
      canvas.paint(x, y, mix(colour, HAZE, (y - top) / 260), y + 1 - top);
  }
}

/** A row of buildings. Rows further back are paler and have smaller windows. */
function paintSkyline(canvas: Canvas, depth: number): void {
  for (let left = -10, index = 0; left < WIDTH; index++) {
    const random = (salt: number): number => hash(index * 7 + depth, salt);
    const width = Math.round(30 + 34 * random(1) - 5 * depth);
    const downtown = Math.exp(-(((left - 330) / 270) ** 2));
    const height = Math.round(22 + 10 * depth + (26 + (180 + 45 * depth) * downtown) * (0.3 + 0.7 * random(2)));
    const top = WATERLINE - height;
    const wall = mix(mix([0.09, 0.12, 0.21], [0.21, 0.17, 0.21], random(3)), [0.3, 0.28, 0.48], depth * 0.3);
    if (height > 170) {
      canvas.box(left + width * 0.2, top - 14, width * 0.6, 14, wall);
      canvas.box(left + width / 2 - 1, top - 48, 2, 34, wall);
      canvas.lamp(left + width / 2, top - 48, 1.2, RED);
    }
    canvas.box(left, top, width, height, wall);
    canvas.box(left + width * 0.78, top, width * 0.22, height, COOL, 0.09);
    const [across, down] = [7 - depth, 9 - depth];
    const light = random(4) < 0.68 ? WARM : COOL;
    for (let y = top + 6; y < WATERLINE - 10; y += down) {
      for (let x = left + 4; x < left + width - across + 1; x += across) {
        const on = hash(x, y + depth) < 0.12 + 0.55 * hash(index, y);
        canvas.box(
          x,
          y,
          across - 3,
          down - 4,
          on ? light : COOL,
          on ? (0.45 + 0.55 * hash(y, x)) * (1 - depth * 0.22) : 0.07,
        );
      }
    }
    left += width + Math.round(9 * random(5)) - 2;
  }
}

function paintBridge(canvas: Canvas): void {
  const [towers, towerTop] = [[730, 1150], 268];
  const span = towers[1] - towers[0];
  const cable = (x: number): number => {
    const fromTower = Math.min(...towers.map((tower) => Math.abs(x - tower)));
    return DECK - 8 - (DECK - 8 - towerTop) * Math.max(0, 1 - fromTower / (span / 2)) ** 2;
  };
  for (let x = towers[0] - span / 2; x < WIDTH; x++) {
    const [from, to] = [cable(x), cable(x + 1)];
    canvas.box(x, Math.min(from, to) - 1, 1, Math.abs(to - from) + 2, STEEL);
    if (x % 14 === 0) canvas.box(x, from, 1, DECK - from, STEEL, 0.75);
  }
  for (let x = towers[0] - span / 2 + 12; x < WIDTH; x += 28) canvas.lamp(x, cable(x), 1, WARM);
  for (const tower of towers) {
    for (const side of [-11, 5]) canvas.box(tower + side, towerTop - 8, 6, WATERLINE, STEEL);
    for (let y = towerTop; y < DECK - 20; y += 40) canvas.box(tower - 6, y, 12, 7, STEEL);
    canvas.glow(tower, DECK - 14, 60, WARM, 0.4);
    canvas.box(tower - 17, WATERLINE - 14, 34, 14, [0.26, 0.23, 0.25]);
    canvas.lamp(tower, towerTop - 11, 1.5, RED);
  }
  canvas.box(0, DECK, WIDTH, 9, mix(STEEL, [0, 0, 0], 0.55));
  canvas.box(0, DECK, WIDTH, 2, STEEL);
  for (let x = 40; x < towers[0] - 80; x += 96) canvas.box(x, DECK + 9, 8, WATERLINE - DECK, [0.17, 0.14, 0.17]);
}

export function paintTrain(): Canvas {
  const canvas = new Canvas(330, 20);
  for (let car = 0; car < 5; car++) {
    const left = 10 + car * 60;
    canvas.box(left, 5, 58, 14, [0.5, 0.56, 0.64]);
    canvas.box(left, 15, 58, 2, [0.1, 0.45, 0.7]);
    for (let x = left + 4; x < left + 54; x += 9) canvas.box(x, 8, 6, 5, [1, 0.95, 0.75]);
  }
  canvas.lamp(309, 14, 1.6, COOL);
  canvas.lamp(10, 14, 1, RED);
  return canvas;
}

/** A ferry that heads left, with its reflection. */
export function paintFerry(): Canvas {
  const canvas = new Canvas(260, 150);
  const waterline = 84;
  for (let y = 0; y < 20; y++) {
    canvas.box(
      14 + y * 1.1,
      waterline - 20 + y,
      228 - y * 1.5,
      1,
      y < 4 ? [0.8, 0.8, 0.82] : y < 16 ? [0.07, 0.2, 0.22] : STEEL,
    );
  }
  for (const [left, top, width] of [
    [48, 46, 176],
    [70, 29, 124],
  ]) {
    canvas.box(left, top, width, 18, [0.6, 0.62, 0.68]);
    canvas.box(left - 5, top - 1, width + 10, 2.5, [0.85, 0.85, 0.88]);
    for (let x = left + 6; x < left + width - 10; x += 14) canvas.box(x, top + 5, 9, 8, WARM);
  }
  canvas.box(146, 10, 17, 18, STEEL);
  canvas.box(146, 8, 17, 4, [0.06, 0.06, 0.08]);
  canvas.box(92, 10, 1.5, 19, [0.7, 0.7, 0.75]);
  canvas.lamp(93, 10, 1.3, COOL);
  canvas.lamp(62, 40, 1.3, RED);
  for (let y = waterline; y < canvas.height; y++) {
    const sway = Math.round(7 * (fractal(y / 2.5, 1, 2) - 0.5) * (1 + (y - waterline) / 14));
    for (let x = 10; x < canvas.width - 10; x++) {
      const at = 4 * ((2 * waterline - y - 1) * canvas.width + x);
      const [r, g, b, alpha] = canvas.rgba.subarray(at, at + 4);
      if (alpha > 0.5) canvas.paint(x + sway, y, [r * 0.6, g * 0.6, b * 0.6], 0.8 * (1 - (y - waterline) / 70));
    }
  }
  return canvas;
}
