/** What the overview says of fog: whether there is any, and its light. */
import { boxMean } from '../graph/convolution.ts';
import { erode } from '../graph/morphology.ts';
import { distribution } from '../graph/statistics.ts';
import { coordinate, parameter, sum, type Value } from '../graph/value.ts';
import { darkest, each, luma, type Rgb } from './colour.ts';
import { meanOf, type Overview, quantilesOf } from './overview.ts';

/** The share of cells that may be darker than the scene's darkest things. */
const OUTLIERS = 0.003;
/** This share of the picture's height, from the top, is taken to be distant. */
const DISTANT = 2 / 3;
/** Between these shares of the brightest level, the darkest things go from black to veiled. */
const VEILED = [0.22, 0.32] as const;
/** Between these, there is nothing to see behind a veil: it is snow, sky or a wall. */
const BLANK = { near: [0.68, 0.78], distant: [0.6, 0.72] } as const;
/** The same against the median, for a grey wall with something white on it. */
const PLAIN = [0.83, 0.75] as const;
/** Between these brightest levels a veil turns into daylit fog. A dimmer one is for `normalize`. */
const DAYLIT = [0.48, 0.6] as const;
/** Fog softens everything. Between these contrasts of the crispest cells, a pale picture is print, brick or the like. */
const CRISP = { share: 0.99, contrasts: [0.115, 0.15] } as const;
/** The airlight is this sum of the brightest and the median level, fitted as the veil is: it is seldom in view itself. */
const AIRLIGHT = { base: 0.331, top: 0.4, median: 0.2 };
/** Where it is in view, as a tenth of the picture, it is at most this much darker than that. */
const SKY = { share: 0.9, margin: 0.03 };
/** A tint of this share is the colour of things that show through the fog, and is taken off. */
const FAINT_TINT = 0.01;

export interface Haze {
  /** From 0 to 1: how plainly this is fog. */
  readonly evidence: Value;
  /** The level of the airlight. */
  readonly airlight: Value;
  /** The dark channel of the darkest things, in the whole picture and in its distant part. */
  readonly near: Value;
  readonly distant: Value;
}

/** 0 in a black bar, and in the cells beside it, which hold some of its black. It says nothing of the fog. */
export function clearOfBars({ lit }: Overview): Value {
  return erode(lit, 1);
}

/** A clear scene has something nearly black in one channel, in the distance too (the dark channel prior). Fog has not. */
export function measureHaze(all: Overview): Haze {
  const overview = { ...all, weight: all.weight.mul(clearOfBars(all)) };
  const { grid, rgb, weight } = overview;
  const y = luma(rgb);
  const lumaAt = quantilesOf(overview, luma);
  const [median, top] = [0.5, 0.99].map((share) => lumaAt(share).max(0.05));
  const near = quantilesOf(overview, darkest)(OUTLIERS);
  const isDistant = coordinate('y').ifLess(parameter(grid.height * DISTANT), weight, 0);
  const distant = distribution(grid, darkest(rgb), isDistant)(OUTLIERS).max(near);
  const veiled = (level: Value, [from, to]: readonly [number, number]): Value =>
    level
      .div(top)
      .ramp(...VEILED)
      .mul(level.div(top).ramp(to, from))
      .mul(level.div(median).ramp(...PLAIN));
  const crispness = distribution(grid, y.sub(boxMean(y, 1)).abs(), weight)(CRISP.share);
  const evidence = veiled(near, BLANK.near)
    .max(veiled(distant, BLANK.distant))
    .mul(top.ramp(...DAYLIT))
    .mul(crispness.ramp(CRISP.contrasts[1], CRISP.contrasts[0]));
  const airlight = sum([top.mul(AIRLIGHT.top), median.mul(AIRLIGHT.median)])
    .add(AIRLIGHT.base)
    .max(lumaAt(SKY.share).sub(SKY.margin));
  return { evidence, airlight, near, distant };
}

/** The airlight's colour, at a luma of 1: that of the cells with the highest dark channel, which are the haziest. */
export function airlightTint(overview: Overview, airlight: Value): Rgb {
  const haziness = darkest(overview.rgb).div(airlight).min(1).pow(8);
  // The small constant makes it grey where no cell is hazy.
  const colour = each(overview.rgb, (channel) => meanOf(overview, channel.mul(haziness)).add(1e-3));
  return each(colour, (channel) => {
    const tint = channel.div(luma(colour));
    return tint.sub(tint.sub(1).clamp(-FAINT_TINT, FAINT_TINT));
  });
}
