/** From a plan's phases to shaders. A dispatch costs microseconds even if it does nothing, so phases share one where they can. */
import type { MemoryPlan } from '../../compiler/memory-plan.ts';
import { isHistogram, type Pass, type Phase } from '../../compiler/plan.ts';
import { reachOf } from '../../compiler/reach.ts';
import { BlockShader } from './emit-blocks.ts';
import { ControlShader } from './emit-control.ts';
import { emitFourier } from './emit-fourier.ts';
import { PixelShader, suitsPixels } from './emit-pixels.ts';
import type { Kernel } from './program.ts';
import { needsControl, type Slots } from './shader.ts';
import { chooseTile, PIXEL, THREADS, threadsOver, type Tile, tileCounts } from './tile.ts';

/** Blocks need far less halo than pixels, which pays on a larger grid than this. They also compile far slower. */
const MOST_THREADS = 1_300_000;
/** In a dispatch of several passes. Each takes 1 KiB of a workgroup's 16. */
const MOST_HISTOGRAMS = 12;
/** WebGPU's default limit on a side of a dispatch. */
const MOST_GROUPS = 65_535;

export interface Dispatch extends Omit<Kernel, 'pipeline'> {
  readonly kind: 'pass' | 'control';
  readonly code: string;
}

function tileOf({ sinks }: Pass, block?: Tile['block']): Tile {
  return chooseTile(reachOf(sinks.flatMap(({ args }) => args)), block);
}

/** The workgroups of passes that have a pixel for each thread. */
function groupsOf(passes: readonly Pass[]): number {
  return passes.reduce((total, pass) => total + threadsOver(tileOf(pass, PIXEL), pass.grid) / THREADS, 0);
}

/** A pass gives each thread one pixel if that takes at most `mostThreads`, and otherwise a block. */
export function dispatchesOf(memory: MemoryPlan, mostThreads = MOST_THREADS): Dispatch[] {
  const { plan } = memory;
  const controlled = needsControl(plan);
  const passes = plan.phases.filter((phase) => phase.kind === 'pass');
  const byPixel = new Set<Phase>(
    passes.filter((pass) => suitsPixels(pass) && groupsOf([pass]) * THREADS <= mostThreads),
  );

  // A shader branches on a switch by itself, so control steps in a row can be one.
  const joins = (run: readonly Phase[], phase: Phase): boolean => {
    if (phase.kind !== 'pass') return phase.kind === 'control' && run[0].kind === 'control';
    if (!controlled || !phase.concurrent || !byPixel.has(phase) || !byPixel.has(run[0])) return false;
    const all = [...(run as Pass[]), phase];
    return (
      all.flatMap(({ sinks }) => sinks).filter(isHistogram).length <= MOST_HISTOGRAMS && groupsOf(all) <= MOST_GROUPS
    );
  };
  const runs: Phase[][] = [];
  for (const phase of plan.phases) {
    if (runs.length > 0 && joins(runs.at(-1)!, phase)) runs.at(-1)!.push(phase);
    else if (controlled || phase.kind !== 'control') runs.push([phase]);
  }

  const slots: Slots = new Map();
  for (const value of plan.kept.values()) if (value.rate === 'frame') slots.getOrInsert(value, slots.size);
  const emit = (run: readonly Phase[]): Dispatch | Dispatch[] => {
    const [first] = run;
    const name = [...new Set(run.map((phase) => phase.name))].join(', ');
    if (first.kind === 'fourier') return emitFourier(memory, first).map((each) => ({ kind: 'pass', name, ...each }));
    if (first.kind === 'control') {
      const values = run.flatMap((phase) => (phase.kind === 'control' ? phase.values : []));
      return { kind: 'control', name, code: new ControlShader(memory, slots, values).emit(), groups: [1, 1] };
    }
    if (!byPixel.has(first)) {
      const tile = tileOf(first);
      const code = new BlockShader(memory, slots, first, tile).emit();
      return { kind: 'pass', name, code, groups: tileCounts(tile, first.grid) };
    }
    const [shader, ...others] = (run as Pass[]).map(
      (pass) => new PixelShader(memory, slots, pass, tileOf(pass, PIXEL)),
    );
    const groups: Kernel['groups'] =
      others.length > 0 ? [groupsOf(run as Pass[]), 1] : tileCounts(tileOf(first, PIXEL), first.grid);
    return { kind: 'pass', name, code: shader.emit(others), groups };
  };
  // From last to first, so that a control step knows which of its values are read later.
  return runs.toReversed().map(emit).toReversed().flat();
}
