/** Warps and masks in float64, written from their description, and the checks that hold an engine to them. */
import * as fc from 'fast-check';
import { parseChain } from '../../pipeline/chain/chain.ts';
import { between, check, pixelFormat, step, whole } from './conformance.ts';
import { enhanceAll, randomFrame } from './frames.ts';
import { clamp, cubic, decode, draw, encode, KR_KB, mapColour, SUBSAMPLING } from './reference.ts';

const readPoints = (text) => text.split(' ').map((point) => point.split(',').map(Number));

/** Gauss-Jordan elimination on the rows of an augmented matrix. */
function solve(rows) {
  for (const at of rows.keys()) {
    rows.push(...rows.splice(at).sort((a, b) => Math.abs(b[at]) - Math.abs(a[at])));
    const pivot = rows[at].map((number) => number / rows[at][at]);
    rows = rows.map((row, index) => (index === at ? pivot : row.map((number, i) => number - row[at] * pivot[i])));
  }
  return rows.map((row) => row.at(-1));
}

/** Each takes a picture's width, height and pixel aspect, and gives the result's, and the way back from it. */
const MAPS = {
  crop: ([w, h, aspect], { x: left, y: top }) => [[w - left, h - top, aspect], (x, y) => [x + left, y + top]],
  flip: (shape) => [shape, (x, y) => [shape[0] - x, y]],
  scale: ([w, h, aspect], { width, height }) => [
    [width, height, aspect],
    (x, y) => [(x * w) / width, (y * h) / height],
  ],
  rotate([w, h, aspect], { angle, borders }) {
    const [cos, sin] = [Math.cos((angle * Math.PI) / 180), Math.sin((angle * Math.PI) / 180)];
    const sideways = Math.abs(sin) > Math.abs(cos);
    // Lengths are in heights of the source's pixels.
    const pixel = sideways ? [1, aspect] : [aspect, 1];
    const spans = [Math.abs(w * aspect * cos) + Math.abs(h * sin), Math.abs(w * aspect * sin) + Math.abs(h * cos)];
    const same = sideways ? [h, w] : [w, h];
    const size = borders === 'expand' ? spans.map((span, i) => Math.ceil(span / pixel[i])) : same;
    const back = (x, y, zoom) => {
      const [u, v] = [x, y].map((at, i) => ((at - size[i] / 2) * pixel[i]) / zoom);
      return [(u * cos + v * sin) / aspect, v * cos - u * sin];
    };
    const corners = [back(0, 0, 1), back(size[0], 0, 1)];
    const zoom = Math.max(...corners.flatMap(([x, y]) => [Math.abs((2 * x) / w), Math.abs((2 * y) / h)]));
    const from = (x, y) => back(x, y, borders === 'crop' ? zoom : 1).map((at, i) => at + [w, h][i] / 2);
    return [[...size, pixel[0] / pixel[1]], from];
  },
  perspective([, , aspect], { corners, width, height }) {
    const equations = readPoints(corners).flatMap(([x, y], corner) => {
      const [u, v] = [corner === 1 || corner === 2 ? width : 0, corner > 1 ? height : 0];
      return [
        [u, v, 1, 0, 0, 0, -u * x, -v * x, x],
        [0, 0, 0, u, v, 1, -u * y, -v * y, y],
      ];
    });
    const [a, b, c, d, e, f, g, h] = solve(equations);
    const from = (x, y) => [a * x + b * y + c, d * x + e * y + f].map((at) => at / (g * x + h * y + 1));
    return [[width, height, aspect], from];
  },
  lens([w, h, aspect], { fisheye, barrel, fov, zoom }) {
    const unit = fisheye ? (w * aspect) / ((fov * Math.PI) / 180) : Math.hypot(w * aspect, h) / 2;
    const from = (x, y) => {
      const r = Math.max(1e-4, Math.hypot((x - w / 2) * aspect, y - h / 2) / zoom / unit);
      const bent = fisheye ? Math.atan(r) : (1 - Math.sqrt(1 + 4 * barrel * r * r)) / (-2 * barrel * r);
      return [w / 2 + ((x - w / 2) * bent) / r / zoom, h / 2 + ((y - h / 2) * bent) / r / zoom];
    };
    return [[w, h, aspect], from];
  },
};

