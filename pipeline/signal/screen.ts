import { distribution } from '../graph/statistics.ts';
import type { Axis, Value } from '../graph/value.ts';
import { brightest } from './colour.ts';
import { meanOf, type Overview, smoothed } from './overview.ts';

/** A background's neighbouring cells differ by less than this. */
const FLAT = 0.4 / 255;
/** Under this level a camera's blacks are flat too, and over that one its clipped sky. */
const BACKGROUND = { darkest: 9 / 255, brightest: 0.98 };
/** Between these shares of flat cells, a picture turns out to have a drawn background. */
const FLAT_SHARE = [0.3, 0.45] as const;
/** Compression flattens a dark wall too, but into many bands. Between these spreads of level, the cells are such bands. */
const BANDS = [0.8 / 255, 1.6 / 255] as const;
/** A cell that is this much brighter than those on both sides of it holds a stroke of text, or a line. */
const STROKE = 0.06;
const STROKE_SHARE = [0.001, 0.004] as const;
/** Seconds. */
const SMOOTHING = 0.5;

/**
 * Once a frame: 1 for a recording of a screen, whose tones are as they were meant, and 0 for a camera's picture. A
 * screen has a large background of exactly one level, with fine strokes on it.
 */
export function detectScreen(overview: Overview): Value {
  const level = brightest(overview.rgb);
  const sides = (['x', 'y'] as Axis[]).map((axis) => [level.shift(axis, -1), level.shift(axis, 1)]);
  const [across, down] = sides.map(([before, after]) => level.sub(before).abs().max(level.sub(after).abs()));
  const inRange = level.ifLess(BACKGROUND.darkest, 0, level.ifLess(BACKGROUND.brightest, 1, 0));
  const flat = across.min(down).ifLess(FLAT, inRange, 0);
  const [[left, right], [above, below]] = sides;
  const stroke = level.sub(left.max(right).min(above.max(below))).ifLess(STROKE, 0, 1);

  // Side panels have levels of their own, so only half of the flat cells need agree.
  const quantile = distribution(overview.grid, level, flat);
  const spread = [0.02, 0.26, 0.5].map((from) => quantile(from + 0.48).sub(quantile(from))).reduce((a, b) => a.min(b));
  const evidence = meanOf(overview, flat)
    .ramp(...FLAT_SHARE)
    .mul(meanOf(overview, stroke).ramp(...STROKE_SHARE))
    .mul(spread.ramp(BANDS[1], BANDS[0]));
  return smoothed(overview, evidence, SMOOTHING).ramp(0.1, 0.9);
}
