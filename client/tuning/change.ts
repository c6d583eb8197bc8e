import type { Chain } from '../../pipeline/chain/chain.ts';

export interface Tuning {
  readonly chain: Chain;
  /** The preset that the chain is, if it is one. */
  readonly preset?: string;
  /** The preset that the chain is, or is an edit of. */
  readonly basePreset?: string;
  /** The user has just picked the preset, in place of the whole chain. */
  readonly chosen?: boolean;
}

/** One thing that the user did. Its reverse undoes it. */
export interface Change {
  readonly from: Tuning;
  readonly to: Tuning;
}

/** `blur`, and `blur#2` for a second one. */
export function stepNames(chain: Chain): string[] {
  return chain.map(({ stage }, index) => {
    const ordinal = chain.slice(0, index + 1).filter((each) => each.stage === stage).length;
    return ordinal > 1 ? `${stage}#${ordinal}` : stage;
  });
}

/** The field, as `stage.parameter`, and its new value, if the change is to one field and nothing else. */
export function onlyField({ from, to }: Change): { field: string; value: unknown } | undefined {
  const names = stepNames(to.chain);
  if (String(names) !== String(stepNames(from.chain))) return undefined;
  const changed = to.chain.flatMap((step, index) =>
    Object.keys({ ...step, ...from.chain[index] })
      .filter((key) => step[key] !== from.chain[index][key])
      .map((key) => ({ field: `${names[index]}.${key}`, value: step[key] ?? false })),
  );
  return changed.length === 1 ? changed[0] : undefined;
}

export const baseOf = ({ preset, basePreset }: Tuning): string | undefined => preset ?? basePreset;
