import { timed } from '../../loop/step-times.ts';
import type { Packet } from '../../ffmpeg/ffmpeg.ts';
import type { Tracks } from '../sources/feed.ts';
import type { LivePicture, Output, OutputContext } from '../outputs/output.ts';
import { RecordingEncoder } from './recording-encoder.ts';
import { type RecordingEvent, type RecordingSpec, Segmenter } from './segmenter.ts';

const CRF = 23;

/** Records the enhanced picture at its full size, with the source's sound. */
export class EnhancedRecording implements Output {
  readonly #segmenter: Segmenter;
  readonly #encoder: RecordingEncoder;
  #tracks?: Tracks;
  readonly #context: OutputContext<RecordingEvent>;

  constructor(context: OutputContext<RecordingEvent>, spec: RecordingSpec) {
    this.#context = context;
    this.#segmenter = new Segmenter(context, spec, 'enhanced');
    this.#encoder = new RecordingEncoder(this.#segmenter, CRF);
  }

  async picture({ frame, time, pair }: LivePicture): Promise<void> {
    if (pair) await timed(this.#context.times, 'record', this.#encoder.write(frame, time));
  }

  async packet(packet: Packet, tracks: Tracks): Promise<void> {
    if (this.#tracks && tracks !== this.#tracks) await this.#segmenter.reset();
    this.#tracks = tracks;
    if (tracks.of(packet) !== tracks.video) await this.#segmenter.audio(packet, tracks.of(packet));
  }

  async close(): Promise<void> {
    using _ = this.#encoder;
    await this.#segmenter.reset();
  }
}