/** `cell` is the pixels that share a chroma sample. */
function warped(picture, steps, { format, pixelAspect }, cell) {
  let shape = [picture[0].length, picture.length, pixelAspect];
  const maps = steps.map((each) => {
    const [input, [output, from]] = [shape, MAPS[each.stage](shape, each)];
    shape = output;
    return { input, from, fades: !['crop', 'flip', 'scale'].includes(each.stage) };
  });
  const resampled = (valueOf, [across, down] = [1, 1]) => {
    const plane = draw(Math.ceil(picture[0].length / across), Math.ceil(picture.length / down), (x, y) => {
      const pixels = picture.slice(y * down, (y + 1) * down).flatMap((row) => row.slice(x * across, (x + 1) * across));
      return pixels.reduce((total, pixel) => total + valueOf(pixel), 0) / pixels.length;
    });
    return (column, row) => {
      let [point, total, cover] = [[column, row].map((at) => (Math.floor(at / down) + 0.5) * down), 0, 1];
      for (const { input, from, fades } of maps.toReversed()) {
        const free = from(...point);
        point = fades ? free.map((at, i) => clamp(at, 0, input[i])) : free;
        cover *= clamp(1 - Math.max(Math.abs(free[0] - point[0]), Math.abs(free[1] - point[1])));
      }
      const [x, y] = [point[0] / across - 0.5, point[1] / down - 0.5];
      for (let j = Math.floor(y) - 1; j < y + 2; j++) {
        for (let i = Math.floor(x) - 1; i < x + 2; i++) {
          const sample = plane[clamp(j, 0, plane.length - 1)][clamp(i, 0, plane[0].length - 1)];
          total += sample * cubic(Math.abs(i - x)) * cubic(Math.abs(j - y));
        }
      }
      return total * cover;
    };
  };
  const [kr, kb] = KR_KB[format.matrix];
  const lumaOf = ([r, g, b]) => kr * r + (1 - kr - kb) * g + kb * b;
  const [red, blue] = [0, 2].map((channel) => resampled((pixel) => pixel[channel] - lumaOf(pixel), cell));
  const [luma, alpha] = [
    resampled(lumaOf),
    /^(rgba|yuva)/.test(format.layout) ? resampled((pixel) => pixel[3]) : () => 1,
  ];
  return draw(shape[0], shape[1], (x, y) => {
    const [level, r, b] = [luma(x, y), red(x, y), blue(x, y)];
    return [level + r, level - (kr * r + kb * b) / (1 - kr - kb), level + b, alpha(x, y)].map((value) => clamp(value));
  });
}

const anyFrame = fc
  .tuple(pixelFormat, whole(6, 40), whole(6, 40), fc.nat(), fc.constantFrom(1, 1, 16 / 11))
  .map(([format, width, height, seed, pixelAspect]) => ({
    // These codes lie inside the RGB cube.
    ...randomFrame({ ...format, width, height }, seed, [0.4, 0.6]),
    pixelAspect,
  }));

const nudged = (x, y) => fc.tuple(between(x - 4, x + 4), between(y - 4, y + 4));
const WARPS = {
  rotate: step('rotate', {
    angle: between(-360, 360).filter((angle) => angle % 45 !== 0),
    borders: fc.constantFrom('fill', 'crop', 'expand'),
  }),
  perspective: step('perspective', {
    corners: fc.tuple(nudged(2, 2), nudged(24, 2), nudged(24, 24), nudged(2, 24)).map((corners) => corners.join(' ')),
    width: whole(30, 45),
    height: whole(40, 45),
  }),
  barrel: step('lens', { barrel: between(-0.2, 1).filter(Boolean), zoom: between(1, 2) }),
  fisheye: step('lens', { fisheye: fc.constant(true), fov: whole(10, 360), zoom: between(0.5, 2) }),
};
export const WARP_NAMES = Object.keys(WARPS);

