/**
 * Every worker of a program walks through each frame's phases, takes tasks while there are any, and waits only for
 * tasks that another worker is running. So a worker that starts late delays nobody. Small phases in a row are one task,
 * since waking another thread would take longer than they do.
 */
import { parentPort, workerData } from 'node:worker_threads';
import type { Load, Order, PhaseCode, Reply, Run } from './protocol.ts';

type Phase = PhaseCode & { readonly run: (...integers: number[]) => void };
type Program = Load & { readonly phases: Map<string, Phase> };

const thread: number = workerData;
const assembler = thread === 0 ? await import('./assemble.ts') : undefined;
const programs = new Map<number, Program>();

const now = (): number => performance.timeOrigin + performance.now();
const reply = (message: Reply): void => parentPort!.postMessage(message);

function groupsOf(phases: readonly Phase[]): Phase[][] {
  const groups: Phase[][] = [];
  for (const phase of phases) {
    if (phase.tasks === 1 && groups.at(-1)?.[0].tasks === 1) groups.at(-1)!.push(phase);
    else groups.push([phase]);
  }
  return groups;
}

/** Returns the phase after which the frame must stop, if there is one. */
function runTask(program: Program, order: Run, group: readonly Phase[], task: number): number | undefined {
  const { input, output, blocks, times, on, names, isWhole } = order;
  const addresses = [input, output, program.scratch, program.values, blocks.first + thread * blocks.stride];
  for (const { name, index, run, rows, switches } of group) {
    if (times && task === 0) times[2 * index] = now();
    if (rows) run(...addresses, task * rows.band, Math.min((task + 1) * rows.band, rows.height));
    else run(...addresses, blocks.first, blocks.end, blocks.stride);
    if (times) times[2 * index + 1] = now();
    if (switches.length === 0) continue;
    const values = new Float32Array(program.memory.buffer, program.values);
    const isAsExpected = switches.every(({ bit, slot }) => values[slot] > 0 === (on & bit) > 0n);
    if (!isAsExpected || (!isWhole && name === names.at(-1))) return index;
  }
  return undefined;
}

function runFrame(order: Run): void {
  const { request, progress } = order;
  const program = programs.get(order.program)!;
  const groups = groupsOf(order.names.map((name) => program.phases.get(name)!));
  for (const [at, group] of groups.entries()) {
    if (Atomics.load(program.stops, 0) !== order.stops) return;
    const [taken, done, { tasks }] = [2 * at, 2 * at + 1, group[0]];
    for (let task; (task = Atomics.add(progress, taken, 1)) < tasks;) {
      const stoppedAfter = runTask(program, order, group, task);
      if (stoppedAfter !== undefined) Atomics.add(program.stops, 0, 1);
      if (Atomics.add(progress, done, 1) < tasks - 1) continue;
      Atomics.notify(progress, done);
      if (stoppedAfter !== undefined || at === groups.length - 1) reply({ request, stoppedAfter });
    }
    for (let count; (count = Atomics.load(progress, done)) < tasks;) Atomics.wait(progress, done, count);
  }
}

parentPort!.on('message', (order: Order) => {
  if (order.type === 'run') runFrame(order);
  else if (order.type === 'assemble') reply({ request: order.request, module: assembler!.assemble(order.source) });
  else if (order.type === 'load') programs.set(order.program, { ...order, phases: new Map() });
  else if (order.type === 'unload') programs.delete(order.program);
  else {
    const { memory, phases } = programs.get(order.program)!;
    const { exports } = new WebAssembly.Instance(order.module, { engine: { memory } });
    for (const phase of order.phases) phases.set(phase.name, { ...phase, run: exports[phase.name] as Phase['run'] });
  }
});
