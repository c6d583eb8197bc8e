import { readFile } from 'node:fs/promises';
import { expect, onTestFinished, test } from 'vitest';
import { InputError } from '../../pipeline/input-error.ts';
import { ChildEnded, killGroup } from '../../pipeline/ipc/channel.ts';
import { Child } from '../../pipeline/ipc/child.ts';
import { launch } from '../support/processes.ts';
import { until } from '../support/wait.ts';

const settings = (source) => ({ source, engine: { engine: 'cpu', threads: 1 }, enhancer: { chain: [] } });

function start(options = {}) {
  const [reports, log] = [[], []];
  const child = new Child('stream-child', {
    local: { report: (report) => void reports.push(report) },
    events: ['ingest', 'open'],
    onLog: (line) => log.push(line),
    ...options,
  });
  return Object.assign(child, { reports, log, [Symbol.asyncDispose]: () => child.close() });
}

test('an InputError crosses as one, and the child goes on', async () => {
  await using child = start();
  const refusal = await child.calls.start(settings({ kind: 'file', path: '/absent.mp4' })).catch((error) => error);
  expect(refusal).toBeInstanceOf(InputError);
  expect(refusal.message).toContain('/absent.mp4');
  await child.calls.start(settings({ kind: 'whip' }));
  await until('a report', () => child.reports.length > 0);
});

test('an event does not overtake the call before it', async () => {
  await using child = start();
  const started = child.calls.start(settings({ kind: 'demo' }));
  await Promise.all([started, child.calls.open('snapshot', { kind: 'jpeg', fps: 0, width: 64 })]);
  await until('the output', () => child.reports.some(({ id }) => id === 'snapshot'));
});

test('a bug is logged and ends the child, which fails calls in flight and later ones, but no event', async () => {
  await using child = start();
  await expect(child.calls.start(null)).rejects.toThrow(ChildEnded);
  await until('the stack', () => child.log.join().includes('TypeError'));
  await expect(child.calls.configure({})).rejects.toThrow(ChildEnded);
  await expect(child.calls.ingest()).resolves.toBeUndefined();
});

test('a child that has stopped reading congests its channel, and the watchdog ends it', async () => {
  await using child = start({ silenceSeconds: 3 });
  await child.calls.start(settings({ kind: 'whip' }));
  process.kill(child.pid, 'SIGSTOP');
  for (let sent = 0; sent < 1000; sent++) await child.calls.ingest({ codec: 'opus', data: new Uint8Array(10_000) });
  await new Promise(setImmediate);
  expect(child.congested).toBe(true);
  expect(await child.exited).toBe('SIGKILL');
});

test('a child that has something to log when its parent is killed still ends', async () => {
  const program = `
    const { Child } = await import('./pipeline/ipc/child.ts');
    const execArgv = ['--import', 'data:text/javascript,setInterval(console.error, 10)'];
    const child = new Child('stream-child', { local: { report() {} }, onLog() {}, execArgv });
    await child.calls.start(${JSON.stringify(settings({ kind: 'whip' }))});
    process.kill(child.pid, 'SIGSTOP');
    child.calls.start(null);
    setImmediate(() => console.log(child.pid));`;
  await using parent = launch(process.execPath, ['--input-type=module', '-e', program]);
  const pid = await until('the child', () => Number(parent.stdout));
  onTestFinished(() => killGroup(pid));
  await parent.stop();
  process.kill(pid, 'SIGCONT');
  const status = () => readFile(`/proc/${pid}/status`, 'utf8').catch(() => 'gone');
  await until('the child to end', async () => /^gone|zombie/.test(await status()), 15);
});
