import { InputError } from '../input-error.ts';
import { predecessorsOf, STAGES } from '../stages/index.ts';
import type { Chain } from './chain.ts';

function readValue(text: string): string | number | boolean {
  if (text === 'true' || text === 'false') return text === 'true';
  return text.trim() !== '' && Number.isFinite(Number(text)) ? Number(text) : text;
}

/**
 * Applies `stage.parameter=value`. A stage that the chain lacks is added at its natural place. `blur#2` is the
 * chain's second blur. A parameter of one mode switches the stage to that mode, so it is never ignored. The result is
 * still to be parsed.
 */
export function applySetting(chain: Chain, setting: string): Chain {
  const match = /^\s*([\w-]+)(?:#([1-9]\d*))?\.([\w-]+)\s*=(.*)$/s.exec(setting);
  if (!match || match[3] === 'stage') throw new InputError(`"${setting}" is not of the form stage.parameter=value`);
  const [, stage, ordinal = '1', name, text] = match;
  const info = STAGES.get(stage)?.parameters[name]?.info;
  const value = info?.kind === 'file' ? text : readValue(text.trim());
  const places = [...chain.keys()].filter((index) => chain[index].stage === stage);
  const change = { ...info?.when, [name]: value };
  const place = places.at(Number(ordinal) - 1);
  if (place !== undefined) return chain.with(place, { ...chain[place], ...change });
  if (Number(ordinal) > places.length + 1)
    throw new InputError(`"${setting}": the chain has ${places.length} ${stage} stages`);
  const follows = predecessorsOf(stage);
  return chain.toSpliced(chain.findLastIndex((step) => follows.includes(step.stage)) + 1, 0, { stage, ...change });
}
