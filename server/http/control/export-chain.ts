import { stringify } from 'yaml';
import { type Chain, describeStages, type Step } from '../../../pipeline/chain/chain.ts';
import { PRESETS, resolveChain } from '../../../pipeline/chain/presets.ts';
import { settingsFor, stepNames } from '../../config/chain-edits.ts';

export interface ExportedChain {
  /** For a POSIX shell. It names built-in presets only, so it works on any machine. */
  readonly command: string;
  /** To go under a stream or a preset in the config file. */
  readonly yaml: string;
}

const DEFAULTS = new Map(
  describeStages().map(({ name, parameters }) => [
    name,
    Object.fromEntries(Object.entries(parameters).map(([key, info]) => [key, info.default])),
  ]),
);

/** A parsed chain as text, without the values that are defaults. */
export function exportChain(chain: Chain): ExportedChain {
  const steps = chain.map((step) => ({
    stage: step.stage,
    ...Object.fromEntries(changes(step, DEFAULTS.get(step.stage)!)),
    ...(step.bypass && { bypass: true }),
  }));
  const options = shortestOptions(chain.filter(({ bypass }) => !bypass));
  return {
    command: ['imenhance process input.mp4 -o output.mp4', ...options].join(' \\\n  '),
    yaml: stringify({ chain: steps }),
  };
}

/** `--set` can change a preset's stages and append others, so any preset that the chain starts with will do. */
function shortestOptions(chain: Chain): string[] {
  const candidates = Object.keys(PRESETS).flatMap((preset) => {
    const base = resolveChain({ preset });
    if (!base.every(({ stage }, index) => stage === chain[index]?.stage)) return [];
    const settings = stepNames(chain).flatMap((name, index) => settingsFor(name, chain[index], base[index]));
    return [[`--preset ${preset}`, ...settings.map((setting) => `--set ${quote(setting)}`)]];
  });
  return candidates.reduce((a, b) => (b.length < a.length ? b : a));
}

function changes(step: Step, from: Readonly<Record<string, unknown>>): [string, unknown][] {
  return Object.entries(step).filter(([key, value]) => key !== 'stage' && key !== 'bypass' && value !== from[key]);
}

function quote(word: string): string {
  return /^[\w./=-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}
