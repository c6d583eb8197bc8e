import { stat } from 'node:fs/promises';
import { InputError } from '../../input-error.ts';
import type { PipelineSettings } from '../protocol.ts';
import type { Demuxer } from '../../ffmpeg/demuxer.ts';
import { openFile } from '../../files/read/open-file.ts';
import { openDemoFeed } from './demo-feed.ts';
import { DemuxedFeed } from './demuxed-feed.ts';
import { openDeviceFeed } from './devices.ts';
import type { Feed } from './feed.ts';
import { openNetworkFeed } from './network-feed.ts';
import type { IngestQueue } from './ingest-feed.ts';

/** Connects to a source of any kind. Aborting `connection` ends any read, and a feed may do so itself. */
export async function openFeed(
  settings: PipelineSettings,
  ingest: IngestQueue,
  connection: AbortController,
): Promise<Feed> {
  const { signal } = connection;
  const { source } = settings;
  switch (source.kind) {
    case 'demo':
      return openDemoFeed(signal);
    case 'whip':
      return ingest.open(signal);
    case 'network':
      return openNetworkFeed(source, settings, connection);
    case 'device':
      return openDeviceFeed(source.device, signal);
    case 'ffmpeg':
      return (await import('./ffmpeg-feed.ts')).openFfmpegFeed(source.args, signal);
    case 'file': {
      const reopen = (): Promise<Demuxer> => openLoopable(source.path, signal);
      return new DemuxedFeed(await reopen(), signal, { reopen, paced: true });
    }
  }
}

/** Opens a file that can be read more than once. Throws an `InputError` that names it. */
export async function openLoopable(path: string, signal?: AbortSignal): Promise<Demuxer> {
  try {
    const info = await stat(path).catch(() => undefined);
    if (info && !info.isFile())
      throw new InputError(info.isDirectory() ? 'it is a folder' : 'read a pipe or device with an ffmpeg: source');
    return await openFile(path, { signal });
  } catch (error) {
    signal?.throwIfAborted();
    throw new InputError(`${path}: ${(error as Error).message}`);
  }
}
