import { setTimeout } from 'node:timers/promises';
import PQueue from 'p-queue';
import { Channel, type ChannelOptions, killGroup } from './channel.ts';

/** Time to finish files and say goodbye. */
const GRACE_MS = 2000;

/**
 * The child's end of a `Child`. It runs the parent's calls one at a time, in order, and `finish` after the
 * last. The process ends with the channel, which closes however the parent ends, by SIGKILL too.
 */
export function serveParent<Parent extends object>(
  options: ChannelOptions<Parent>,
  finish?: () => unknown,
): Channel<Parent> {
  const queue = new PQueue({ concurrency: 1 });
  const stop = async (): Promise<void> => {
    if (finish) await Promise.race([queue.add(finish).catch(console.error), setTimeout(GRACE_MS)]);
    // An ordinary exit would wait for threads that are blocked in FFmpeg, and would leave a user's ffmpeg running.
    killGroup(process.pid);
  };
  // A service manager signals every process at once.
  process.on('disconnect', stop).on('SIGTERM', stop);
  // Once the parent has gone its pipe fails, and logging that failure would fail again, without end.
  process.stderr.on('error', () => {});
  process.on('uncaughtException', (error) => {
    console.error(error?.stack ?? error);
    void stop();
  });
  if (!process.connected) void stop();
  return new Channel(process, { ...options, schedule: (call) => queue.add(call) });
}
