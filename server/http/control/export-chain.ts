import { stringify } from 'yaml';
import { type Chain, describeStages, type Step } from '../../../pipeline/chain/chain.ts';
import { PRESETS, resolveChain } from '../../../pipeline/chain/presets.ts';
import { editsBetween } from '../../config/chain-edits.ts';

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
  const yaml = stringify({ chain: steps });
  const options = shortestOptions(chain.filter(({ bypass }) => !bypass)) ?? [`--chain /dev/stdin <<'END'\n${yaml}END`];
  return { command: ['imenhance process input.mp4 -o output.mp4', ...options].join(' \\\n  '), yaml };
}

/** The fewest options that give the chain. `--set` moves no stage, so there are none for a chain in an order of its own. */
function shortestOptions(chain: Chain): string[] | undefined {
  const candidates = Object.keys(PRESETS).flatMap((preset) => {
    const { set = [], without, order } = editsBetween(resolveChain({ preset }), chain) ?? {};
    return without || order ? [] : [[`--preset ${preset}`, ...set.map((setting) => `--set ${quote(setting)}`)]];
  });
  return candidates.toSorted((a, b) => a.length - b.length).at(0);
}

function changes(step: Step, from: Readonly<Record<string, unknown>>): [string, unknown][] {
  return Object.entries(step).filter(([key, value]) => key !== 'stage' && key !== 'bypass' && value !== from[key]);
}

function quote(word: string): string {
  return /^[\w./=-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;
}
