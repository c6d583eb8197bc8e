import { Encoder, type EncoderSettings, findEncoder } from './encoder.ts';
import { allocateFrame, type AvFrame, type AvOptions, check, MediaError, rational } from './ffmpeg.ts';
import { colourTags, toAvFormat, WEB_VIDEO } from './pixel-formats.ts';

/** Encoders that take planar frames from host memory, with constant quality near x264's CRF 18. */
const VENDORS: Readonly<Record<string, AvOptions>> = {
  nvenc: { preset: 'p5', rc: 'vbr', cq: 20, b: 0 },
  videotoolbox: { flags: '+qscale', global_quality: 70 * 118, allow_sw: 0 },
  amf: { rc: 'cqp', qp_i: 18, qp_p: 20, qp_b: 22 },
};

const TRIAL_FRAMES = 24;
/** Hardware spends more bits on the same quality, so it has to be clearly faster. */
const WORTHWHILE_SPEEDUP = 1.5;

/** The hardware encoders of this build for `h264` or `hevc`. Being listed does not mean that one works. */
export function hardwareEncoders(codec: string | undefined): EncoderSettings[] {
  if (codec !== 'h264' && codec !== 'hevc') return [];
  const all = Object.entries(VENDORS).map(([vendor, options]) => ({ name: `${codec}_${vendor}`, options }));
  return all.filter(({ name }) => findEncoder(name));
}

/** Milliseconds to encode `frame` a number of times, not counting the opening. Undefined if the encoder fails. */
export async function tryEncoder(frame: AvFrame, settings: EncoderSettings, frames = 1): Promise<number | undefined> {
  try {
    using encoder = await Encoder.open(frame, settings);
    using copy = frame.clone()!;
    const start = performance.now();
    let bytes = 0;
    for (let i = 0; i <= frames; i++) {
      for (using packet of await encoder.encode(i < frames ? copy : null)) bytes += packet.size;
      copy.pts += copy.duration;
    }
    return bytes > 0 ? performance.now() - start : undefined;
  } catch (error) {
    if (error instanceof MediaError) return undefined;
    throw error;
  }
}

/** The first candidate that works and pays on this frame, or else the software encoder. */
export async function preferHardware(
  codec: string | undefined,
  frame: AvFrame,
  software: EncoderSettings,
  candidates = hardwareEncoders(codec),
): Promise<EncoderSettings> {
  let softwareTime: number | undefined;
  for (const candidate of candidates) {
    const settings = { ...software, ...candidate };
    const time = await tryEncoder(frame, settings, TRIAL_FRAMES);
    if (time === undefined) continue;
    softwareTime ??= (await tryEncoder(frame, software, TRIAL_FRAMES)) ?? Infinity;
    if (time * WORTHWHILE_SPEEDUP < softwareTime) return settings;
  }
  return software;
}

/** A grey frame in the format of web video, for trials and to draw on. The caller frees it. */
export function greyFrame(width: number, height: number): AvFrame {
  const timing = { timeBase: rational({ num: 1, den: 30 }), pts: 0n, duration: 1n };
  const frame = Object.assign(allocateFrame(), { width, height, format: toAvFormat(WEB_VIDEO) }, timing);
  check(Object.assign(frame, colourTags(WEB_VIDEO)).getBuffer(), 'cannot allocate a frame');
  for (const plane of frame.data!) plane.fill(128);
  return frame;
}
