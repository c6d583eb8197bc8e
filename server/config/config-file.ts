import { existsSync, unwatchFile, watchFile } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Logger } from 'pino';
import writeFileAtomic from 'write-file-atomic';
import { InputError } from '../../pipeline/input-error.ts';
import { refuse } from '../refusal.ts';
import { ConfigText, systemReason } from './config-text.ts';
import { type Edit, editYaml } from './edit-yaml.ts';
import { placeConfig } from './paths.ts';
import { type Config, CONFIG_VERSION, configSchema } from './schema.ts';

/** Polling sees a file that is replaced, linked or mounted, which change events do not. */
const POLL_MS = 200;
/** An editor may save in several writes, so a change is read once the file has been still this long. */
const SETTLE_MS = 300;
const BLANK = `# Settings saved by imenhance. You can edit this file while it runs.\nversion: ${CONFIG_VERSION}\n`;

/** Puts a config into effect, whole or not at all. It calls `write` once nothing else can fail. */
type Adopt = (config: Config, write?: () => Promise<void>) => Promise<void>;
export type Edits = (config: Config, text: ConfigText) => readonly Edit[];

/** The config file of a running server. Call its methods one at a time. */
export class ConfigFile {
  /** Why the file as it is now is not in effect. */
  error?: string;
  #stopWatching?: () => void;
  readonly path: string;
  #text: ConfigText;
  /** As it was when the file was opened. */
  readonly initial: Config;

  private constructor(path: string, text: ConfigText, initial: Config) {
    this.path = path;
    this.#text = text;
    this.initial = initial;
  }

  /** An `optional` file need not exist: the first save creates it. */
  static async open(given: string, optional = false): Promise<ConfigFile> {
    const path = resolve(given);
    const text = optional && !existsSync(path) ? new ConfigText(path, BLANK) : await ConfigText.read(path);
    return new ConfigFile(path, text, parse(text));
  }

  watch(onEdit: () => void): void {
    let settling: NodeJS.Timeout | undefined;
    const changed = (): void => {
      clearTimeout(settling);
      settling = setTimeout(onEdit, SETTLE_MS);
    };
    watchFile(this.path, { interval: POLL_MS }, changed);
    this.#stopWatching = () => (clearTimeout(settling), unwatchFile(this.path, changed));
  }

  /** Edits the file as it is on the disk now, atomically, and puts it into effect. */
  async save(edits: Edits, adopt: Adopt): Promise<void> {
    try {
      const current = existsSync(this.path) ? await ConfigText.read(this.path) : this.#text;
      const text = new ConfigText(this.path, editYaml(current, edits(parse(current), current)));
      await this.load(adopt, text, () =>
        writeFileAtomic(this.path, text.text).catch((error: unknown) => {
          throw new InputError(`cannot write ${this.path}: ${systemReason(error)}`);
        }),
      );
    } catch (error) {
      if (error instanceof InputError) refuse(409, `nothing was saved: ${error.message}`);
      throw error;
    }
  }

  close(): void {
    this.#stopWatching?.();
  }

  /** Puts an edit into effect, or logs why it cannot. */
  async reload(adopt: Adopt, log: Logger): Promise<void> {
    if (this.#text.text === BLANK && !existsSync(this.path)) return void (this.error = undefined);
    try {
      const text = await ConfigText.read(this.path);
      if (text.text === this.#text.text && !this.error) return;
      await this.load(adopt, text);
      log.info({ file: this.path }, 'the config was reloaded');
    } catch (error) {
      this.error = (error as Error).message;
      log.error(`the edit was not applied: ${this.error}`);
    }
  }

  async load(adopt: Adopt, text = this.#text, write?: () => Promise<void>): Promise<void> {
    await adopt(parse(text), write).catch((error: unknown) => Promise.reject(text.locate(error)));
    this.#text = text;
    this.error = undefined;
  }
}

function parse(text: ConfigText): Config {
  return placeConfig(text.parse(configSchema), dirname(text.path));
}
