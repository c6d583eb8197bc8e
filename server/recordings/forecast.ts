import { rendition } from '../../pipeline/live/outputs/renditions.ts';
import { systemReason } from '../config/config-text.ts';
import { diskRoom } from '../disk-room.ts';
import type { Segment, StreamInfo } from '../http/schemas.ts';
import { refuse } from '../refusal.ts';
import type { Archive } from './archive.ts';
import { TRACKS } from './recorder.ts';

/** A day's worth at the default length, so that a noisy night counts as well as a calm day. */
const SAMPLE_SEGMENTS = 288;
/** Less footage than this, in seconds, is mostly its first keyframe. */
const LEAST_SAMPLE = 20;
const UNKNOWN_SIZE = { width: 1920, height: 1080 };

export interface Forecast {
  readonly usedBytes: number;
  readonly roomBytes?: number;
  readonly bytesADay: number;
}

/** How fast these streams would fill the archive. One that is not recording counts as `enhanced`. */
export async function forecast(archive: Archive, streams: readonly StreamInfo[]): Promise<Forecast> {
  const free = await diskRoom(archive.folder).catch((error: unknown) =>
    refuse(409, `cannot use the recordings folder: ${systemReason(error)}`),
  );
  const segments = await archive.describeAll();
  const usedBytes = sum(segments.map(({ bytes }) => bytes));
  const rates = streams.flatMap((stream) =>
    TRACKS[stream.recording.mode === 'off' ? 'enhanced' : stream.recording.mode].map((track) =>
      bytesASecond(
        stream,
        segments.filter((each) => each.stream === stream.name && each.track === track),
      ),
    ),
  );
  const roomBytes = free === Infinity ? undefined : Math.max(0, usedBytes + free);
  return { usedBytes, roomBytes, bytesADay: Math.round(86_400 * sum(rates)) };
}

/** Measured on the newest segments, or else what a viewer of a picture of that size may be sent. */
function bytesASecond({ output, input }: StreamInfo, newestFirst: readonly Segment[]): number {
  const sample = newestFirst.slice(0, SAMPLE_SEGMENTS);
  const seconds = sum(sample.map((each) => each.seconds));
  if (seconds >= LEAST_SAMPLE) return sum(sample.map(({ bytes }) => bytes)) / seconds;
  return rendition(output ?? input ?? UNKNOWN_SIZE, 0).bitrate / 8;
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
