import { stringify } from 'yaml';
import { type Chain, describeStages, type Step } from '../../../pipeline/chain/chain.ts';
import { PRESETS, resolveChain } from '../../../pipeline/chain/presets.ts';
import { STAGES } from '../../../pipeline/stages/index.ts';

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
    const settings = chain.flatMap((step, index) => {
      const defaults = DEFAULTS.get(step.stage)!;
      const ordinal = chain.slice(0, index + 1).filter(({ stage }) => stage === step.stage).length;
      const from = base[index] ?? defaults;
      // Setting a parameter of one mode switches to that mode, so the mode itself is set afterwards.
      const { parameters } = STAGES.get(step.stage)!;
      const modal = changes(step, from).filter(([key]) => parameters[key].info.when);
      const implied = Object.assign({}, ...modal.map(([key]) => parameters[key].info.when));
      const changed = [...modal, ...changes(step, { ...from, ...Object.fromEntries(modal), ...implied })];
      // Only a setting can append a stage.
      if (changed.length === 0 && !base[index]) changed.push(Object.entries(defaults)[0]);
      return changed.map(([key, value]) => `${step.stage}${ordinal > 1 ? `#${ordinal}` : ''}.${key}=${value}`);
    });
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
