import { existsSync, unwatchFile, watchFile } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Logger } from 'pino';
import { InputError } from '../../pipeline/input-error.ts';
import { refuse } from '../refusal.ts';
import { ConfigText, systemReason } from './config-text.ts';
import { type Edit, editYaml } from './edit-yaml.ts';
import { placeConfig } from './paths.ts';
import { replaceFile } from './replace-file.ts';
import { type Config, CONFIG_VERSION, configSchema } from './schema.ts';

/** Polling sees a file that is replaced, linked or mounted, which change events do not. */
const POLL_MS = 200;
/** An editor may save in several writes, so a change is read once the file has been still this long. */
const SETTLE_MS = 300;
const BLANK = `# Settings saved by imenhance. You can edit this file while it runs.\nversion: ${CONFIG_VERSION}\n`;

/** How often a save starts again because the file was edited while the save was being checked. */
const SAVE_ATTEMPTS = 3;

/** Puts a config into effect, whole or not at all. */
type Adopt = (config: Config) => Promise<void>;

class EditedMeanwhile extends InputError {}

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

  /** The text that is in effect. */
  get text(): string {
    return this.#text.text;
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

  /**
   * Edits the file and puts it into effect. An edit of the user's that is not yet in effect goes to `catchUp` first, so
   * that the save builds on it. `adopt` calls `write` once nothing else can fail.
   */
  async save(
    catchUp: Adopt,
    edits: (text: ConfigText) => readonly Edit[],
    adopt: (config: Config, write: () => Promise<void>) => Promise<void>,
  ): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      try {
        const found = existsSync(this.path) ? await ConfigText.read(this.path) : undefined;
        if (found && found.text !== this.text) await this.load(catchUp, found);
        const changes = edits(this.#text);
        const text = changes.length > 0 ? new ConfigText(this.path, editYaml(this.#text, changes)) : this.#text;
        const write = async (): Promise<void> => (changes.length > 0 ? this.#write(text, found) : undefined);
        return await this.load((config) => adopt(config, write), text);
      } catch (error) {
        if (error instanceof EditedMeanwhile && attempt < SAVE_ATTEMPTS) continue;
        if (error instanceof InputError) refuse(409, `nothing was saved: ${error.message}`);
        throw error;
      }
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

  async load(adopt: Adopt, text = this.#text): Promise<void> {
    await adopt(parse(text)).catch((error: unknown) => Promise.reject(text.locate(error)));
    this.#text = text;
    this.error = undefined;
  }

  async #write({ text }: ConfigText, expected?: ConfigText): Promise<void> {
    const written = await replaceFile(this.path, text, expected?.text).catch((error: unknown) => {
      throw new InputError(`cannot write ${this.path}: ${systemReason(error)}`);
    });
    if (!written) throw new EditedMeanwhile(`${this.path} keeps changing: try again`);
  }
}

function parse(text: ConfigText): Config {
  return placeConfig(text.parse(configSchema), dirname(text.path));
}
