import { parameter } from '../graph/value.ts';
import { each } from '../signal/colour.ts';
import { recolour } from '../signal/signal.ts';
import { defineStage, number } from './stage.ts';

export const gamma = defineStage({
  name: 'gamma',
  summary: 'Raises each channel to the power 1 / value.',
  parameters: {
    value: number({ unit: '', min: 0.2, max: 5, step: 0.02, default: 1, meaning: 'Above 1 brightens the midtones.' }),
  },
  apply: (signal, { value }) =>
    value === 1 ? signal : recolour(signal, (rgb) => each(rgb, (channel) => channel.pow(parameter(1 / value)).min(1))),
});
