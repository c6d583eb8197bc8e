import { Device, type DeviceMode } from 'node-av/lib';
import { MediaError } from '../../ffmpeg/ffmpeg.ts';
import { Demuxer } from '../../ffmpeg/demuxer.ts';
import { pixelFormatName } from '../../ffmpeg/pixel-formats.ts';
import { DemuxedFeed } from './demuxed-feed.ts';
import { type Feed, SourceError } from './feed.ts';
import { QUICK_START } from './network-feed.ts';

export interface Camera {
  /** What to give `serve`. */
  readonly source: string;
  readonly description: string;
  readonly mode?: CameraMode;
}

export type CameraMode = Pick<DeviceMode, 'width' | 'height' | 'maxFrameRate' | 'pixelFormat'>;

const FULL_HD_PIXELS = 1920 * 1080;
const SMOOTH_FPS = 24;

/** This machine's cameras, each with the mode that it would be opened in. */
export async function listCameras(): Promise<Camera[]> {
  const devices = (await Device.list()).filter(({ type }) => type === 'video');
  return Promise.all(
    devices.map(async ({ name, description }) => ({ source: `device:${name}`, description, mode: await modeOf(name) })),
  );
}

/** The largest mode up to 1080p that moves smoothly. Left alone, most drivers start at 640x480 or at 5 frames a second. */
export function bestMode(modes: readonly CameraMode[]): CameraMode | undefined {
  const score = ({ width, height, maxFrameRate }: CameraMode): number =>
    Math.min(maxFrameRate, SMOOTH_FPS) * 1e8 + (width * height <= FULL_HD_PIXELS ? width * height : -width * height);
  return modes.toSorted((a, b) => score(b) - score(a))[0];
}

async function modeOf(name: string): Promise<CameraMode | undefined> {
  return bestMode(await Device.modes(name).catch(() => []));
}

/** Opens a camera through V4L2, AVFoundation or DirectShow. */
export async function openDeviceFeed(name: string, signal: AbortSignal): Promise<Feed> {
  const format = Device.getVideoFormat();
  const url = { dshow: `video=${name}`, avfoundation: `${name}:none` }[format] ?? name;
  const mode = await modeOf(name);
  // A mode without a pixel format is a compressed one.
  const pixels = mode && mode.pixelFormat >= 0 ? pixelFormatName(mode.pixelFormat) : undefined;
  const options = mode && {
    video_size: `${mode.width}x${mode.height}`,
    framerate: Math.min(mode.maxFrameRate, 30),
    ...(process.platform === 'linux' ? { input_format: pixels ?? 'mjpeg' } : { pixel_format: pixels }),
  };
  try {
    return new DemuxedFeed(
      await Demuxer.open(url, { format, options: { ...QUICK_START, ...options }, signal }),
      signal,
    );
  } catch (error) {
    if (!(error instanceof MediaError)) throw error;
    throw new SourceError('not-found', `${error.message} (\`imenhance devices\` lists the cameras)`);
  }
}
