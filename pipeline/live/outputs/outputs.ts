import { CompareOutput } from './compare-output.ts';
import { EnhancedRecording } from '../recording/enhanced-recording.ts';
import { JpegOutput } from './jpeg-output.ts';
import { OpusOutput } from './opus-output.ts';
import { OriginalRecording } from '../recording/original-recording.ts';
import type { Output, OutputContext } from './output.ts';
import { ProfileOutput } from './profile-output.ts';
import { ScopesOutput } from './scopes-output.ts';
import { VideoOutput } from './video-output.ts';

/** Every kind of output. A new kind is a class like these and a line here; subscribers' types follow from it. */
const OUTPUTS = {
  video: VideoOutput,
  opus: OpusOutput,
  compare: CompareOutput,
  scopes: ScopesOutput,
  jpeg: JpegOutput,
  profile: ProfileOutput,
  'record-enhanced': EnhancedRecording,
  'record-original': OriginalRecording,
};

type Kinds = typeof OUTPUTS;

/** Names an output. It is flat, plain data: equal specs share one output. */
export type OutputSpec = {
  [Kind in keyof Kinds]: { readonly kind: Kind } & ConstructorParameters<Kinds[Kind]>[1];
}[keyof Kinds];

/** What an output's subscribers get. */
export type OutputData<Spec extends OutputSpec> = Parameters<ConstructorParameters<Kinds[Spec['kind']]>[0]['emit']>[0];

export function createOutput(spec: OutputSpec, context: OutputContext<OutputData<OutputSpec>>): Output {
  return new OUTPUTS[spec.kind](context, spec as never);
}
