import { existsSync, unwatchFile, watchFile } from 'node:fs';
import { dirname, resolve } from 'node:path';
import PQueue from 'p-queue';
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

/** Checks a config, changing nothing, and resolves to what puts it into effect. */
export type Prepare = (config: Config) => Promise<() => Promise<void>>;

/** The config file of a running server. It follows the user's edits and makes the server's own, one at a time. */
export class ConfigFile {
  /** Why the file as it is now is not in effect. */
  error?: string;
  readonly #turns = new PQueue({ concurrency: 1 });
  #prepare!: Prepare;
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

  /** Puts the file into effect, and then each valid edit. */
  async follow(prepare: Prepare, log: Logger): Promise<void> {
    this.#prepare = prepare;
    let settling: NodeJS.Timeout | undefined;
    const changed = (): void => {
      clearTimeout(settling);
      settling = setTimeout(() => void this.#turns.add(() => this.#reload(log)), SETTLE_MS);
    };
    watchFile(this.path, { interval: POLL_MS }, changed);
    this.#stopWatching = () => (clearTimeout(settling), unwatchFile(this.path, changed));
    await this.#turns.add(() => this.#adopt(this.#text));
  }

  /** Edits the file as it is on the disk now, atomically, and puts it into effect. */
  save(edits: (config: Config, text: ConfigText) => readonly Edit[]): Promise<void> {
    return this.#turns.add(async () => {
      try {
        const current = existsSync(this.path) ? await ConfigText.read(this.path) : this.#text;
        const text = new ConfigText(this.path, editYaml(current, edits(parse(current), current)));
        await this.#adopt(text, () =>
          writeFileAtomic(this.path, text.text).catch((error: unknown) => {
            throw new InputError(`cannot write ${this.path}: ${systemReason(error)}`);
          }),
        );
      } catch (error) {
        if (error instanceof InputError) refuse(409, `nothing was saved: ${error.message}`);
        throw error;
      }
    });
  }

  async close(): Promise<void> {
    this.#stopWatching?.();
    await this.#turns.onIdle();
  }

  async #reload(log: Logger): Promise<void> {
    if (this.#text.text === BLANK && !existsSync(this.path)) return void (this.error = undefined);
    try {
      const text = await ConfigText.read(this.path);
      if (text.text === this.#text.text && !this.error) return;
      await this.#adopt(text);
      log.info({ file: this.path }, 'the config was reloaded');
    } catch (error) {
      this.error = (error as Error).message;
      log.error(`the edit was not applied: ${this.error}`);
    }
  }

  async #adopt(text: ConfigText, write?: () => Promise<void>): Promise<void> {
    try {
      const apply = await this.#prepare(parse(text));
      await write?.();
      await apply();
    } catch (error) {
      throw text.locate(error);
    }
    this.#text = text;
    this.error = undefined;
  }
}

function parse(text: ConfigText): Config {
  return placeConfig(text.parse(configSchema), dirname(text.path));
}
