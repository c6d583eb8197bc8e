import type { Stream } from '../../server/streams/stream.ts';
import { until } from './wait.ts';

/** Collects a stream's encoded video and sound, as a viewer would get them. */
export function tap(stream: Stream) {
  const [video, audio] = [[], []] as { data: Uint8Array; time: number; key?: boolean }[][];
  const subscriptions = [
    stream.subscribe({ kind: 'video', codec: 'h264', rung: 0 }, { onData: (chunk) => video.push(chunk) }),
    stream.subscribe({ kind: 'opus' }, { onData: (chunk) => audio.push(chunk) }),
  ];
  return {
    video,
    audio,
    /** Waits until the stream has enhanced this many more frames, and they have come out. */
    async plays(frames = 10) {
      const [enhanced, sent] = [stream.status.frames + frames, video.length + frames];
      await until(`${stream.name} to play`, () => stream.status.frames >= enhanced && video.length >= sent).catch(
        (error: Error) => Promise.reject(new Error(`${error.message}: ${JSON.stringify(stream.status)}`)),
      );
    },
    [Symbol.dispose]: () => subscriptions.forEach((subscription) => subscription.close()),
  };
}
