import { AV_CODEC_ID_OPUS } from 'node-av/constants';
import { type Packet, shownAt } from '../../ffmpeg/ffmpeg.ts';
import { AUDIO_TIME_BASE } from '../sources/feed.ts';
import { LiveSound } from './live-sound.ts';
import type { Output, OutputContext } from './output.ts';

export interface AudioChunk {
  readonly data: Uint8Array;
  /** Seconds on the monotonic clock. */
  readonly time: number;
}

const OPUS = { name: 'libopus', channels: 2, options: { b: 64_000, compression_level: 5 } } as const;

/** The source's sound as Opus. A source without sound emits nothing. */
export function opusOutput({ emit }: OutputContext<AudioChunk>): Output {
  let sound: LiveSound | undefined;
  const send = (packet: Packet): void => {
    if (packet.size > 0) emit({ data: packet.data!, time: shownAt(packet, AUDIO_TIME_BASE) });
  };
  const close = (): void => sound?.[Symbol.dispose]();
  return {
    async packet(packet, tracks) {
      const track = tracks.of(packet);
      if (track === tracks.video) return;
      if (track.codecpar.codecId === AV_CODEC_ID_OPUS && track.codecpar.channels <= 2) return send(packet);
      if (track !== sound?.track) {
        close();
        sound = await new LiveSound(track, OPUS).start();
      }
      for (using converted of await sound.convert(packet)) send(converted);
    },
    close,
  };
}
