import { addAbortListener } from 'node:events';
import { finished, type Writable } from 'node:stream';
import { InputError } from '../input-error.ts';

/** A fault of the system stays as it is, since its code names the cause. */
function writeFault(error: Error): Error {
  return 'syscall' in error ? error : new InputError(`cannot write the output: ${error.message}`);
}

/** Resolves when the stream has taken the bytes. One that nobody reads never does, so the signal ends the wait. */
export async function send(stream: Writable, bytes: Buffer, signal?: AbortSignal): Promise<void> {
  let listener: Disposable | undefined;
  await new Promise<void>((resolve, reject) => {
    listener = signal && addAbortListener(signal, () => reject(signal.reason));
    stream.write(bytes, (error) => (error ? reject(writeFault(stream.errored ?? error)) : resolve()));
  }).finally(() => listener?.[Symbol.dispose]());
}

/** Aborts when the stream fails or closes, and hears its `error` events until the result is called. */
export function abortOnClose(stream: Writable, stop: AbortController): () => void {
  return finished(stream, { readable: false }, (error) => error && stop.abort(writeFault(error)));
}
