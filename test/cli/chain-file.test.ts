import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseChain } from '../../pipeline/chain/chain.ts';
import { readChain } from '../../server/config/read-chain.ts';
import { exportChain } from '../../server/http/control/export-chain.ts';
import { BARS, probe, workspace } from '../files/media.ts';
import { CLI, serveCli } from '../support/server.ts';

const { make, path, folder } = workspace();
/** In an order that `--set` cannot give. */
const chain = parseChain([{ stage: 'gain' }, { stage: 'crop', width: 48, height: 32 }]);
const { yaml, command } = exportChain(chain);

function saved(text: string | Buffer, name = 'chain.yaml') {
  writeFileSync(path(name), text);
  return path(name);
}

test.each([
  ['as it is copied', yaml],
  ['saved by Notepad', `\uFEFF${yaml.trim().replaceAll('\n', '\r\n')}`],
  ['cut from a config file', yaml.replaceAll(/^/gm, '    ')],
  ['without its first line', yaml.replace('chain:\n', '')],
  ['pasted from a web page', yaml.replaceAll(' ', '\u00A0')],
  ['pasted from a chat', `\`\`\`yaml\n${yaml}\`\`\`\n`],
  ['as JSON', JSON.stringify(chain)],
])('a chain file opens %s', async (_, text) => {
  expect(await readChain(saved(text))).toEqual(chain);
});

test.each([
  ['', 'chain.yaml:1: chain: must be a list of stages'],
  ['- stage: gain\n- stage: blurr\n', 'chain.yaml:2: chain[1].stage: must be one of'],
  ['chain:\n  - stage: gain\n    factor: 99\n', 'chain.yaml:3: chain[0].factor: must be a number from 0 to 16'],
  ['version: 1\nstreams: {}\n', 'chain.yaml:1: version: is not a known field; there are chain'],
  ['gain', 'chain.yaml:1: chain: must be a list of stages'],
  [Buffer.from(`\uFEFF${yaml}`, 'utf16le'), 'save the file as UTF-8'],
])('a bad chain file is refused by line (%#)', async (text, message) => {
  await expect(readChain(saved(text))).rejects.toThrow(message);
});

test('a path in a chain file starts at its folder', async () => {
  mkdirSync(path('looks'));
  const [{ file }] = await readChain(saved('- { stage: lut, file: warm.cube }', 'looks/warm.yaml'));
  expect(file).toBe(path('looks/warm.cube'));
});

test('the command that the studio copies runs a chain in an order of its own', () => {
  make('input.mp4', BARS);
  const script = `imenhance() { "${process.execPath}" "${CLI}" "$@" --engine cpu --set crop.width=64; }\n${command}`;
  expect(spawnSync('sh', ['-c', script], { cwd: folder }).status).toBe(0);
  expect(probe(path('output.mp4')).video).toMatchObject({ width: 64, height: 32 });
});

test('serve gives its streams the chain of a file', async () => {
  await using server = await serveCli(['cam=whip', '--chain', saved(yaml)]);
  expect(await (await fetch(`${server.url}/api/streams/cam`)).json()).toMatchObject({ chain });
});
