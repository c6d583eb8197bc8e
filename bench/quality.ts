/** Measures picture quality. Each check takes its footage from an option, or else from generated material. */
import { Command } from 'commander';
import { mkdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { resolveChain } from '../dist/pipeline/chain/presets.js';
import { createEngine } from '../dist/pipeline/library/create-engine.js';
import { enhanceAll } from '../test/engines/frames.ts';
import { readFrames, writeSheet } from './frames.ts';
import { denoise } from './quality/denoise.ts';
import { lowLight } from './quality/low-light.ts';
import { scenes } from './quality/scenes.ts';
import { flicker, harm, settling } from './quality/steadiness.ts';

const SCENE = 'lavfi:mandelbrot=s=640x360:start_scale=0.6:end_pts=2000,eq=saturation=0.5';
const LAMP =
  "lavfi:color=0x141414:s=320x180:d=5,noise=alls=6:allf=t,drawbox=240:20:50:50:white:t=fill:enable='lt(mod(t,1),0.5)'";
const CUTS =
  'lavfi:testsrc2=s=320x180:d=1[a];mandelbrot=s=320x180,trim=0:1,eq=brightness=-0.25[b];smptebars=s=320x180:d=1[c];[a][b][c]concat=3';

const options = new Command('npm run bench:quality --')
  .option('--pairs <folder>', 'pictures of the same names in low/ and high/')
  .option('--good <clips...>', 'well-exposed footage')
  .option('--scenes <clips...>', 'well-exposed footage to add fog and shade to; clip@12 starts at 12 s')
  .option('--lamp <clip>', 'a dark, still scene with a blinking lamp')
  .option('--cuts <clip>', 'footage with cuts')
  .option('--clean <clips...>', 'footage to add noise to; clip@12 starts at 12 s')
  .option('--sheets <files...>', 'write original, auto and night side by side into --out; clip@12 starts at 12 s')
  .option('--out <folder>', 'for sheets', 'sheets')
  .option('--engine <engine>', 'auto, gpu or cpu', 'auto')
  .option('--set <settings...>', 'stage.parameter=value', [])
  .parse()
  .opts();
const generated = ['pairs', 'good', 'scenes', 'lamp', 'cuts', 'clean', 'sheets'].every((name) => !options[name]);
const engine = await createEngine({ engine: options.engine });
const context = { engine, set: options.set };

function show(title, rows) {
  const tidy = (value) => (typeof value === 'number' ? Number(value.toFixed(3)) : value);
  console.log(`\n${title}`);
  console.table(rows.map((row) => Object.fromEntries(Object.entries(row).map(([key, value]) => [key, tidy(value)]))));
}

function withStart(argument) {
  const [, source, start = 0] = /^(.*?)(?:@([\d.]+))?$/s.exec(argument);
  return [source, Number(start)];
}

console.log(`${engine.description}${generated ? ', on generated footage: see --help for giving it real footage' : ''}`);
if (generated || options.pairs) show('Low light', await lowLight(context, options.pairs, SCENE));
for (const clip of options.good ?? (generated ? [SCENE] : []))
  show(`No harm: ${basename(clip)}`, await harm(context, clip));
for (const clip of options.scenes ?? (generated ? [SCENE] : []))
  show(`Spoiled scenes: ${basename(clip)}`, await scenes(context, ...withStart(clip)));
if (generated || options.lamp) show('Flicker, in levels', await flicker(context, options.lamp ?? LAMP));
if (generated || options.cuts) show('Settling after a cut, in levels', await settling(context, options.cuts ?? CUTS));
for (const clip of options.clean ?? (generated ? [SCENE] : []))
  show(`Denoise, PSNR in dB: ${basename(clip)}`, await denoise(context, ...withStart(clip)));

for (const [source, start] of (options.sheets ?? []).map(withStart)) {
  const frames = readFrames(source, 'rgb', { count: 15, start });
  const results = await Promise.all(
    ['auto', 'night'].map((preset) => enhanceAll(engine, resolveChain({ preset, set: options.set }), frames)),
  );
  mkdirSync(options.out, { recursive: true });
  writeSheet(
    [frames, ...results].map((clip) => clip.at(-1)),
    join(options.out, `${basename(source)}.jpg`),
  );
}
