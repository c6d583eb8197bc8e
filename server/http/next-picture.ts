import type { FastifyReply } from 'fastify';
import { Refusal } from '../refusal.ts';
import type { Stream } from '../streams/stream.ts';
import type { StreamInfo } from './schemas.ts';

/** Some cameras send a keyframe only every 10 s. */
const WAIT_MS = 20_000;

/** The caller may have gone before the handler ran. */
export function whenClosed({ raw }: FastifyReply, then: () => unknown): void {
  if (raw.destroyed) then();
  else raw.once('close', then);
}

/** What `subscribe` first delivers. It is refused with 503 if the stream is offline or stays silent. */
export function nextPicture<Data>(
  stream: Stream,
  reply: FastifyReply,
  subscribe: (onData: (data: Data) => void, onEnd: (reason: string) => void) => void,
): Promise<Data> {
  return new Promise((resolve, reject) => {
    const fail = (reason: string): void => reject(new Refusal(503, reason));
    const check = ({ cause }: StreamInfo): void => cause && fail(`the stream is offline: ${cause.message}`);
    subscribe(resolve, fail);
    const timer = setTimeout(fail, WAIT_MS, 'the source has given no picture');
    check(stream.on('status', check).status);
    whenClosed(reply, () => (clearTimeout(timer), stream.off('status', check), fail('the caller has gone')));
  });
}
