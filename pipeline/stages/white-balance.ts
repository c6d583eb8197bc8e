import { constant, parameter } from '../graph/value.ts';
import { brightest, each } from '../signal/colour.ts';
import { meanOf, smoothed } from '../signal/overview.ts';
import { noiseFloor, recolour } from '../signal/signal.ts';
import { defineStage, number, smoothing } from './stage.ts';

/** In stops. A larger cast is the colour of the scene or of its lamps, and there is little in the weak channel to lift. */
const LARGEST_CAST = 0.5;

export const whiteBalance = defineStage({
  name: 'white-balance',
  summary: 'Takes out a colour cast. White stays white and grey footage stays grey.',
  parameters: {
    auto: number({
      unit: '%',
      min: 0,
      max: 100,
      step: 1,
      default: 100,
      meaning: 'How much of the measured cast is taken out.',
    }),
    warmth: number({ unit: 'stops', min: -2, max: 2, step: 0.02, default: 0, meaning: 'Red against blue.' }),
    tint: number({ unit: 'stops', min: -1, max: 1, step: 0.02, default: 0, meaning: 'Magenta against green.' }),
    smoothing: smoothing(),
  },
  apply(signal, values) {
    const { overview } = signal;
    // The scene is taken to be grey on average, lamps apart. Adding the floor keeps noise from reading as a cast.
    const counted = brightest(overview.rgb).ifLess(0.9, 1, 0);
    const [red, green, blue] = overview.rgb.map((channel) =>
      meanOf(overview, channel.mul(counted)).add(noiseFloor(signal)),
    );
    const [warmth, tint] = [parameter(values.warmth / 2), parameter(values.tint)];
    const correction = (channel: typeof red): typeof red =>
      smoothed(overview, green.div(channel).log2().clamp(-LARGEST_CAST, LARGEST_CAST), values.smoothing).mul(
        parameter(values.auto / 100),
      );
    const stops = [correction(red).add(warmth), constant(0).sub(tint), correction(blue).sub(warmth)];
    // No channel is lowered, or a clipped highlight would take on a colour.
    const lowest = stops[0].min(stops[1]).min(stops[2]);
    const gains = stops.map((stop) => stop.sub(lowest).exp2());
    return recolour(signal, (rgb) => each(rgb, (channel, index) => channel.mul(gains[index]).min(1)), gains[1]);
  },
});
