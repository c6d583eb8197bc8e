import { isDeepStrictEqual } from 'node:util';
import { parseChain } from '../chain/chain.ts';
import { maskSteps } from '../chain/geometry.ts';
import { makePlan, type Plan } from '../compiler/plan.ts';
import type { Recipe } from '../compiler/trace.ts';
import { tryChain } from '../compiler/trial.ts';
import { checkFrame, type Frame, type PixelFormat, sameFormat } from '../frame/format.ts';
import { brightnessHistogram } from './brightness.ts';
import { type EnhancedFrame, type Engine, type Enhancer, type EnhancerSettings, FRAMES_IN_FLIGHT } from './engine.ts';
import { MemoryPlan } from '../compiler/memory-plan.ts';
import { byFault } from '../signal/findings.ts';
import type { Backend, Code, Program } from './program.ts';

/** The step assumed where time stands still or runs backwards, as it does when a clip loops. */
const USUAL_STEP = 1 / 30;

interface Loaded {
  readonly program: Program;
  memory: MemoryPlan;
  code: Code;
  recipe: Recipe;
  count: number;
  /** Of the frame before, unless this program has seen none of the clip. */
  time?: number;
  /** Its frames that are running or unreleased, and one more while it is the current program. */
  users: number;
}

function withHistograms(original: Frame, enhanced: EnhancedFrame): EnhancedFrame {
  return { ...enhanced, histograms: { before: brightnessHistogram(original), after: brightnessHistogram(enhanced) } };
}

function leave(loaded: Loaded): void {
  if (--loaded.users === 0) loaded.program.close();
}

/** Plans with the same identity can take over each other's program and memory. */
function identityOf({ plan, uploadBytes, downloadBytes, scratchBytes }: MemoryPlan, code: Code): string {
  const grids = plan.phases.map((phase) => phase.kind !== 'control' && phase.grid);
  return JSON.stringify([grids, uploadBytes, downloadBytes, scratchBytes]) + code.identity();
}

/** What every engine's enhancer does alike: plans, keeps time, bounds the frames in flight and keeps them in order. */
class PlannedEnhancer implements Enhancer {
  private settings: EnhancerSettings;
  private loaded?: Loaded;
  private startsClip = true;
  private closed = false;
  private readonly unreleased = new Set<() => void>();
  private inFlight = 0;
  private onRoom?: () => void;
  /** Each frame waits for the one before. A queue would add 12 microseconds a step, and a small frame takes 100. */
  private submitted: Promise<unknown> = Promise.resolve();
  private delivered: Promise<unknown> = Promise.resolve();
  private ran: Promise<unknown> = Promise.resolve();
  private readonly backend: Backend;
  private readonly onClose: () => void;

  constructor(backend: Backend, settings: EnhancerSettings, onClose: () => void) {
    this.backend = backend;
    this.onClose = onClose;
    this.settings = { ...settings, chain: parseChain(settings.chain) };
  }

  get bytes(): number {
    return this.loaded?.program.bytes ?? 0;
  }

  configure(changes: Partial<EnhancerSettings>): void {
    const chain = changes.chain ? parseChain(changes.chain) : this.settings.chain;
    if (changes.chain) tryChain(chain, this.loaded?.recipe.input);
    this.settings = { ...this.settings, ...changes, chain };
  }

  reset(): void {
    this.startsClip = true;
  }

  enhance(frame: Frame, output: PixelFormat = frame.format): Promise<EnhancedFrame> {
    const { settings, startsClip } = this;
    this.startsClip = false;
    const submitted = this.submitted.then(() => this.submit(frame, output, settings, startsClip));
    const result = submitted.then(({ running }) => running);
    this.submitted = submitted.catch(() => {});
    this.delivered = Promise.allSettled([this.delivered, result]).then(() => {});
    return this.delivered.then(() => result);
  }

