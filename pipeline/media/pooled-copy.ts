import { AV_PIX_FMT_GRAY8, SWS_POINT } from 'node-av/constants';
import { SoftwareScaleContext } from 'node-av/lib';

import { copyBytes } from '../frame/copy-plane.ts';

const ROW_BYTES = 4096;
/** A piece takes one core about 0.1 ms, several times what handing it over costs. */
const PIECE_BYTES = 2 ** 20;
const SMALLEST_POOLED = PIECE_BYTES / 4;
const MOST_SPARE_COPIERS = 64;

const spare: { readonly rows: number; readonly context: SoftwareScaleContext }[] = [];

async function copyRows(from: Buffer, to: Buffer, rows: number): Promise<void> {
  const index = spare.findLastIndex((copier) => copier.rows === rows);
  const copier = index < 0 ? { rows, context: new SoftwareScaleContext() } : spare.splice(index, 1)[0];
  if (index < 0)
    copier.context.getContext(ROW_BYTES, rows, AV_PIX_FMT_GRAY8, ROW_BYTES, rows, AV_PIX_FMT_GRAY8, SWS_POINT);
  const copied = await copier.context.scale([from], [ROW_BYTES], 0, rows, [to], [ROW_BYTES]);
  if (spare.push(copier) > MOST_SPARE_COPIERS) spare.shift()!.context.freeContext();
  if (copied !== rows) throw new Error(`FFmpeg copied ${copied} of ${rows} rows`);
}

/**
 * Copies bytes on libuv's threads, several pieces at once. A GPU's mapped range cannot be shared with a worker, but
 * FFmpeg can write into it: scaling grey to the same grey is a memcpy.
 */
export function pooledCopy(from: Uint8Array, to: Uint8Array): Promise<void>[] {
  const pieces = from.length < SMALLEST_POOLED ? 0 : Math.ceil(from.length / PIECE_BYTES);
  const rows = pieces && Math.floor(from.length / pieces / ROW_BYTES);
  const pieceOf = ({ buffer, byteOffset }: Uint8Array, piece: number): Buffer =>
    Buffer.from(buffer, byteOffset + piece * rows * ROW_BYTES, rows * ROW_BYTES);
  const copies = Array.from({ length: pieces }, (_, piece) => copyRows(pieceOf(from, piece), pieceOf(to, piece), rows));
  const done = pieces * rows * ROW_BYTES;
  copyBytes(from.subarray(done), to.subarray(done));
  return copies;
}
