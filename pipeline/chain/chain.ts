import * as z from 'zod';
import { InputError } from '../input-error.ts';
import { predecessorsOf, STAGES } from '../stages/index.ts';
import type { ParameterInfo, Stage } from '../stages/stage.ts';

/** A stage with its parameters. One that is left out has its default. */
export interface Step {
  readonly stage: string;
  /** Keeps the step in the chain without running it. */
  readonly bypass?: boolean;
  readonly [parameter: string]: string | number | boolean | undefined;
}

export type Chain = readonly Step[];

export const MAX_STEPS = 32;

export interface StageInfo extends Pick<Stage, 'drawing' | 'hides'> {
  readonly name: string;
  readonly summary: string;
  readonly parameters: Readonly<Record<string, ParameterInfo>>;
  /** Its natural place in a chain is after the last of these stages. */
  readonly follows: readonly string[];
}

function stepSchema({ name, summary, parameters }: Stage): z.ZodObject {
  const fields = Object.entries(parameters).map(([key, { schema, info }]) => [
    key,
    schema.default(info.default).describe(info.meaning),
  ]);
  const error: z.core.$ZodErrorMap = (issue) =>
    issue.code === 'unrecognized_keys'
      ? `has no parameter "${issue.keys[0]}"; it has ${Object.keys(parameters).join(', ')}`
      : undefined;
  const bypass = z.boolean({ error: 'must be true or false' }).optional();
  return z.strictObject({ stage: z.literal(name), bypass, ...Object.fromEntries(fields) }, { error }).describe(summary);
}

const [firstStep, ...otherSteps] = [...STAGES.values()].map(stepSchema);

/** Parsing fills in every default. */
export const chainSchema = z
  .array(
    z.discriminatedUnion('stage', [firstStep, ...otherSteps], {
      error: `must be one of ${[...STAGES.keys()].join(', ')}`,
    }),
    { error: 'must be a list of stages' },
  )
  .max(MAX_STEPS, `may have at most ${MAX_STEPS} stages`) as unknown as z.ZodType<Chain, Chain>;

export function parseChain(input: unknown): Chain {
  const result = chainSchema.safeParse(input);
  if (result.success) return result.data;
  const [{ path, message }] = result.error.issues;
  const [index, field] = path as [number?, string?];
  if (index === undefined) throw new InputError(`a chain ${message}`);
  const stage = (input as Chain)[index]?.stage;
  if (!STAGES.has(stage)) throw new InputError(`unknown stage "${stage}": it ${message}`);
  throw new InputError(`${stage}${field ? `.${field}` : ''} ${message}`);
}

/** Plain data for controls and reference pages. */
export function describeStages(): StageInfo[] {
  return [...STAGES.values()].map(({ name, summary, parameters, drawing, hides }) => ({
    name,
    summary,
    drawing,
    hides,
    parameters: Object.fromEntries(Object.entries(parameters).map(([key, { info }]) => [key, info])),
    follows: predecessorsOf(name),
  }));
}

/** The parameters by which a step names a file. */
export function fileParameters(step: Step): string[] {
  const parameters = Object.entries(STAGES.get(step.stage)?.parameters ?? {});
  return parameters.filter(([key, { info }]) => info.kind === 'file' && step[key]).map(([key]) => key);
}

/** The local files that a chain would read. A server must not take these from the network unchecked. */
export function chainFiles(chain: Chain): string[] {
  return chain.flatMap((step) => fileParameters(step).map((key) => String(step[key])));
}

/** The chain with each file that it names replaced. */
export function mapChainFiles(chain: Chain, replace: (path: string) => string): Chain {
  return chain.map((step) => {
    const replaced = fileParameters(step).map((key) => [key, replace(String(step[key]))]);
    return { ...step, ...Object.fromEntries(replaced) };
  });
}
