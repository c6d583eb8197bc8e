/** Makes THIRD-PARTY-LICENSES.md. After a change of dependencies, `npx vitest run licenses -u` rewrites it. */
import { build } from 'esbuild';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const read = (path: string) => readFileSync(path, 'utf8');
const nameOf = (path: string) => /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1];

/** A dependency under any other licence needs a decision. */
const ACCEPTED = /^(MIT|ISC|0BSD|BSD-[23]-Clause|Apache-2\.0|BlueOak-1\.0\.0|Unlicense|MPL-2\.0|OFL-1\.1)$/;

/** Some old packages name their licence only in an outdated field, or not at all. */
function undeclaredLicense(path: string) {
  const [old] = JSON.parse(read(`${path}/package.json`)).licenses ?? [];
  const text = existsSync(`${path}/LICENSE`) ? read(`${path}/LICENSE`) : '';
  return old?.type ?? (/Redistribution and use in source.*Neither the name/s.test(text) ? 'BSD-3-Clause' : 'unknown');
}

async function bundledPackages() {
  const { metafile } = await build({
    entryPoints: ['client/main.tsx', 'client/style.css'],
    loader: { '.woff2': 'file' },
    outdir: 'unwritten',
    bundle: true,
    write: false,
    metafile: true,
  });
  const inCommand = [...JSON.parse(read('package.json')).scripts['build:command'].matchAll(/--alias:([^=]+)=/g)];
  const inPage = Object.keys(metafile.inputs).flatMap((path) => nameOf(path) ?? []);
  return [...new Set([...inPage, ...inCommand.map(([, name]) => name)])].sort();
}

test('the list of third-party licences is complete, and holds none that is new to us', async () => {
  const packages = JSON.parse(read('package-lock.json')).packages as Record<string, { dev?: true; license?: string }>;
  const byLicense: Record<string, Set<string>> = {};
  for (const [path, { dev, license }] of Object.entries(packages)) {
    if (path && !dev) (byLicense[license ?? undeclaredLicense(path)] ??= new Set()).add(nameOf(path)!);
  }
  const bundled = (await bundledPackages()).map((name) => [name, packages[`node_modules/${name}`].license!]);
  const licenses = [...Object.keys(byLicense), ...bundled.map(([, license]) => license)];
  expect(licenses.filter((license) => !ACCEPTED.test(license))).toEqual([]);

  const sections = [
    '# Third-party licences',
    'Generated from package-lock.json and the bundles by `npx vitest run licenses -u`.',
    '## Native code',
    'The `@seydx/node-av-*` packages hold FFmpeg built with x264 and other GPL code, so that binary is under the GPLv3,\n' +
      'whatever the package declares. npm fetches it at install time, and the imenhance package holds no copy. Whoever\n' +
      "passes on an installed copy, such as a container image, must meet the GPL's terms. The `webgpu` package holds Dawn.",
    '## Installed by npm',
    'Each package carries its own licence text.',
    ...Object.keys(byLicense)
      .sort()
      .map((license) => `### ${license}\n\n${[...byLicense[license]].sort().join(', ')}`),
    '## Bundled into the package',
    ...bundled.map(([name, license]) => {
      const file = readdirSync(`node_modules/${name}`).find((entry) => /^license/i.test(entry));
      const text = read(`node_modules/${name}/${file}`).replaceAll('\r', '').trim();
      return `### ${name} (${license})\n\n\`\`\`text\n${text}\n\`\`\``;
    }),
  ];
  await expect(`${sections.join('\n\n')}\n`).toMatchFileSnapshot('../../THIRD-PARTY-LICENSES.md');
});
