import { extremes } from '../graph/statistics.ts';
import { constant, parameter, type Value } from '../graph/value.ts';
import { brightest, each, scaled } from '../signal/colour.ts';
import { smoothedStops, spareGain } from '../signal/exposure.ts';
import { quantilesOf } from '../signal/overview.ts';
import { remedy } from '../signal/remedy.ts';
import { noiseFloor, type Signal, recolour } from '../signal/signal.ts';
import { ADAPTIVE, boost, darkness, defineStage, FIXED, number, smoothing, toggle } from './stage.ts';

/** Half a 16-bit level: a frame that spans less is flat, and a pixel that is darker has no hue. */
const NOTHING = 0.5 / 65535;
/** Highlights count up to this multiple of the level that nine tenths of the scene lie under. */
const BRIGHTEST_HIGHLIGHT = 1.6;
/** Between these multiples the brightest part turns out to be a lamp or an overlay, and a usual highlight stands in. */
const LAMP = { from: 3, to: 6, usualHighlight: 1.2 };
/** A stretch stops when it has brought the median this high, so that a plain wall does not turn white. */
const HIGHEST_MEDIAN = 0.62;
/** Between these levels of the highlights, a flat picture turns out to be snow or a white wall, and keeps its veil. */
const WHITE_SCENE = [0.62, 0.74] as const;
/** The stops of gain that are shown as the whole remedy. */
const FULL_STOPS = 4;

function stretchExtremes(signal: Signal, black: number, white: number): Signal {
  const { lowest, highest } = extremes(signal.size, brightest(signal.rgb), signal.shown);
  const span = highest.sub(lowest);
  const slope = span.ifLess(NOTHING, 1, parameter(white - black).div(span.max(NOTHING)));
  const offset = span.ifLess(NOTHING, 0, parameter(black).sub(lowest.mul(slope)));
  return recolour(
    signal,
    (rgb) => {
      const value = brightest(rgb);
      const stretched = scaled(rgb, value.mul(slope).add(offset).clamp().div(value.max(1e-9)));
      return black === 0 && white >= black
        ? stretched
        : each(stretched, (channel) => value.ifLess(NOTHING, offset.clamp(), channel));
    },
    slope.abs(),
  );
}

/** The slope of the curve s x / sqrt(1 + (s^2 - 1) x^2), a line that bends to end at white, that takes `from` to `to`. */
function slopeThrough(from: Value, to: Value): Value {
  const odds = (x: Value): Value => x.mul(x).div(constant(1).sub(x.mul(x)).max(1e-6));
  return odds(to).div(odds(from).max(1e-9)).sqrt();
}

type Adaptive = Record<'clip' | 'highlights' | 'darkness' | 'boost' | 'smoothing', number>;

function stretchPercentiles(signal: Signal, values: Adaptive): Signal {
  const [clip, highlights, seconds] = [values.clip / 100, values.highlights / 255, values.smoothing];
  const quantile = quantilesOf(signal.overview, brightest);
  const [low, bright] = [quantile(clip), quantile(0.9).max(NOTHING)];
  const excess = quantile(1 - clip).div(bright);
  const high = bright.mul(excess.min(BRIGHTEST_HIGHLIGHT).mix(LAMP.usualHighlight, excess.ramp(LAMP.from, LAMP.to)));
  // Only a veil is taken away: a darkest part that is bright for the scene, under contrast that is more than noise.
  const contrast = high.sub(low).sub(noiseFloor(signal).mul(4)).max(0);
  const veil = low
    .mul(low.div(high.max(NOTHING)).ramp(0.22, 0.45))
    .mul(high.ramp(WHITE_SCENE[1], WHITE_SCENE[0]))
    .mul(signal.screen.ramp(1, 0))
    .mul(0.85)
    .min(contrast.mul(1.5));
  const aboveVeil = (level: Value): Value => level.sub(veil).div(constant(1).sub(veil));
  const wanted = slopeThrough(aboveVeil(high), parameter(highlights)).min(
    slopeThrough(aboveVeil(quantile(0.5)), constant(HIGHEST_MEDIAN)),
  );

  const veilStops = smoothedStops(signal, constant(1).div(constant(1).sub(veil)), seconds);
  const slopeStops = smoothedStops(
    signal,
    wanted.pow(parameter(1 - values.darkness / 100)).clamp(1, spareGain(signal, parameter(values.boost))),
    seconds,
  );
  const stops = veilStops.add(slopeStops);
  return remedy(
    signal,
    { fault: 'darkness', need: stops.ramp(0, FULL_STOPS), measure: { value: stops, unit: 'stops' } },
    (input) => stretchAbove(input, veilStops.mul(-1).exp2(), slopeStops.exp2()),
  );
}

/** Keeps the top `range` of the levels, and stretches it along the curve of this slope. */
function stretchAbove(signal: Signal, range: Value, slope: Value): Signal {
  const black = constant(1).sub(range);
  const [foot, bend] = [range.div(slope), constant(1).sub(constant(1).div(slope.mul(slope)))];
  return recolour(
    signal,
    (rgb) => {
      const value = brightest(rgb).max(1e-9);
      const x = value.sub(black).max(0);
      return scaled(rgb, x.div(x.mul(x).mul(bend).add(foot.mul(foot)).sqrt().mul(value)));
    },
    slope.div(range),
  );
}

const level = { unit: 'levels', min: 0, max: 255, step: 0.5 };

export const normalize = defineStage({
  name: 'normalize',
  summary:
    'Stretches brightness (the V of HSV) over the range, keeping hue and saturation. A flat frame is left alone.',
  parameters: {
    adaptive: toggle({
      default: false,
      meaning: 'Go by percentiles, ignoring lamps and black bars, and never clip highlights.',
    }),
    black: number({ ...level, default: 0, when: FIXED, meaning: 'Where the darkest pixel goes.' }),
    white: number({ ...level, default: 255, when: FIXED, meaning: 'Where the brightest pixel goes.' }),
    clip: number({
      unit: '%',
      min: 0,
      max: 10,
      step: 0.1,
      default: 0.5,
      when: ADAPTIVE,
      meaning: 'The share of the picture that is ignored at each end.',
    }),
    highlights: number({
      ...level,
      default: 200,
      when: ADAPTIVE,
      meaning: 'Where the highlights go, if they are darker than this.',
    }),
    darkness: darkness(),
    boost: boost(),
    smoothing: smoothing(ADAPTIVE),
  },
  apply: (signal, values) =>
    values.adaptive
      ? stretchPercentiles(signal, values)
      : stretchExtremes(signal, values.black / 255, values.white / 255),
});
