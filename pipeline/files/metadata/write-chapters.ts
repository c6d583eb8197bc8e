/*
 * node-av cannot hand chapters to a muxer. So the muxer is made to leave room in the file's header, and the chapters
 * are written into that room afterwards, which moves nothing else in the file.
 */
import type { FileHandle } from 'node:fs/promises';
import type { AvOptions } from '../../ffmpeg/ffmpeg.ts';
import type { Chapter } from './read-chapters.ts';

export interface ChapterPatch {
  /** How many of the chapters fit. */
  readonly count: number;
  readonly muxerOptions?: AvOptions;
  /** Tags for the video stream. */
  readonly videoTags?: AvOptions;
  /** Call when the muxer has finished. `headerBytes` is the file's length just after its header was written. */
  apply(file: FileHandle, headerBytes: number): Promise<void>;
}

function uint(value: number, bytes: 4 | 8): Buffer {
  const buffer = Buffer.alloc(8);
  buffer.writeBigUInt64BE(BigInt(Math.round(value)));
  return buffer.subarray(8 - bytes);
}

async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  return (await file.read(Buffer.alloc(length), 0, length, position)).buffer;
}

/** Matroska's Chapters element (RFC 9559) takes the place of a Void element at the end of the header. */
export function matroskaChapters(chapters: readonly Chapter[]): ChapterPatch {
  const element = (id: string, ...content: Buffer[]): Buffer => {
    const body = Buffer.concat(content);
    return Buffer.concat([Buffer.from(id, 'hex'), uint(body.length, 8).fill(1, 0, 1), body]);
  };
  const atoms = chapters.map(({ start, end, title }, i) => {
    const display = element('80', element('85', Buffer.from(title)), element('437c', Buffer.from('und')));
    const times = [element('91', uint(start * 1e9, 8)), element('92', uint(end * 1e9, 8))];
    return element('b6', element('73c4', uint(i + 1, 4)), ...times, ...(title ? [display] : []));
  });
  const bytes = element('1043a770', element('45b9', ...atoms));
  return {
    count: chapters.length,
    muxerOptions: { metadata_header_padding: bytes.length },
    async apply(file, headerBytes) {
      const position = headerBytes - bytes.length;
      if ((await readAt(file, position, 1))[0] !== 0xec) throw new Error('the muxer left no room for chapters');
      await file.write(bytes, 0, bytes.length, position);
    },
  };
}

/** A `chpl` box holds up to 255 chapters. Its room is spaces at the end of the video handler's name. */
export function mp4Chapters(all: readonly Chapter[]): ChapterPatch {
  const chapters = all.slice(0, 255);
  const entries = chapters.flatMap(({ start, title }) => {
    const text = Buffer.alloc(255);
    const length = text.write(title);
    return [uint(start * 1e7, 8), Buffer.of(length), text.subarray(0, length)];
  });
  const list = Buffer.concat([Buffer.of(1, 0, 0, 0, 0, 0, 0, 0, chapters.length), ...entries]);
  // MOV stores the name's length modulo 256, which a multiple of 256 leaves right.
  const room = Math.ceil((list.length + 8) / 256) * 256;
  const padding = ' '.repeat(room);
  const chpl = box('chpl', Buffer.concat([list], room - 8));

  const rebuild = (type: string, body: Buffer, parent?: string): Buffer => {
    if (type === 'udta' && parent === 'moov') return box(type, Buffer.concat([body, chpl]));
    const cut = type === 'hdlr' ? body.indexOf(padding) : -1;
    if (cut >= 0) return box(type, Buffer.concat([body.subarray(0, cut), body.subarray(cut + room)]));
    if (!['moov', 'trak', 'mdia'].includes(type)) return box(type, body);
    const children: Buffer[] = [];
    for (let at = 0; at < body.length; at += body.readUInt32BE(at)) {
      const child = body.subarray(at, at + body.readUInt32BE(at));
      children.push(rebuild(child.toString('latin1', 4, 8), child.subarray(8), type));
    }
    return box(type, Buffer.concat(children));
  };
  return {
    count: chapters.length,
    videoTags: { handler_name: `VideoHandler${padding}` },
    async apply(file) {
      // With `faststart` the index is the second box.
      const position = (await readAt(file, 0, 4)).readUInt32BE();
      const moov = await readAt(file, position, (await readAt(file, position, 4)).readUInt32BE());
      const patched = rebuild('moov', moov.subarray(8));
      if (patched.length !== moov.length) throw new Error('the muxer left no room for chapters');
      await file.write(patched, 0, patched.length, position);
    },
  };
}

function box(type: string, body: Buffer): Buffer {
  return Buffer.concat([uint(body.length + 8, 4), Buffer.from(type, 'latin1'), body]);
}
