import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

export const QUICK_H264 = ['-c:v', 'libx264', '-preset', 'ultrafast', '-tune', 'zerolatency', '-pix_fmt', 'yuv420p'];

/** ffmpeg's arguments for a dim, moving test picture. */
export function dimPicture(size = '320x180', rate = 15) {
  return ['-f', 'lavfi', '-i', `testsrc2=size=${size}:rate=${rate},lutyuv=y=16+(val-16)/4:u=96+val/4:v=96+val/4`];
}

/** The same for a 1 kHz tone. */
export const TONE = ['-f', 'lavfi', '-i', 'sine=frequency=1000:sample_rate=44100'];

/** Writes a clip with the system's ffmpeg. The default is 2 s of `dimPicture`. */
export async function makeClip(path: string, args = [...dimPicture(), '-t', '2', ...QUICK_H264, '-g', '15']) {
  await promisify(execFile)('ffmpeg', ['-v', 'error', '-y', ...args, path]);
  return path;
}
