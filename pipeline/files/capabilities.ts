import type { FFDecoderCodec } from 'node-av/constants';
import { Codec, getFFmpegInfo } from 'node-av/lib';
import { hardwareEncoders, greyFrame, tryEncoder } from '../ffmpeg/hardware.ts';
import { WEB_VIDEO } from '../ffmpeg/pixel-formats.ts';
import { chooseEncoding } from './write/encoding.ts';
import { VIDEO_CODECS } from './write/formats.ts';

const COMMON_DECODERS = 'h264 hevc vp8 vp9 libdav1d mpeg2video mpeg4 prores ffv1 mjpeg png tiff webp gif libjxl';

export interface Capabilities {
  readonly ffmpeg: string;
  /** Those of the common decoders that this build has. */
  readonly decoders: readonly string[];
  /** Each was tried on a frame. */
  readonly encoders: readonly { codec: string; name: string; hardware: boolean; works: boolean }[];
}

export async function findCapabilities(): Promise<Capabilities> {
  using frame = greyFrame(320, 240);
  const encoders = [];
  for (const codec of VIDEO_CODECS) {
    const software = chooseEncoding('mkv', true, WEB_VIDEO, { codec });
    for (const settings of [software, ...hardwareEncoders(codec)]) {
      const works = (await tryEncoder(frame, { ...settings, frameRate: { num: 30, den: 1 } })) !== undefined;
      encoders.push({ codec, name: settings.name, hardware: settings !== software, works });
    }
  }
  const decoders = COMMON_DECODERS.split(' ').filter((name) => Codec.findDecoderByName(name as FFDecoderCodec));
  return { ffmpeg: getFFmpegInfo().version, decoders, encoders };
}
