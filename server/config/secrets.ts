import { randomBytes } from 'node:crypto';
import * as z from 'zod';
import { FINGERPRINT } from '../../pipeline/live/sources/source.ts';
import type { StateFolder } from '../state/state-folder.ts';
import type { Store } from '../state/store.ts';
import { isSecretReference } from '../streams/spec.ts';
import type { Config } from './schema.ts';

/** A login, a query, a `password=` in the path, a long key, or RTMP, whose path is the key. */
const MAY_HOLD_SECRET = /[@?=]|\/.*[a-z\d]{16}|[\da-f]{8}-[\da-f]{4}-|^rtmp/i;

const schema = z.object({ secrets: z.record(z.string(), z.string()) });
type Stored = z.infer<typeof schema>;
const FORMAT = { name: 'secrets', version: 1, schema, initial: { secrets: {} } as Stored };

function mayHoldSecret(text: string): boolean {
  return (
    /^\s*(\w+:\/\/|ffmpeg:)/.test(text) && MAY_HOLD_SECRET.test(text.trim().replace('//', '').replace(FINGERPRINT, ''))
  );
}

/**
 * The URLs that the config file must not hold. Each lies whole in the state folder, and the file has a reference such
 * as `secret:door-3f9a2c1b` in its place. A reference keeps its meaning for good: another URL gets another reference.
 * So a secret is written before the file and deleted after it, and a kill in between loses nothing.
 */
export class Secrets {
  readonly #state: StateFolder;
  #store?: Store<Stored>;
  /** Made by `hide`, and not yet written. */
  readonly #fresh = new Map<string, string>();
  /** Only references that this server has met are ever deleted, since another config file may share the folder. */
  readonly #met = new Set<string>();

  constructor(state: StateFolder) {
    this.#state = state;
  }

  /** The config with each reference replaced by its URL. One whose secret is missing stays as it is. */
  async reveal(config: Config): Promise<Config> {
    const { value } = (this.#store = await this.#state.open(FORMAT));
    const reveal = (text: string): string => {
      if (!isSecretReference(text)) return text;
      this.#met.add(text);
      return this.#fresh.get(text) ?? value.secrets[text] ?? text;
    };
    const revealAll = <Entry extends Pick<Config['streams'][string], 'source' | 'publish'>>(
      entries: Record<string, Entry>,
    ): Record<string, Entry> =>
      Object.fromEntries(
        Object.entries(entries).map(([name, entry]) => [
          name,
          { ...entry, source: reveal(entry.source), publish: entry.publish && [entry.publish].flat().map(reveal) },
        ]),
      );
    return { ...config, streams: revealAll(config.streams), commandLine: revealAll(config.commandLine) };
  }

  /** A reference, if the text may hold a secret, and otherwise the text. */
  hide(stream: string, text: string): string {
    if (!mayHoldSecret(text)) return text;
    const reference = `secret:${stream}-${randomBytes(4).toString('hex')}`;
    this.#fresh.set(reference, text);
    return reference;
  }

  /** Call this before the config file is written. */
  async write(): Promise<void> {
    if (this.#fresh.size === 0) return;
    await this.#store!.update(({ secrets }) => ({ secrets: { ...secrets, ...Object.fromEntries(this.#fresh) } }));
  }

  /** Deletes what the config file's text does not name, even in a comment. Call it after a save, failed or not. */
  async prune(text: string): Promise<void> {
    this.#fresh.clear();
    const unused = (reference: string): boolean => this.#met.has(reference) && !text.includes(reference);
    if (!Object.keys(this.#store!.value.secrets).some(unused)) return;
    await this.#store!.update(({ secrets }) => ({
      secrets: Object.fromEntries(Object.entries(secrets).filter(([reference]) => !unused(reference))),
    }));
  }
}
