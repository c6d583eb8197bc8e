/*
 * A report says what a run did, so that another person can check and repeat it. It is claimed before the work, so that a
 * name that is taken costs nothing, and appears whole after the results. Files are hashed as they lie on the disk by then,
 * which serves a queue's results too, and pipes as their bytes pass. Paths start at the report's folder, so that it can
 * be handed on together with the files.
 */
import { createReadStream } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, relative, resolve, sep } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { type Chain, chainFiles, mapChainFiles } from '../../chain/chain.ts';
import type { Engine } from '../../engines/engine.ts';
import { InputError } from '../../input-error.ts';
import type { FileOutcome } from '../batch/ledger.ts';
import { identity, statIfExists } from '../identity.ts';
import type { JobOptions } from '../job-options.ts';
import { parseSequence } from '../sequence.ts';
import { checkTarget, Staging } from '../staging.ts';
import { type Digest, digestFile, Tally } from './digests.ts';
import { REPORT_FORMAT } from './format.ts';

export const { version: RELEASE } = createRequire(import.meta.url)('#package') as { version: string };

/** What a run is about to do. */
export interface Run {
  readonly chain: Chain;
  readonly options: JobOptions;
  /** The inputs and outputs that it was given. */
  readonly ends: readonly (string | Readable | Writable)[];
  readonly signal?: AbortSignal;
}

export class Report implements AsyncDisposable {
  readonly #began = new Date();
  readonly #pipes: { input?: Tally; output?: Tally } = {};
  readonly #path: string;
  readonly #run: Run;
  readonly #staging: Staging;
  #part = '';
  #chainFiles: Digest[] = [];

  private constructor(path: string, run: Run) {
    this.#path = path;
    this.#run = run;
    this.#staging = new Staging({ overwrite: run.options.overwrite });
  }

  static async open(path: string, run: Run): Promise<Report> {
    // So `--report clip.mp4` can never replace footage, whichever folder or sequence that belongs to.
    if (!/\.json$/i.test(path)) throw new InputError(`the report's name must end in .json, and ${path} does not`);
    const report = new Report(path, run);
    await report.#claim().catch((error: unknown) => report.#explain(error));
    return report;
  }

  async #claim(): Promise<void> {
    const { ends, chain, options } = this.#run;
    const named = ends.filter((end) => typeof end === 'string');
    if (named.some((end) => resolve(end) === resolve(this.#path)))
      throw new InputError(`the report ${this.#path} needs a name of its own`);
    const identities = named.map(async (end) => {
      const stats = await statIfExists(end).catch(() => undefined);
      return stats ? identity(end, stats) : '';
    });
    await checkTarget(this.#path, new Set(await Promise.all(identities)), options.overwrite ?? false);
    this.#chainFiles = await this.#digests(chainFiles(chain.filter(({ bypass }) => !bypass)));
    this.#part = await this.#staging.add(this.#path);
    await writeFile(this.#part, '');
  }

  /** The ends that a job must use, so that a pipe, which cannot be read twice, is hashed on the way. */
  async tap(input: string | Readable, output: string | Writable): Promise<[string | Readable, string | Writable]> {
    const stats = typeof input === 'string' ? await statIfExists(input).catch(() => undefined) : undefined;
    const from = stats && !stats.isFile() && !stats.isDirectory() ? createReadStream(input as string) : input;
    return [
      typeof from === 'string' ? from : (this.#pipes.input = new Tally()).watch(from),
      typeof output === 'string' ? output : (this.#pipes.output = new Tally()).before(output),
    ];
  }

  /** A queue's run has no engine: each of its files names its worker's. */
  async write(outcomes: readonly FileOutcome[], engine?: Engine): Promise<void> {
    const { chain, options: given } = this.#run;
    const { overwrite: _, ...options } = given;
    try {
      const files = [];
      for (const outcome of outcomes) files.push(await this.#entry(outcome));
      const report = {
        ...REPORT_FORMAT,
        imenhance: RELEASE,
        platform: `${process.platform} ${process.arch}`,
        engine: engine?.description,
        began: this.#began,
        range: { start: options.start ?? 0, duration: options.duration ?? null },
        options,
        repeat: flagsOf({ engine: engine?.kind, ...options }),
        chain: mapChainFiles(chain, (file) => this.#relative(file)),
        chainFiles: this.#chainFiles,
        files,
      };
      await writeFile(this.#part, `${JSON.stringify(report, null, 2)}\n`);
      await this.#staging.commit();
    } catch (error) {
      this.#explain(error);
    }
  }

  async #entry({ input, output, ...outcome }: FileOutcome): Promise<object> {
    if (outcome.status === 'failed') return { input: this.#relative(input), ...outcome };
    const { input: pipedIn, output: pipedOut } = this.#pipes;
    const read = pipedIn ? [] : await filesAt(input);
    // A longer sequence may have been there before.
    const written = pipedOut ? [] : await filesAt(output, outcome.status === 'done' ? outcome.frames : undefined);
    const inputs = pipedIn ? [pipedIn.digest('-')] : await this.#digests(read);
    const outputs = pipedOut ? [pipedOut.digest('-')] : await this.#digests(written);
    const stats = await Promise.all(read.map((path) => statIfExists(path)));
    const changed = stats.some((each) => each!.ctime > this.#began);
    return { inputs, outputs, ...outcome, ...(changed && { inputChangedMeanwhile: true }) };
  }

  async #digests(paths: readonly string[]): Promise<Digest[]> {
    const digests: Digest[] = [];
    for (const path of paths)
      digests.push({ ...(await digestFile(path, this.#run.signal)), path: this.#relative(path) });
    return digests;
  }

  #relative(path: string): string {
    return relative(dirname(this.#path), path).replaceAll(sep, '/');
  }

  #explain(error: unknown): never {
    this.#run.signal?.throwIfAborted();
    if (!(error instanceof Error && 'syscall' in error)) throw error;
    throw new InputError(`cannot write the report ${this.#path}: ${error.message}`, { cause: error });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#staging[Symbol.asyncDispose]();
  }
}

/** The file of that name, or else the pictures of that sequence: those that exist, or the first `count`. */
async function filesAt(path: string, count?: number): Promise<string[]> {
  const sequence = (await statIfExists(path)) ? undefined : parseSequence(path);
  if (!sequence) return [path];
  return count === undefined ? sequence.list() : Array.from({ length: count }, (_, index) => sequence.path(index + 1));
}

/** Options as the command takes them. An option of several numbers is written with commas. */
function flagsOf(options: object): string {
  const given = Object.entries(options).filter(([, value]) => value !== undefined && value !== false);
  const words = given.flatMap(([name, value]) => [
    `--${name.replaceAll(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`,
    ...(value === true ? [] : [typeof value === 'object' ? Object.values(value).join() : value]),
  ]);
  return words.join(' ');
}