/** Runs of geometric stages that hold this warp, on the source's own planes and after another stage. */
export async function checkWarp(engine, name, { runs, seed = 1 }) {
  const exact = [step('flip'), step('crop', { x: whole(0, 2), y: whole(0, 2) }), step('rotate')];
  const few = (...steps) => fc.array(fc.oneof(...steps), { maxLength: 1 });
  const enlarge = step('scale', { width: fc.constant(100), height: fc.constant(101) });
  const run = fc.tuple(few(...exact), WARPS[name], few(...exact, ...Object.values(WARPS), enlarge));
  let worst = 0;
  const property = fc.asyncProperty(anyFrame, run, fc.boolean(), async (frame, parts, dims) => {
    const steps = parseChain(parts.flat());
    const [result] = await enhanceAll(engine, dims ? [{ stage: 'gain', factor: 0.9 }, ...steps] : steps, [frame]);
    const { layout } = frame.format;
    const picture = mapColour(decode(frame), (channel) => channel * (dims ? 0.9 : 1));
    const cell = dims && layout === 'yuv422' ? undefined : SUBSAMPLING[layout];
    worst = Math.max(worst, check(result, encode(warped(picture, steps, frame, cell), frame.format), name));
  });
  await fc.assert(property, { numRuns: runs, seed, endOnFailure: true });
  return worst;
}

/** Whether a polygon touches a square: it holds the centre, or something is left of an edge that is clipped to it. */
function touches(polygon, [left, top], side) {
  const edges = polygon.map((from, index) => [from, polygon[(index + 1) % polygon.length]]);
  const bearing = ([x, y]) => Math.atan2(y - top - side / 2, x - left - side / 2);
  const sweeps = edges.map(([from, to]) => ((bearing(to) - bearing(from) + 3 * Math.PI) % (2 * Math.PI)) - Math.PI);
  const crosses = ([from, to]) => {
    const spans = [left, top].map((start, i) => [start, start + side].map((at) => (at - from[i]) / (to[i] - from[i])));
    return (
      Math.max(0, ...spans.map((span) => Math.min(...span))) < Math.min(1, ...spans.map((span) => Math.max(...span)))
    );
  };
  return edges.some(crosses) || Math.abs(sweeps.reduce((a, b) => a + b)) > 1;
}

/** Any polygons, concave and crossed ones too, in black and in squares of 4 pixels. */
export async function checkMask(engine, { runs, seed = 1 }) {
  // No point lies exactly on a square's border, where rounding would decide.
  const point = fc.tuple(whole(0, 99), whole(0, 99)).map(([x, y]) => [x + 0.3137, y + 0.7193]);
  const anyPolygons = fc.array(fc.array(point, { minLength: 3, maxLength: 7 }), { minLength: 1, maxLength: 3 });
  let worst = 0;
  const property = fc.asyncProperty(anyFrame, anyPolygons, fc.boolean(), async (frame, polygons, pixelate) => {
    const { width, height } = frame.format;
    const text = polygons.map((polygon) => polygon.join(' ')).join('; ');
    const [result] = await enhanceAll(engine, [{ stage: 'mask', polygons: text, pixelate }], [frame]);
    const picture = decode(frame);
    const inPixels = polygons.map((polygon) => polygon.map(([x, y]) => [(x * width) / 100, (y * height) / 100]));
    const expected = draw(width, height, (x, y) => {
      if (!inPixels.some((polygon) => touches(polygon, [x & ~1, y & ~1], 2))) return picture[y][x];
      const square = draw(
        4,
        4,
        (i, j) => picture[Math.min((y & ~3) + j, height - 1)][Math.min((x & ~3) + i, width - 1)],
      );
      const mean = (channel) => square.flat().reduce((total, pixel) => total + pixel[channel], 0) / 16;
      return [...[0, 1, 2].map((channel) => (pixelate ? mean(channel) : 0)), 1];
    });
    worst = Math.max(worst, check(result, encode(expected, frame.format), 'the mask'));
  });
  await fc.assert(property, { numRuns: runs, seed, endOnFailure: true });
  return worst;
}
