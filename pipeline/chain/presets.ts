import { InputError } from '../input-error.ts';
import { applySetting } from './settings.ts';
import { type Chain, parseChain } from './chain.ts';

export interface Preset {
  readonly summary: string;
  readonly chain: Chain;
}

export const DEFAULT_PRESET = 'auto';

const DEBLOCK = { stage: 'deblock', adaptive: true };
const DEHAZE = { stage: 'dehaze', adaptive: true };
const NORMALIZE = { stage: 'normalize', adaptive: true };
const GAIN = { stage: 'gain', adaptive: true };

export const PRESETS: Readonly<Record<string, Preset>> = {
  none: { summary: 'Changes nothing.', chain: [] },
  classic: {
    summary: 'The ImEnhance chain with its fixed constants.',
    chain: [{ stage: 'normalize' }, { stage: 'unsharp' }, { stage: 'gain' }, { stage: 'blur' }],
  },
  auto: {
    summary:
      'Measures the scene, treats fog, shade, darkness and noise as far as needed, and leaves good footage alone.',
    chain: [
      DEBLOCK,
      { stage: 'stretch' },
      { stage: 'temporal-denoise', adaptive: true },
      { stage: 'denoise', adaptive: true },
      DEHAZE,
      { stage: 'backlight' },
      { ...NORMALIZE, darkness: 5 },
      { stage: 'unsharp', adaptive: true, amount: 0.6 },
      { ...GAIN, target: 104, darkness: 4 },
      { stage: 'blur', adaptive: true, radius: 1, sigma: 0.9 },
    ],
  },
  night: {
    summary:
      'The stronger setting for dark footage: always denoises, lifts further, balances white and does not sharpen.',
    chain: [
      DEBLOCK,
      { stage: 'stretch' },
      { stage: 'temporal-denoise' },
      { stage: 'denoise' },
      { stage: 'white-balance', auto: 25 },
      DEHAZE,
      { stage: 'backlight' },
      { ...NORMALIZE, boost: 4 },
      { ...GAIN, boost: 4 },
      { stage: 'local-tone' },
      { stage: 'saturation' },
      { stage: 'gamma' },
    ],
  },
};

/** A preset's chain with each `stage.parameter=value` of `set` applied, and every default filled in. */
export function resolveChain(
  { preset = DEFAULT_PRESET, set = [] }: { readonly preset?: string; readonly set?: readonly string[] } = {},
  extraPresets: Readonly<Record<string, Chain>> = {},
): Chain {
  const builtIn = Object.entries(PRESETS).map(([name, { chain }]) => [name, chain] as const);
  const chains = new Map([...builtIn, ...Object.entries(extraPresets)]);
  const chain = chains.get(preset);
  if (!chain) throw new InputError(`unknown preset "${preset}": choose from ${[...chains.keys()].join(', ')}`);
  return parseChain(set.reduce(applySetting, chain));
}
