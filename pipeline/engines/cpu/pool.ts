import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import type { Order, Run } from './protocol.ts';

/** Worker threads, started when first needed. They keep the process alive only while a frame is running. */
export class Pool {
  private readonly workers: Worker[] = [];
  private readonly running = new Map<number, { resolve(): void; reject(error: Error): void }>();
  private frames = 0;
  private failure?: Error;

  /** Makes sure that this many workers run. */
  start(count: number): void {
    while (this.workers.length < count && !this.failure) {
      const entry = createRequire(import.meta.url).resolve('#dist/pipeline/engines/cpu/worker.js');
      const worker = new Worker(entry, { workerData: this.workers.length, execArgv: [] });
      worker.on('message', (frame: number) => this.finish(frame));
      worker.on('error', (error) => void this.close(error));
      this.workers.push(worker);
      this.holdProcess();
    }
  }

  /** Sends an order to the first `count` workers. */
  send(count: number, order: Order): void {
    this.start(count);
    for (const worker of this.workers.slice(0, count)) worker.postMessage(order);
  }

  run(count: number, order: Omit<Run, 'type' | 'frame'>): Promise<void> {
    if (this.failure) return Promise.reject(this.failure);
    return new Promise((resolve, reject) => {
      const frame = this.frames++;
      this.running.set(frame, { resolve, reject });
      this.holdProcess();
      this.send(count, { type: 'run', frame, ...order });
    });
  }

  private finish(frame: number): void {
    this.running.get(frame)?.resolve();
    this.running.delete(frame);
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
