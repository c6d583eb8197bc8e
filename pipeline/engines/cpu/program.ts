/**
 * Runs frames on a guess that the switches stand as they did in the frame before (speculation with deoptimisation).
 * The control step that finds otherwise stops the frame, and voids those behind it. All that has run by then is right,
 * since no earlier pass depends on that switch, so the frame goes on from there with other variants:
 *
 *     measure - control - measure - control -x                 fog has set in
 *                                             \- prepare fog - enhance with fog
 *
 * A frame waits if those variants have no code yet, unless it is live. Then it keeps to switches that have code, and
 * the rest is compiled meanwhile.
 */
import type { Switches } from '../../compiler/conditions.ts';
import type { MemoryPlan } from '../../compiler/memory-plan.ts';
import type { Plan } from '../../compiler/plan.ts';
import { type Copy, copyInto } from '../../frame/copy-plane.ts';
import type { Timing } from '../engine.ts';
import type { Download, Program, RunOptions } from '../program.ts';
import { Instance, type Shared } from './instance.ts';
import type { Run } from './protocol.ts';
import { switchesOf, type Variant, Variants } from './variants.ts';

interface Pending extends Pick<Run, 'request' | 'input' | 'output' | 'times'> {
  readonly live: boolean;
  readonly outcome: PromiseWithResolvers<void>;
  /** The first phase that has not run. */
  from: number;
  on: Switches;
}

export class CpuProgram implements Program {
  readonly #shared: Shared;
  readonly #instance: Instance;
  readonly #spareSlots: { input: number; output: number }[] = [];
  /** In order. */
  readonly #pending = new Set<Pending>();
  /** The settings that frames have run under or asked for. */
  readonly #seen = new Set<Switches>();
  #variants: Variants;
  #guess: Switches = 0n;
  #stops = 0;
  #state: 'running' | 'stopped' | 'closed' = 'running';
  #aside: 'idle' | 'compiling' | 'failed' = 'idle';

  constructor(shared: Shared, memory: MemoryPlan) {
    this.#shared = shared;
    this.#instance = new Instance(shared, memory);
    this.#variants = new Variants(memory);
  }

  get bytes(): number {
    return this.#instance.arena.used;
  }

