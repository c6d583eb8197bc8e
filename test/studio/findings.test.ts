import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { processFile } from '../../index.ts';
import { makeClip } from '../support/clips.ts';
import { button, expectAccessible, useStudio } from './studio.ts';

const { folder, serve, open } = useStudio();

/** Soft stripes over the whole range for a second, and then the same at an eighth of the light. */
const LUMA = '16+(110+105*sin(X/9)*cos(Y/7))*if(lt(T,1),1,0.125)';
const source = ['-f', 'lavfi', '-i', `color=size=160x90:rate=10,geq=lum='${LUMA}':cb=128:cr=128`];
const dusk = await makeClip(folder.file('dusk.mp4'), [...source, '-t', '2', '-crf', '8']);
const night = await makeClip(folder.file('night.mp4'), [...source, '-ss', '1', '-t', '1', '-crf', '8']);
const darkness = (findings) => findings.find(({ fault }) => fault === 'darkness');

test("a job's findings are the means over its frames, one for each fault", async () => {
  const [half, whole] = await Promise.all([dusk, night].map((clip) => processFile(clip, `${clip}.mkv`)));
  expect(new Set(whole.findings.map(({ fault }) => fault)).size).toBe(whole.findings.length);
  expect(darkness(whole.findings).measure.value).toBeGreaterThan(2);
  expect(darkness(half.findings).need).toBeCloseTo(darkness(whole.findings).need / 2, 1);
  expect(whole.findings).toContainEqual({ fault: 'fog', need: 0 });
});

test('the API and the page say what auto finds in a stream, a preview and a result', async () => {
  await using server = await serve({ streams: { yard: { source: night } } });
  await using page = await open(server.url);
  const findings = page.getByRole('region', { name: 'Findings' });
  const brightening = findings.getByText(/^Darkness: brightening, \d+% \(\d\.\d stops\)$/);
  await brightening.waitFor();
  expect(darkness((await server.api('streams/yard')).findings).need).toBeGreaterThan(0.3);
  await expectAccessible(page);
  await button(page, 'classic').click();
  await findings.waitFor({ state: 'detached' });

  const { id } = await server.api('jobs?name=dusk.mp4&preset=auto', { method: 'POST', body: readFileSync(dusk) });
  await page.goto(`${server.url}/#/files/${id}`);
  await findings.getByText('Nothing to correct').waitFor();
  await page.getByRole('slider', { name: 'Time' }).fill('1.5');
  await brightening.waitFor();
  await page.getByRole('link', { name: /^Download \(/ }).waitFor();
  expect(darkness((await server.api(`jobs/${id}`)).result.findings).need).toBeGreaterThan(0.15);
});
