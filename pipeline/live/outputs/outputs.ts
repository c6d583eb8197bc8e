import { enhancedRecording } from '../recording/enhanced-recording.ts';
import { OriginalRecording } from '../recording/original-recording.ts';
import { compareOutput } from './compare-output.ts';
import { jpegOutput } from './jpeg-output.ts';
import { opusOutput } from './opus-output.ts';
import { originalOutput } from './original-output.ts';
import type { Output, OutputContext } from './output.ts';
import { regionOutput } from './region-output.ts';
import { scopesOutput } from './scopes-output.ts';
import { VideoOutput } from './video-output.ts';

/** Every kind of output. A new kind is a function like these and a line here; subscribers' types follow from it. */
const OUTPUTS = {
  video: (...args: ConstructorParameters<typeof VideoOutput>): Output => new VideoOutput(...args),
  opus: opusOutput,
  compare: compareOutput,
  scopes: scopesOutput,
  jpeg: jpegOutput,
  original: originalOutput,
  region: regionOutput,
  /** Makes nothing. While it is open, the stream's status has the times of the engine's own steps too. */
  profile: (_context: OutputContext<never>): Output => ({ needs: { profile: true } }),
  'record-enhanced': enhancedRecording,
  'record-original': (...args: ConstructorParameters<typeof OriginalRecording>): Output =>
    new OriginalRecording(...args),
};

type Kinds = typeof OUTPUTS;
type SpecOf<Create> = Create extends (context: never, spec: infer Spec) => Output ? Spec : never;

/** Names an output. It is flat, plain data: equal specs share one output. */
export type OutputSpec = { [Kind in keyof Kinds]: { readonly kind: Kind } & SpecOf<Kinds[Kind]> }[keyof Kinds];

/** What an output's subscribers get. */
export type OutputData<Spec extends OutputSpec> = Parameters<Parameters<Kinds[Spec['kind']]>[0]['emit']>[0];

export function createOutput(spec: OutputSpec, context: OutputContext<OutputData<OutputSpec>>): Output {
  return OUTPUTS[spec.kind](context, spec as never);
}
