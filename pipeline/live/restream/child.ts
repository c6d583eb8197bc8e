/**
 * The entry point of the process that sends to one target. FFmpeg's network writes block a thread and cannot be
 * interrupted, so they get a process that can be killed.
 */
import { InputError } from '../../input-error.ts';
import { serveParent } from '../../ipc/serve-parent.ts';
import type { Cause } from '../protocol.ts';
import type { NetworkSource } from '../sources/source.ts';
import { throughGate } from '../tls/gate.ts';
import type { Announcement, RestreamChunk, RestreamProtocol } from './chunks.ts';
import { explainFailure, Restream } from './restream.ts';

let restream: Restream | undefined;

/** A call that fails ends the connection, with an error that holds no secret. */
const calls = {
  async open(protocol: RestreamProtocol, address: NetworkSource, announcement: Announcement): Promise<void> {
    await hangUp();
    let fault: Cause | undefined;
    const open = (): Promise<void> => (restream = new Restream(protocol, address.urls[0])).open(announcement);
    await throughGate(address, (cause) => (fault = cause), open).catch((error: Error) => fail(error, fault));
  },
  write: (chunk: RestreamChunk) => restream?.write(chunk).catch(fail),
};
export type RestreamCalls = typeof calls;

async function fail(error: Error, fault?: Cause): Promise<never> {
  await hangUp();
  throw new InputError(fault?.message ?? explainFailure(error));
}

async function hangUp(): Promise<void> {
  await restream?.close();
  restream = undefined;
}

serveParent({ local: calls }, hangUp);
