import { parameter } from '../graph/value.ts';
import { clamped, each, luma } from '../signal/colour.ts';
import { recolour } from '../signal/signal.ts';
import { defineStage, number } from './stage.ts';

export const saturation = defineStage({
  name: 'saturation',
  summary: 'Makes colours stronger or weaker at the same brightness.',
  parameters: {
    factor: number({ unit: 'x', min: 0, max: 4, step: 0.02, default: 1, meaning: '0 gives grey.' }),
  },
  apply: (signal, { factor }) =>
    factor === 1
      ? signal
      : recolour(signal, (rgb) => {
          const grey = luma(rgb).mul(parameter(1 - factor));
          const mixed = each(rgb, (channel) => channel.mul(parameter(factor)).add(grey));
          return factor > 1 ? clamped(mixed) : mixed;
        }),
});
