/**
 * Every worker of a program walks through each frame's phases, takes tasks while there are any, and waits only for
 * tasks that another worker is running. So a worker that starts late delays nobody.
 */
import { parentPort, workerData } from 'node:worker_threads';
import { type Load, type Order, progressViews, type Run } from './protocol.ts';

type Phase = (...integers: number[]) => void;

const index: number = workerData;
const assembler = index === 0 ? await import('./assemble.ts') : undefined;
const programs = new Map<number, Load & { readonly functions: Phase[] }>();

function now(): number {
  return performance.timeOrigin + performance.now();
}

function run({ program, request, input, output, progress }: Run): void {
  const { phases, functions, scratch, values, blocks } = programs.get(program)!;
  const { taken, done, times } = progressViews(progress, phases.length);
  const addresses = [input, output, scratch, values, blocks.first + index * blocks.stride];
  phases.forEach(({ tasks, rows }, phase) => {
    for (let task = Atomics.add(taken, phase, 1); task < tasks; task = Atomics.add(taken, phase, 1)) {
      if (phase === 0 && task === 0) times[0] = now();
      if (rows) functions[phase](...addresses, task * rows.band, Math.min((task + 1) * rows.band, rows.height));
      else functions[phase](...addresses, blocks.first, blocks.end, blocks.stride);
      times[phase + 1] = now();
      if (Atomics.add(done, phase, 1) < tasks - 1) continue;
      Atomics.notify(done, phase);
      if (phase === phases.length - 1) parentPort!.postMessage({ request });
    }
    for (let count; (count = Atomics.load(done, phase)) < tasks;) Atomics.wait(done, phase, count);
  });
}

parentPort!.on('message', (order: Order) => {
  if (order.type === 'run') run(order);
  else if (order.type === 'assemble')
    parentPort!.postMessage({ request: order.request, module: assembler!.assemble(order.source) });
  else if (order.type === 'unload') programs.delete(order.program);
  else {
    const { exports } = new WebAssembly.Instance(order.module, { engine: { memory: order.memory } });
    programs.set(order.program, { ...order, functions: order.phases.map((_, phase) => exports[phase] as Phase) });
  }
});
