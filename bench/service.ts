/** Times the service from outside, on a clip of your own: `node bench/service.ts CLIP`. Linux only. */
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect, serveIn } from '../test/service/service.ts';
import { descendants, processStat, temporaryFolder } from '../test/support/processes.ts';

const WINDOW_SECONDS = 5;
const clip = resolve(process.argv[2]);
const stream = '/api/streams/cam';
using folder = temporaryFolder();
await using server = await serveIn(folder, { args: [`cam=${clip}`] });
const [pipeline] = descendants(server.pid);

async function time(name: string, runs: number, work: (run: number) => Promise<unknown>): Promise<void> {
  const times = [];
  for (let run = 0; run < runs; run++) {
    const start = performance.now();
    await work(run);
    times.push(performance.now() - start);
  }
  console.log(`${name}: ${times.sort((a, b) => a - b)[runs >> 1].toFixed(0)} ms`);
}

/** The stream's share of one core, and what it delivers. */
async function watch(name: string): Promise<void> {
  const ticks = (): number => Number(processStat(pipeline)![11]) + Number(processStat(pipeline)![12]);
  await sleep(1500);
  const [before, ticksBefore] = [await server.get(stream), ticks()];
  await sleep(WINDOW_SECONDS * 1000);
  const [after, cpu] = [await server.get(stream), (ticks() - ticksBefore) / WINDOW_SECONDS];
  console.log(
    `${name}: ${cpu.toFixed(0)}% of a core, ${after.frames - before.frames} frames, ${after.drops - before.drops} dropped`,
  );
}

const record = (mode: string): Promise<unknown> => server.json('PUT', `${stream}/recording`, { mode });
await server.waitFor(stream, ({ state }) => state === 'idle');
await record('original');
await watch('recording the original');
await record('off');

await time('first snapshot', 1, () => server.bytes(`${stream}/snapshot.jpg`));
await time('later snapshots', 9, () => server.bytes(`${stream}/snapshot.jpg`));
// Snapshots keep the stream awake.
const polling = setInterval(() => void server.bytes(`${stream}/snapshot.jpg`), 3000);
await watch('enhancing alone');
clearInterval(polling);
await record('enhanced');
await watch('recording the enhanced stream');

const { id, media } = await server.json('POST', '/api/jobs?name=clip.mp4', readFileSync(clip));
await server.json('POST', `/api/jobs/${id}/start`, { preset: 'night', encoderPreset: 'veryslow' });
await watch('the same beside a file job');
await server.json('POST', `/api/jobs/${id}/cancel`);

await record('off');
await server.waitFor(stream, ({ state }) => state === 'idle');
const preview = async (body: object): Promise<unknown> =>
  (await server.call('POST', `/api/jobs/${id}/preview`, body)).arrayBuffer();
await time('first preview', 1, () => preview({}));
await time('preview at a new time', 7, (run) => preview({ time: (media.duration * (run + 1)) / 9 }));
await time('preview with a new setting', 7, (run) =>
  preview({ time: media.duration * 0.9, set: [`gain.target=${100 + run}`] }),
);

await record('both');
await sleep(4000 + 500 * Math.random());
const active = (await server.get('/api/recordings')).filter((segment: { active: boolean }) => segment.active);
const killedAt = Date.now();
for (const pid of [pipeline, server.pid]) process.kill(pid, 'SIGKILL');
for (const { track, file, start } of active) {
  const { last } = await inspect(folder.file(`recordings/cam/${file}`));
  console.log(`lost to SIGKILL, ${track}: ${((killedAt - Date.parse(start)) / 1000 - last).toFixed(2)} s`);
}
