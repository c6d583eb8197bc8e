import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

type Transfer = (this: ArrayBufferLike, length: number) => ArrayBuffer;

let transfer: Transfer | undefined;

/** Node 20 keeps it behind a flag, which only a new context sees. Threads start slower once a flag is set, so it waits. */
function findTransfer(): Transfer {
  if (parseInt(process.versions.node) < 21) setFlagsFromString('--harmony-rab-gsab-transfer');
  return runInNewContext('ArrayBuffer.prototype.transfer');
}

/**
 * Empties views of FFmpeg's memory before it is freed, so that they cannot dangle. V8 also counts each view as memory
 * of its own until then, and would run a full collection every twenty frames to find it.
 */
export function detach(views: readonly Uint8Array[]): void {
  for (const { buffer } of views) (transfer ??= findTransfer()).call(buffer, 0);
}
