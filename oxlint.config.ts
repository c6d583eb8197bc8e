import { defineConfig, type OxlintOverride } from 'oxlint';

/** From the bottom up. A folder imports only from those before it, so nothing under `ffmpeg` has a way to FFmpeg. */
const PIPELINE = 'frame graph signal stages chain compiler engines loop ipc ffmpeg library files live'.split(' ');
const LAYERS = ['shaders', ...PIPELINE.map((name) => `pipeline/${name}`), 'server', 'cli', 'client'];
const WITH_FFMPEG = ['pipeline/ffmpeg', 'pipeline/files', 'pipeline/live'];

const FFMPEG = { regex: '^(node-av|fluent-ffmpeg)(/|$)', message: `Only ${WITH_FFMPEG.join(', ')} talk to FFmpeg.` };

/** Rules that come with type information, and that object to idioms which this code uses on purpose. */
const MATTERS_OF_STYLE = [
  'await-thenable',
  'no-base-to-string',
  'no-meaningless-void-operator',
  'no-misused-spread',
  'no-useless-default-assignment',
  'require-array-sort-compare',
  'restrict-template-expressions',
  'unbound-method',
];

function restrict(files: string, patterns: object[]): OxlintOverride {
  return { files: [files], rules: { 'no-restricted-imports': ['error', { patterns }] } };
}

function importsDown(layer: string, index: number): OxlintOverride {
  const above = LAYERS.slice(index + 1).map((name) => name.split('/').at(-1));
  if (layer === 'pipeline/engines') above.push('stages');
  const upwards = {
    regex: `^(\\.\\./)+(pipeline/)?((${above.join('|')})/|\\.\\./index\\.ts)`,
    message: 'Imports point down: see docs/architecture.md.',
  };
  return restrict(`${layer}/**`, WITH_FFMPEG.includes(layer) ? [upwards] : [upwards, FFMPEG]);
}

export default defineConfig({
  plugins: ['typescript', 'unicorn', 'oxc', 'import'],
  options: { typeAware: true },
  categories: { correctness: 'error' },
  rules: {
    'import/no-cycle': ['error', { ignoreTypes: false }],
    'typescript/no-explicit-any': 'error',
    'typescript/no-floating-promises': 'error',
    ...Object.fromEntries(MATTERS_OF_STYLE.map((rule) => [`typescript/${rule}`, 'off'])),
    eqeqeq: 'error',
    'prefer-const': 'error',
  },
  overrides: [
    ...LAYERS.slice(0, -1).map(importsDown),
    restrict('pipeline/*.ts', [{ regex: '^\\.', message: 'Every layer imports these, so they import none.' }, FFMPEG]),
    restrict('client/**', [
      {
        regex: '^(\\.\\./)+(cli|server|pipeline|shaders)/',
        allowTypeImports: true,
        message: 'The page takes only types from the rest.',
      },
      FFMPEG,
    ]),
  ],
});
