/*
 * How the commands that run file jobs tune V8. A thread that starts after any flag has changed cannot use Node's cached
 * code and takes 30 ms longer, so call this once the engine has started.
 */
import { setFlagsFromString } from 'node:v8';

export function tuneV8({ manyFiles }: { manyFiles: boolean }): void {
  // Node 20 has one optimizing compiler, which spends more on the planner and the frame loop than it saves.
  if (parseInt(process.versions.node) < 22) setFlagsFromString('--interrupt-budget=2000000');
  // V8 counts each file's new frames against its small heap, and would run a full collection every fourth photo.
  if (manyFiles) setFlagsFromString('--heap-growing-percent=500');
}
