/** A relative path in the config file starts at the file's folder, and `~` is the home folder. */
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { type Chain, mapChainFiles } from '../../pipeline/chain/chain.ts';
import type { Config } from './schema.ts';

export function place(path: string, folder: string): string {
  return resolve(folder, path.replace(/^~(?=[\\/]|$)/, homedir));
}

export function placePresets(presets: Config['presets'], folder: string): Config['presets'] {
  const placed = (chain: Chain): Chain => mapChainFiles(chain, (path) => place(path, folder));
  return Object.fromEntries(Object.entries(presets).map(([name, chain]) => [name, placed(chain)]));
}

/** Makes absolute every path outside the streams, whose own are known only once their sources and chains are read. */
export function placeConfig(config: Config, folder: string): Config {
  const { tls, mediaFolder, recording, jobs, presets } = config;
  return {
    ...config,
    presets: placePresets(presets, folder),
    tls: tls && { cert: place(tls.cert, folder), key: place(tls.key, folder) },
    mediaFolder: mediaFolder && place(mediaFolder, folder),
    recording: { ...recording, folder: place(recording.folder, folder) },
    jobs: { ...jobs, folder: jobs.folder && place(jobs.folder, folder) },
  };
}
