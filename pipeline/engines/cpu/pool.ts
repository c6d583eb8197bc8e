import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import type { Order, Reply, Run } from './protocol.ts';

/** Worker threads, started when first needed. They keep the process alive only while a request is open. */
export class Pool {
  private readonly workers: Worker[] = [];
  private readonly running = new Map<number, { resolve(reply: Reply): void; reject(error: Error): void }>();
  private requests = 0;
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

  async run(count: number, order: Omit<Run, 'type' | 'request'>): Promise<void> {
    await this.ask(count, (request) => ({ type: 'run', request, ...order }));
  }

  async assemble(source: string): Promise<WebAssembly.Module> {
    return (await this.ask(1, (request) => ({ type: 'assemble', request, source }))).module!;
  }

  private ask(count: number, order: (request: number) => Order): Promise<Reply> {
    if (this.failure) return Promise.reject(this.failure);
    return new Promise((resolve, reject) => {
      const request = this.requests++;
      this.running.set(request, { resolve, reject });
      this.holdProcess();
      this.send(count, order(request));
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
