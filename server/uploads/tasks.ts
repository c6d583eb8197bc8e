/** The messages between the server and the process that works on uploaded files. */
import type { EngineOptions } from '../../pipeline/engines/engine.ts';
import type { Job, JobProgress, JobResult } from '../../pipeline/files/job.ts';
import type { Upload } from '../http/schemas.ts';

export interface Tasks {
  probe(task: { readonly input: string }): Upload['media'];
  preview(task: Pick<Job, 'chain'> & { readonly input: string; readonly time: number }): Uint8Array;
  process(task: Job & { readonly input: string; readonly destination: string }): JobResult;
}

export type Order = {
  [Kind in keyof Tasks]: {
    readonly kind: Kind;
    readonly task: Parameters<Tasks[Kind]>[0];
    readonly engine: EngineOptions;
  };
}[keyof Tasks];

export type Answer =
  | { readonly type: 'progress'; readonly progress: JobProgress }
  | { readonly type: 'done'; readonly result: unknown }
  /** The message of an `InputError`, without the file's path. */
  | { readonly type: 'refused'; readonly message: string };