  async adopt(memory: MemoryPlan, bounds: Plan['bounds']): Promise<void> {
    if (memory !== this.#variants.memory) this.#variants = new Variants(memory);
    this.#variants.bounds = bounds;
    await this.#compile(this.#variants.stretch(this.#guess, 0).variants, false);
  }

  writeTables(tables: readonly Copy[]): void {
    const { arena, scratch } = this.#instance;
    copyInto(arena.view(scratch, this.#variants.memory.scratchBytes), tables);
  }

  async run(upload: readonly Copy[], { profile, live }: RunOptions): Promise<Download> {
    const { arena } = this.#instance;
    const { memory } = this.#variants;
    const { phases, conditions } = memory.plan;
    const slot = this.#spareSlots.pop() ?? {
      input: arena.allocate(memory.uploadBytes),
      output: arena.allocate(memory.downloadBytes),
    };
    const started = performance.now();
    copyInto(arena.view(slot.input, memory.uploadBytes), upload);
    const copying = { step: 'upload', milliseconds: performance.now() - started };

    const times = profile ? new Float64Array(new SharedArrayBuffer(phases.length * 16)) : undefined;
    const [request, outcome] = [this.#shared.pool.newId(), Promise.withResolvers<void>()];
    const frame: Pending = { ...slot, request, times, live, outcome, from: 0, on: this.#guess };
    this.#pending.add(frame);
    if (this.#state === 'running') this.#send(frame);
    await outcome.promise.finally(() => this.#pending.delete(frame));

    const data = arena.view(slot.output, memory.downloadBytes);
    this.#seen.add(frame.on);
    if (live) {
      const findings = memory.findings(data);
      const wanted = conditions.setOf(conditions.switches.filter((_, at) => findings[at].need > 0));
      if (wanted !== frame.on) this.#catchUp(wanted);
    }
    const timeOf = ({ name }: { name: string }, at: number): Timing[] =>
      times![2 * at] > 0 ? [{ step: name, milliseconds: times![2 * at + 1] - times![2 * at] }] : [];
    const timings = times && [copying, ...phases.flatMap(timeOf)];
    return { data, timings, release: () => void this.#spareSlots.push(slot) };
  }

  #send(frame: Pending): void {
    const { request, input, output, times, on, outcome } = frame;
    const { names, isWhole } = this.#variants.runnable(on, frame.from);
    if (names.length === 0 && isWhole) return outcome.resolve();
    this.#instance
      .run({ request, input, output, times, on, names, isWhole, stops: this.#stops })
      .then(({ stoppedAfter }) => (stoppedAfter === undefined ? outcome.resolve() : this.#resume(frame, stoppedAfter)))
      .catch((error: unknown) => {
        this.#state = 'running';
        for (const each of this.#fromOn(frame)) each.outcome.reject(error);
      });
  }

  #fromOn(frame: Pending): Pending[] {
    const frames = [...this.#pending];
    return frames.slice(frames.indexOf(frame));
  }

  async #resume(frame: Pending, stoppedAfter: number): Promise<void> {
    const { memory } = this.#variants;
    const { phases, conditions } = memory.plan;
    this.#stops++;
    this.#state = 'stopped';
    frame.from = stoppedAfter + 1;

    const decided = switchesOf(phases[stoppedAfter]);
    const { values } = this.#instance;
    const found = conditions.setOf(decided.filter((each) => values[memory.slot(each)] > 0));
    const wanted = (frame.on & ~conditions.setOf(decided)) | found;
    const on = (this.#guess = frame.live ? this.#withoutWaiting(frame, wanted) : wanted);
    for (const each of decided) values[memory.slot(each)] = Number((on & conditions.setOf([each])) > 0n);

    await this.#compile(this.#variants.stretch(on, frame.from).variants, false);
    this.#state = 'running';
    for (const each of this.#fromOn(frame)) this.#send(Object.assign(each, { on }));
  }

  /** The best setting that has code. One with a switch too many is as good as right, since that remedy's need is 0. */
  #withoutWaiting({ on, from }: Pending, wanted: Switches): Switches {
    const { phases, conditions } = this.#variants.memory.plan;
    const past = conditions.setOf(phases.slice(0, from).flatMap(switchesOf));
    const covering = [...this.#seen].filter((seen) => (seen & past) === (wanted & past) && (wanted & ~seen) === 0n);
    const choices = this.#aside === 'failed' ? [] : [wanted, ...covering, on];
    return choices.find((choice) => this.#variants.runnable(choice, from).isWhole) ?? wanted;
  }

  /** After a live frame that ran under other switches than it wanted. */
  #catchUp(wanted: Switches): void {
    this.#seen.add(wanted);
    if (this.#variants.runnable(wanted).isWhole) this.#guess = wanted;
    else if (this.#aside === 'idle') {
      this.#aside = 'compiling';
      // After a failure frames wait for their code, and so meet the fault themselves.
      this.#compile(this.#variants.all(wanted), true).then(
        () => (this.#aside = 'idle'),
        () => (this.#aside = 'failed'),
      );
    }
  }

  async #compile(wanted: readonly Variant[], aside: boolean): Promise<void> {
    const variants = this.#variants;
    const { bounds } = variants;
    const missing = wanted.filter((variant) => !variants.isReady(variant));
    if (missing.length === 0) return;
    const batch = await variants.write(missing, aside);
    const module = await this.#shared.assemble(batch.source, aside);
    if (this.#state === 'closed' || variants !== this.#variants || bounds !== variants.bounds) return;
    this.#instance.define(module, batch, variants.memory);
    for (const variant of missing) variant.suits = bounds;
  }

  close(): void {
    this.#state = 'closed';
    this.#instance.close();
  }
}
