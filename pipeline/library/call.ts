import { type Chain, parseChain } from '../chain/chain.ts';
import { resolveChain } from '../chain/presets.ts';
import { tryChainFiles } from '../compiler/trial.ts';
import { createEngine } from './create-engine.ts';
import type { Engine, EngineOptions, Enhancer } from '../engines/engine.ts';

export interface ChainChoice {
  /** Default: `auto`. */
  readonly preset?: string;
  /** Changes to the preset or the chain, each `stage.parameter=value`. */
  readonly set?: readonly string[];
  /** A chain of your own, in place of a preset. */
  readonly chain?: Chain;
}

export interface EnhanceOptions extends ChainChoice, Omit<EngineOptions, 'engine'> {
  /** A kind of engine to start for this call, or a running one, which is shared and left open. */
  readonly engine?: EngineOptions['engine'] | Engine | Promise<Engine>;
}

export function chooseChain({ preset, set, chain }: ChainChoice): Chain {
  const chosen = chain
    ? resolveChain({ preset: 'own', set }, { own: parseChain(chain) })
    : resolveChain({ preset, set });
  tryChainFiles(chosen);
  return chosen;
}

/** A chain and an engine for one call of the library. It closes what it has started. */
export class LibraryCall implements AsyncDisposable {
  readonly chain: Chain;
  readonly engine: Promise<Engine>;
  readonly #ownsEngine: boolean;
  readonly #starting: Promise<unknown>[] = [];
  readonly #enhancers: Enhancer[] = [];

  constructor(options: EnhanceOptions) {
    const { engine, adapter, threads } = options;
    this.chain = chooseChain(options);
    this.#ownsEngine = typeof engine !== 'object';
    this.engine = typeof engine === 'object' ? Promise.resolve(engine) : createEngine({ engine, adapter, threads });
    this.#starting.push(this.engine.catch(() => {}));
  }

  createEnhancer(profile = false): Promise<Enhancer> {
    const enhancer = this.engine.then((engine) => engine.createEnhancer({ chain: this.chain, profile }));
    this.#starting.push(enhancer.then((started) => this.#enhancers.push(started)).catch(() => {}));
    return enhancer;
  }

  /** Engine memory that the enhancers hold. */
  get bytes(): number {
    return this.#enhancers.reduce((sum, { bytes }) => sum + bytes, 0);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.#starting);
    await Promise.all(this.#enhancers.map((enhancer) => enhancer.close()));
    if (this.#ownsEngine) await (await this.engine.catch(() => undefined))?.close();
  }
}
