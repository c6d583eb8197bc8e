/**
 * The entry point of the process that sends to one target. FFmpeg's network writes block a thread and cannot be
 * interrupted, so they get a process that can be killed. Its URL comes by IPC, so no key is in its arguments.
 */
import { setTimeout } from 'node:timers/promises';
import { explainFailure, Restream } from './restream.ts';
import type { Cause } from '../protocol.ts';
import type { RelayCommand, RelayReply } from './relay-protocol.ts';
import { throughGate } from '../tls/gate.ts';

/** Time to say goodbye to the target. */
const GRACE_MS = 1000;

let restream: Restream | undefined;
let turn = Promise.resolve();

async function obey(command: RelayCommand): Promise<RelayReply> {
  let fault: string | undefined;
  const onFault = ({ message }: Cause): void => void (fault = message);
  try {
    if (command.type === 'write') await restream?.write(command);
    else await hangUp();
    if (command.type === 'open') {
      const opening = (restream = new Restream(command.protocol, command.address.urls[0]));
      await throughGate(command.address, onFault, () => opening.open(command));
    }
    return {};
  } catch (error) {
    await hangUp();
    return { error: fault ?? explainFailure(error as Error) };
  }
}

async function hangUp(): Promise<void> {
  await restream?.close();
  restream = undefined;
}

/** An ordinary exit would wait for a thread that is blocked in FFmpeg. */
async function stop(): Promise<void> {
  await Promise.race([turn.then(hangUp), setTimeout(GRACE_MS)]);
  process.kill(process.pid, 'SIGKILL');
}

process.on('message', (command: RelayCommand) => {
  turn = turn.then(async () => {
    const reply = await obey(command);
    if (process.connected) process.send?.(reply, undefined, undefined, () => {});
  });
});
process.on('disconnect', stop);
if (!process.connected) void stop();
