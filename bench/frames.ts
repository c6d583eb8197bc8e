/** Frames for benchmarks, read and written by the system's ffmpeg. */
import { execFileSync } from 'node:child_process';
import { createFrame, planeShapes, rowBytes } from '../dist/pipeline/frame/format.js';

import { formatOf } from '../test/engines/frames.ts';

const PIXEL_FORMATS = { yuv420: 'yuv420p', rgb: 'rgb24' };

function ffmpeg(args, input?) {
  return execFileSync('ffmpeg', ['-v', 'error', '-y', ...args], { input, maxBuffer: 2 ** 31 });
}

/** A frame's samples with no padding. */
export function toBytes({ format, planes }) {
  const rows = planeShapes(format).flatMap((shape, index) => {
    const { data, stride } = planes[index];
    return Array.from({ length: shape.height }, (_, y) => data.subarray(y * stride, y * stride + rowBytes(shape)));
  });
  return Buffer.concat(rows);
}

export function fromBytes(bytes, format, rate = 30) {
  const frames = [];
  for (let offset = 0; offset < bytes.length;) {
    const frame = createFrame(format, frames.length / rate);
    for (const { data } of frame.planes) data.set(bytes.subarray(offset, (offset += data.length)));
    frames.push(frame);
  }
  return frames;
}

/** `source` is a file, or `lavfi:` and a filter graph. */
export function readFrames(source, layout, { count = 1, start = 0 } = {}) {
  const input = source.startsWith('lavfi:') ? ['-f', 'lavfi', '-i', source.slice(6)] : ['-i', source];
  const probe = [
    '-v',
    'error',
    '-select_streams',
    'v:0',
    '-show_entries',
    'stream=width,height,r_frame_rate',
    '-of',
    'json',
  ];
  const [{ width, height, r_frame_rate }] = JSON.parse(
    execFileSync('ffprobe', [...probe, ...input]).toString(),
  ).streams;
  const [frames, seconds] = r_frame_rate.split('/');
  const output = ['-frames:v', `${count}`, '-vsync', '0', '-pix_fmt', PIXEL_FORMATS[layout], '-f', 'rawvideo', '-'];
  return fromBytes(
    ffmpeg([...(start ? ['-ss', `${start}`] : []), ...input, ...output]),
    formatOf(layout, width, height),
    frames / seconds,
  );
}

function rawInput({ layout, width, height }) {
  return ['-f', 'rawvideo', '-pix_fmt', PIXEL_FORMATS[layout], '-s', `${width}x${height}`, '-i', '-'];
}

export function filterFrames(frames, filter) {
  const [{ format }] = frames;
  return fromBytes(
    ffmpeg([...rawInput(format), '-vf', filter, '-f', 'rawvideo', '-'], Buffer.concat(frames.map(toBytes))),
    format,
  );
}

/** Writes frames of one size side by side. */
export function writeSheet(frames, path) {
  ffmpeg(
    [...rawInput(frames[0].format), '-vf', `tile=${frames.length}x1`, '-q:v', '3', path],
    Buffer.concat(frames.map(toBytes)),
  );
}
