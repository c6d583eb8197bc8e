import { AV_PIX_FMT_GRAY8, SWS_POINT } from 'node-av/constants';
import { SoftwareScaleContext } from 'node-av/lib';

import { type Copy, copyInto } from '../frame/copy-plane.ts';

const ROW_BYTES = 4096;
/** A piece takes one core about 0.1 ms, several times what handing it over costs. */
const PIECE_BYTES = 2 ** 20;
const SMALLEST_POOLED = PIECE_BYTES / 8;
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
export function pooledCopy(target: Uint8Array, copies: readonly Copy[]): Promise<unknown> {
  const running: Promise<void>[] = [];
  const rests = copies.map((copy) => {
    const { from, offset } = copy;
    if (from.length < SMALLEST_POOLED) return copy;
    const pieces = Math.ceil(from.length / PIECE_BYTES);
    const rows = Math.floor(from.length / pieces / ROW_BYTES);
    const pieceAt = ({ buffer, byteOffset }: Uint8Array, start: number): Buffer =>
      Buffer.from(buffer, byteOffset + start, rows * ROW_BYTES);
    const done = pieces * rows * ROW_BYTES;
    for (let start = 0; start < done; start += rows * ROW_BYTES)
      running.push(copyRows(pieceAt(from, start), pieceAt(target, offset + start), rows));
    return { from: from.subarray(done), offset: offset + done };
  });
  copyInto(target, rests);
  return Promise.all(running);
}
