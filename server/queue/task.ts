/** What a submitter and a worker agree on. */
import * as z from 'zod';
import { chainSchema } from '../../pipeline/chain/chain.ts';
import type { JobResult } from '../../pipeline/files/job.ts';
import { jobOptionsSchema } from '../../pipeline/files/job-options.ts';
import { statIfExists } from '../../pipeline/files/identity.ts';

export const QUEUE_NAME = 'imenhance';

/** One file's entry in the queue. Its paths are absolute, and must mean the same on every machine. */
export const taskSchema = z.strictObject({
  version: z.literal(1),
  input: z.string(),
  output: z.string(),
  chain: chainSchema,
  options: jobOptionsSchema.strict(),
  /** The modification time that the result gets. Without an `origin`, it tells that from another task's result. */
  modified: z.number(),
  /** For the receipt of a batch's result. */
  origin: z.string().optional(),
  /** The destination's `stamp` at submission. Any other means that it has been written since. */
  outputStamp: z.string(),
  /** Set when Redis had lost the task, and with it the count of its attempts. */
  resubmitted: z.boolean().optional(),
});
export type Task = z.infer<typeof taskSchema>;

/** `done`: an earlier attempt wrote the result, and could not report it. */
export type TaskResult = (JobResult & { readonly worker: { imenhance: string; engine: string } }) | 'done';

/** Tells one file at a path from another, on any machine, even of the same modification time. Empty if there is none. */
export async function stamp(path: string): Promise<string> {
  const stats = await statIfExists(path).catch(() => undefined);
  return stats ? `${stats.size}:${stats.ctimeNs}` : '';
}
