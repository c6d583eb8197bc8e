import { timed } from '../../loop/step-times.ts';
import { Encoder } from '../../ffmpeg/encoder.ts';
import { type AvFrame, toTicks } from '../../ffmpeg/ffmpeg.ts';
import { describe, Filter } from '../../ffmpeg/filter-graph.ts';
import { jpegOptions } from '../../ffmpeg/jpeg.ts';
import { PerFormat } from '../../ffmpeg/per-format.ts';
import { VIDEO_TIME_BASE } from '../sources/feed.ts';
import type { Output, OutputContext } from './output.ts';
import { displaySize, TO_BT601 } from './video-output.ts';

export interface JpegSpec {
  /** The most pictures a second. At 0 it makes one for each request for a keyframe, and never the offline card. */
  readonly fps: number;
  /** The greatest width. 0 is the stream's own. */
  readonly width: number;
}

const QUANTISER = { snapshot: 2, motion: 5 };

/** JPEG pictures, for snapshots and MJPEG. */
export function jpegOutput({ emit, times }: OutputContext<Uint8Array>, { fps, width }: JpegSpec): Output {
  const [converter, encoders] = [new Filter(), new PerFormat<Encoder>()];
  const options = jpegOptions(fps === 0 ? QUANTISER.snapshot : QUANTISER.motion);
  let [wanted, nextAt, count] = [true, -Infinity, 0];

  async function encode(frame: AvFrame): Promise<void> {
    using converted = (await converter.run(toJpeg(frame, width), [frame], VIDEO_TIME_BASE))[0];
    // The encoder refuses a time that does not rise, as that of the first picture after the card may not.
    converted.pts = toTicks(count++, VIDEO_TIME_BASE);
    const open = (): Promise<Encoder> => Encoder.open(converted, { name: 'mjpeg', options });
    const encoder = await encoders.get(describe(converted, VIDEO_TIME_BASE), open);
    for (using packet of await encoder.encode(converted)) emit(packet.data!);
  }

  return {
    requestKeyframe: () => (wanted = true),
    async picture({ frame, time, pair }) {
      if (fps === 0 ? !(wanted && pair) : !wanted && time < nextAt) return;
      wanted = false;
      // Half a period of credit keeps the mean rate when frames come a little late.
      if (fps > 0) nextAt = Math.min(Math.max(nextAt, time - 0.5 / fps), time) + 1 / fps;
      await timed(times, 'jpeg', encode(frame));
    },
    close() {
      converter[Symbol.dispose]();
      encoders[Symbol.dispose]();
    },
  };
}

/** JPEG is always full-range BT.601, and browsers show its pixels square. */
function toJpeg(frame: AvFrame, greatestWidth: number): string {
  const full = displaySize(frame);
  const width = Math.min(greatestWidth || Infinity, full.width);
  const height = Math.max(1, Math.round((full.height * width) / full.width));
  return `${TO_BT601}:range=pc,scale=${width}:${height}:flags=bicubic:out_color_matrix=bt601:out_range=pc,setsar=1,format=yuv420p`;
}
