import { Redis } from 'ioredis';
import { InputError } from '../../pipeline/input-error.ts';

const RETRY_MS = 1000;

/**
 * Connects, or throws an `InputError` that does not repeat the URL. From then on the connection mends itself, and
 * commands wait for it. `onChange` fires when it is lost and when it is back.
 */
export async function connectRedis(url: string, onChange: (message: string) => void): Promise<Redis> {
  if (!/^rediss?:\/\/./.test(url) || !URL.canParse(url)) {
    throw new InputError('the queue must be a URL such as redis://:password@host:6379, with its password URL-encoded');
  }
  const redis = new Redis(url, { lazyConnect: true, maxRetriesPerRequest: null, retryStrategy: () => RETRY_MS });
  const failure = new Promise<never>((_, reject) => redis.on('error', reject));
  try {
    await Promise.race([redis.connect(), failure]);
  } catch (error) {
    redis.disconnect();
    const { message, code } = error as NodeJS.ErrnoException;
    const reason = code === 'ECONNREFUSED' ? 'the connection was refused' : message;
    throw new InputError(`cannot use the queue at ${new URL(url).host}: ${reason}`);
  }
  let lost = false;
  const note = (isLost: boolean, message: string): void => {
    if (lost !== isLost) onChange(message);
    lost = isLost;
  };
  redis.on('reconnecting', () => note(true, 'the queue is out of reach: waiting for it'));
  redis.on('ready', () => note(false, 'the queue is back'));
  return redis;
}
