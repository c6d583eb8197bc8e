import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import type { Assemble, Order, Reply, Run } from './protocol.ts';

/** Worker threads, started when first needed. They keep the process alive only while a request is open. */
export class Pool {
  private readonly workers: Worker[] = [];
  private readonly running = new Map<number, { resolve(reply: Reply): void; reject(error: Error): void }>();
  private ids = 0;
  private failure?: Error;

  /** Makes sure that this many workers run. */
  start(count: number): void {
    while (this.workers.length < count && !this.failure) {
      const entry = createRequire(import.meta.url).resolve('#dist/pipeline/engines/cpu/worker.js');
      const worker = new Worker(entry, { workerData: this.workers.length, execArgv: [] });
      worker.on('message', (reply: Reply) => this.finish(reply));
      worker.on('error', (error: Error) => void this.close(error));
      this.workers.push(worker);
      this.holdProcess();
    }
  }

  /** Sends an order to the first `count` workers. */
  send(count: number, order: Order): void {
    this.start(count);
    for (const worker of this.workers.slice(0, count)) worker.postMessage(order);
  }

  /** A number for a program or a request. */
  newId(): number {
    return this.ids++;
  }

  async assemble(source: string): Promise<WebAssembly.Module> {
    return (await this.ask(1, { type: 'assemble', request: this.newId(), source })).module!;
  }

  /** Resolves with the first reply. An order that repeats a request takes the place of the earlier one. */
  ask(count: number, order: Assemble | Run): Promise<Reply> {
    if (this.failure) return Promise.reject(this.failure);
    return new Promise((resolve, reject) => {
      this.running.set(order.request, { resolve, reject });
      this.holdProcess();
      this.send(count, order);
    });
  }

  private finish(reply: Reply): void {
    this.running.get(reply.request)?.resolve(reply);
    this.running.delete(reply.request);
    this.holdProcess();
  }

  private holdProcess(): void {
    for (const worker of this.workers) worker[this.running.size > 0 ? 'ref' : 'unref']();
  }

  async close(reason = new Error('the engine is closed')): Promise<void> {
    this.failure ??= reason;
    await Promise.all(this.workers.splice(0).map((worker) => worker.terminate()));
    for (const { reject } of this.running.values()) reject(this.failure);
    this.running.clear();
  }
}
