import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, parse, resolve } from 'node:path';
import { InputError } from '../../pipeline/input-error.ts';
import { systemReason } from '../config/config-text.ts';
import { Store, type StoreFormat } from './store.ts';

const OWNER_ONLY = { recursive: true, mode: 0o700 };

/** Where a server keeps what it makes for itself. It is made at the first write, for its owner alone. */
export class StateFolder implements AsyncDisposable {
  readonly path: string;
  /** Whether it outlasts the server. */
  readonly kept: boolean;

  private constructor(path: string, kept: boolean) {
    this.path = resolve(path);
    this.kept = kept;
  }

  static at(path: string): StateFolder {
    return new StateFolder(path, true);
  }

  /** `imenhance.yaml` has `imenhance.state`, so two config files in one folder share nothing. */
  static beside(configFile: string): StateFolder {
    const { dir, name } = parse(configFile);
    return StateFolder.at(join(dir, `${name}.state`));
  }

  /** For a program that starts a server and names no place to keep things. */
  static temporary(): StateFolder {
    return new StateFolder(join(tmpdir(), `imenhance-${randomUUID()}`), false);
  }

  open<Data extends object>(format: StoreFormat<Data> & { readonly name: string }): Promise<Store<Data>> {
    return Store.open(join(this.path, `${format.name}.json`), format, () => this.subfolder('.'));
  }

  /** Makes a folder inside, if it is not there, and returns its path. */
  async subfolder(name: string): Promise<string> {
    const path = join(this.path, name);
    try {
      await mkdir(this.path, OWNER_ONLY);
      // A folder that was given with files in it is the user's own, and git must go on seeing those.
      if ((await readdir(this.path)).length === 0) await writeFile(join(this.path, '.gitignore'), '*\n');
      await mkdir(path, OWNER_ONLY);
      return path;
    } catch (error) {
      throw new InputError(`cannot make the state folder ${path}: ${systemReason(error)}; name another with --state`);
    }
  }

  async [Symbol.asyncDispose](): Promise<void> {
    if (!this.kept) await rm(this.path, { recursive: true, force: true });
  }
}
