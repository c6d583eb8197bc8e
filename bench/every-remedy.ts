import { resolveChain } from '../dist/pipeline/chain/presets.js';

/** No one scene needs all of these, so they are held on. On dim footage, gain joins them by itself. */
const HELD_ON = ['deblock', 'temporal-denoise', 'denoise', 'dehaze'];

/** The changes to `auto` that make it do the most work. */
export const EVERY_REMEDY = resolveChain()
  .filter(({ stage }) => HELD_ON.includes(stage))
  .map(({ stage }) => `${stage}.adaptive=false`);
