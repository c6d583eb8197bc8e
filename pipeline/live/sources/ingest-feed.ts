import { AV_CODEC_ID_H264, AV_CODEC_ID_VP8 } from 'node-av/constants';
import type { IngestPacket } from '../protocol.ts';
import { Queue } from '../../loop/queue.ts';
import { type Feed, makePacket, OPUS_TRACK, Tracks } from './feed.ts';

/** The reader never waits on the decoder, so this fills only between one feed and the next. The oldest is dropped. */
const MAX_WAITING = 256;
const CODECS = { h264: AV_CODEC_ID_H264, vp8: AV_CODEC_ID_VP8 };

/** Where the packets of WHIP publishers arrive, one publisher after another. */
export class IngestQueue {
  #queue = new Queue<IngestPacket>(MAX_WAITING);
  readonly #requestKeyframe: () => void;

  constructor(requestKeyframe: () => void) {
    this.#requestKeyframe = requestKeyframe;
  }

  push(packet: IngestPacket): void {
    this.#queue.push(packet);
  }

  /** The publisher has left. */
  end(): void {
    this.#queue.end();
    this.#queue = new Queue(MAX_WAITING);
  }

  /** Resolves at a publisher's first keyframe. */
  async open(signal: AbortSignal): Promise<Feed> {
    signal.addEventListener('abort', () => this.end());
    for (;;) {
      signal.throwIfAborted();
      const queue = this.#queue;
      const first = await queue.shift();
      if (!first || first.codec === 'opus') continue;
      if (first.key) return feed(CODECS[first.codec], first, queue);
      this.#requestKeyframe();
    }
  }
}

function feed(codecId: (typeof CODECS)['h264'], first: IngestPacket, rest: Queue<IngestPacket>): Feed {
  const tracks = Tracks.describe({ codecId }, OPUS_TRACK);
  const held = [first];
  return {
    tracks,
    async read() {
      const next = held.pop() ?? (await rest.shift());
      return next && makePacket(next.codec === 'opus' ? tracks.audio! : tracks.video, next.data, next.time, next.key);
    },
    [Symbol.asyncDispose]: async () => tracks[Symbol.dispose](),
  };
}