  private async submit(
    frame: Frame,
    output: PixelFormat,
    { chain, scopes = false, profile = false, live = false, still = false, stack }: EnhancerSettings,
    startsClip: boolean,
  ): Promise<{ running: Promise<EnhancedFrame> }> {
    if (startsClip && this.loaded) this.loaded.time = undefined;
    checkFrame(frame, output);
    while (this.inFlight === FRAMES_IN_FLIGHT && !this.closed) await new Promise<void>((wake) => (this.onRoom = wake));
    if (this.closed) throw new Error('the enhancer is closed');
    const loaded = await this.load({
      chain,
      still,
      stack,
      input: frame.format,
      output,
      pixelAspect: frame.pixelAspect,
    });

    const elapsed = frame.time - (loaded.time ?? -Infinity);
    const upload = loaded.memory.upload(frame, { count: loaded.count++, step: elapsed > 0 ? elapsed : USUAL_STEP });
    loaded.time = frame.time;
    const running = this.collect(loaded, loaded.program.run(upload, { profile, live }), frame.time);
    this.ran = Promise.allSettled([this.ran, running]).then(() => {});
    return { running: scopes ? running.then((enhanced) => withHistograms(frame, enhanced)) : running };
  }

  private async collect(loaded: Loaded, running: ReturnType<Program['run']>, time: number): Promise<EnhancedFrame> {
    const { memory } = loaded;
    const { output: format, geometry } = memory.plan;
    const makeRoom = (): void => {
      this.inFlight--;
      leave(loaded);
      this.onRoom?.();
    };
    this.inFlight++;
    loaded.users++;
    const download = await running.catch((error: unknown) => {
      makeRoom();
      throw error;
    });
    const release = (): void => {
      if (!this.unreleased.delete(release)) return;
      download.release();
      makeRoom();
    };
    this.unreleased.add(release);
    return {
      format,
      geometry,
      planes: memory.outputPlanes(download.data),
      time,
      findings: byFault(memory.findings(download.data)),
      timings: download.timings,
      release,
      [Symbol.dispose]: release,
    };
  }

  private async load(recipe: Recipe): Promise<Loaded> {
    const old = this.loaded;
    const sameFormats =
      old &&
      sameFormat(old.recipe.input, recipe.input) &&
      sameFormat({ ...recipe.input, ...old.recipe.output }, { ...recipe.input, ...recipe.output });
    const isSame = (key: keyof Recipe): boolean => old?.recipe[key] === recipe[key];
    if (old && sameFormats && isSame('chain') && isSame('still') && isSame('stack') && isSame('pixelAspect'))
      return old;
    // The frames before show what a mask that has moved must hide.
    if (old && !isDeepStrictEqual(maskSteps(old.recipe.chain), maskSteps(recipe.chain))) old.time = undefined;
    const bounds = old && sameFormats && old.memory.plan.retune(recipe);
    if (bounds) return this.adopt(Object.assign(old, { recipe }), bounds);

    const memory = new MemoryPlan(makePlan(recipe, this.backend.fits));
    const code = this.backend.write(memory);
    const tables = memory.tables();
    if (
      old?.memory.uploadBytes === memory.uploadBytes &&
      identityOf(old.memory, old.code) === identityOf(memory, code)
    ) {
      if (tables.length > 0) await this.ran;
      Object.assign(old, { memory, code, recipe });
    } else {
      this.loaded = { program: await code.load(), memory, code, recipe, count: 0, users: 1 };
      if (old) leave(old);
    }
    this.loaded!.program.writeTables(tables);
    return this.adopt(this.loaded!, memory.plan.bounds);
  }

  private async adopt(loaded: Loaded, bounds: Plan['bounds']): Promise<Loaded> {
    if (!loaded.program.adopt) return loaded;
    await this.ran;
    await loaded.program.adopt(loaded.memory, bounds);
    return loaded;
  }

  async close(): Promise<void> {
    this.closed = true;
    this.onRoom?.();
    await this.delivered;
    for (const release of this.unreleased) release();
    if (this.loaded) leave(this.loaded);
    this.loaded = undefined;
    this.onClose();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

export function engineOn(backend: Backend): Engine {
  const enhancers = new Set<Enhancer>();
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> =>
    (closing ??= Promise.all([...enhancers].map((enhancer) => enhancer.close())).then(() => backend.close()));
  return {
    kind: backend.kind,
    description: backend.description,
    createEnhancer(settings) {
      if (closing) throw new Error('the engine is closed');
      const enhancer = new PlannedEnhancer(backend, settings, () => enhancers.delete(enhancer));
      enhancers.add(enhancer);
      return enhancer;
    },
    close,
    [Symbol.asyncDispose]: close,
  };
}
