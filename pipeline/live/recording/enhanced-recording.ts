import { timed } from '../../loop/step-times.ts';
import type { Output, OutputContext } from '../outputs/output.ts';
import { RecordingEncoder } from './recording-encoder.ts';
import { type RecordingEvent, type RecordingSpec, Segmenter } from './segmenter.ts';

const CRF = 23;

/** Records the enhanced picture at its full size, with the source's sound. */
export function enhancedRecording(context: OutputContext<RecordingEvent>, spec: RecordingSpec): Output {
  const segmenter = new Segmenter(context, spec, 'enhanced');
  const encoder = new RecordingEncoder(segmenter, CRF);
  let connection: object | undefined;
  return {
    async picture({ frame, time, pair }) {
      if (pair) await timed(context.times, 'record', encoder.write(frame, time));
    },
    async packet(packet, tracks) {
      if (connection && tracks !== connection) await segmenter.reset();
      connection = tracks;
      if (tracks.of(packet) !== tracks.video) await segmenter.audio(packet, tracks.of(packet));
    },
    close: () => segmenter.reset().finally(() => encoder[Symbol.dispose]()),
  };
}
