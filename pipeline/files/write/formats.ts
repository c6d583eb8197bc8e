/* The formats of results, and their codecs. This file loads no FFmpeg, so the command line can list the choices. */
import { extname } from 'node:path';

export const VIDEO_CODECS = ['h264', 'hevc', 'vp9', 'av1', 'ffv1'] as const;
export type VideoCodec = (typeof VIDEO_CODECS)[number];

/** x264's names, fastest first. VP9 and AV1 get the matching speed. */
export const ENCODER_PRESETS = [
  'ultrafast',
  'superfast',
  'veryfast',
  'faster',
  'fast',
  'medium',
  'slow',
  'slower',
  'veryslow',
] as const;

export const FORMAT_NAMES = ['mp4', 'mov', 'mkv', 'webm', 'gif', 'png', 'jpg', 'tiff', 'webp'] as const;
export type FormatName = (typeof FORMAT_NAMES)[number];

export interface Container {
  readonly muxer: string;
  /** The first is the default. None for an animation, whose codec is fixed. */
  readonly codecs: readonly VideoCodec[];
  /** Audio codecs that are copied, and the encoder for the rest. */
  readonly audio?: { readonly copy: RegExp; readonly encoder: 'aac' | 'libopus' };
  /** Subtitle codecs that are copied, and what other text becomes. */
  readonly subtitles?: { readonly copy: RegExp; readonly text: 'mov_text' | 'subrip' | 'webvtt' };
}

const TIMED_TEXT = { copy: /^mov_text$/, text: 'mov_text' } as const;

/** The formats that hold more than one frame. */
export const CONTAINERS: Partial<Record<FormatName, Container>> = {
  mp4: {
    muxer: 'mp4',
    codecs: ['h264', 'hevc', 'vp9', 'av1'],
    // MP4 could hold more, but browsers play only these.
    audio: { copy: /^(aac|mp3|opus|flac)$/, encoder: 'aac' },
    subtitles: TIMED_TEXT,
  },
  mov: {
    muxer: 'mov',
    codecs: ['h264', 'hevc', 'ffv1'],
    audio: { copy: /^(aac|mp3|e?ac3|alac|pcm_([sf](16|24|32|64)[lb]e|u8|alaw|mulaw))$/, encoder: 'aac' },
    subtitles: TIMED_TEXT,
  },
  mkv: {
    muxer: 'matroska',
    codecs: VIDEO_CODECS,
    audio: {
      copy: /^(aac|mp[23]|e?ac3|dts|truehd|opus|vorbis|flac|alac|wavpack|pcm_(s(16|24|32)[lb]e|f(32|64)le|u8|alaw|mulaw))$/,
      encoder: 'aac',
    },
    subtitles: { copy: /^(subrip|ass|webvtt|(dvd|dvb|hdmv_pgs)_subtitle)$/, text: 'subrip' },
  },
  webm: {
    muxer: 'webm',
    codecs: ['vp9', 'av1'],
    audio: { copy: /^(opus|vorbis)$/, encoder: 'libopus' },
    subtitles: { copy: /^webvtt$/, text: 'webvtt' },
  },
  gif: { muxer: 'gif', codecs: [] },
  webp: { muxer: 'webp', codecs: [] },
  png: { muxer: 'apng', codecs: [] },
};

const ALIASES: Record<string, FormatName> = { m4v: 'mp4', jpeg: 'jpg', tif: 'tiff' };

export function isStillFormat(format: FormatName): boolean {
  return /^(png|jpg|tiff|webp)$/.test(format);
}

/** The format that a file name's extension asks for. */
export function formatOf(path: string): FormatName | undefined {
  const extension = extname(path).slice(1).toLowerCase();
  return FORMAT_NAMES.find((name) => name === extension || name === ALIASES[extension]);
}

export interface EncodeOptions {
  readonly codec?: VideoCodec;
  /** Constant rate factor: lower is better and larger. */
  readonly crf?: number;
  readonly encoderPreset?: (typeof ENCODER_PRESETS)[number];
  /** JPEG and WebP, 1 to 100. */
  readonly quality?: number;
}
