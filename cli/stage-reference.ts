import { describeStages, type StageInfo, type Step } from '../pipeline/chain/chain.ts';
import { DEFAULT_PRESET, PRESETS } from '../pipeline/chain/presets.ts';
import type { ParameterInfo } from '../pipeline/stages/stage.ts';

function values(info: ParameterInfo): string {
  if (info.kind === 'number') return `${info.min} to ${info.max} ${info.unit}`.trim();
  if (info.kind === 'points') return `points, in ${info.unit}`;
  return info.kind === 'choice' ? info.choices.join(', ') : { switch: 'true, false', file: 'a path' }[info.kind];
}

function parameterRows({ parameters }: StageInfo): string[][] {
  return Object.entries(parameters).map(([name, info]) => {
    const conditions = Object.entries(info.when ?? {}).map(([other, on]) => ` Only when ${on ? '' : 'not '}${other}.`);
    return [name, `${info.default}`, values(info), info.meaning + conditions.join('')];
  });
}

function stepText({ stage, ...settings }: Step): string {
  const changed = Object.entries(settings).map(([name, value]) => `${name}=${value}`);
  return changed.length > 0 ? `${stage} (${changed.join(', ')})` : stage;
}

function presetRows(): string[][] {
  return Object.entries(PRESETS).map(([name, { summary, chain }]) => [
    name,
    name === DEFAULT_PRESET ? `The default. ${summary}` : summary,
    chain.map(stepText).join(', '),
  ]);
}

const HEADINGS = ['parameter', 'default', 'values', 'meaning'];

export function referenceJson(): string {
  return JSON.stringify({ stages: describeStages(), presets: PRESETS }, null, 2);
}

export function referenceText(): string {
  const stages = describeStages();
  const widths = HEADINGS.map((_, column) =>
    Math.max(...stages.flatMap(parameterRows).map((row) => row[column].length)),
  );
  const line = (row: string[]): string =>
    `  ${row.map((cell, column) => cell.padEnd(widths[column])).join('  ')}`.trimEnd();
  return [
    'Presets (--preset NAME)',
    ...presetRows().flatMap(([name, summary, steps]) => [
      `  ${name.padEnd(9)}${summary}`,
      ...(steps ? [`           ${steps}`] : []),
    ]),
    '',
    'Stages (--set stage.parameter=value; a stage that the preset lacks is added in this order), with defaults and ranges',
    ...stages.flatMap((stage) => ['', `${stage.name}: ${stage.summary}`, ...parameterRows(stage).map(line)]),
  ].join('\n');
}

export function referenceMarkdown(): string {
  const table = (headings: string[], rows: string[][]): string =>
    [headings, headings.map(() => '---'), ...rows.map(([name, ...rest]) => [`\`${name}\``, ...rest])]
      .map((row) => `| ${row.join(' | ')} |`)
      .join('\n');
  return [
    '# Stages and presets',
    'Made by `imenhance stages --markdown`. [Picture quality](quality.md) says how the adaptive stages work.',
    'A chain is an ordered list of stages, which work on full-range RGB. Levels are on the scale of 0 to 255 at any depth. ' +
      '`--set stage.parameter=value` changes a preset. A stage that the preset lacks is added at its natural place, which is the order of this page. ' +
      'Stages that move pixels keep the order in which you give them, and so do `levels`, `saturation`, `gamma` and `lut`. ' +
      'For any other order, write the chain as YAML and pass `--chain FILE`. ' +
      '`blur#2.sigma=3` sets the second blur, and `blur.bypass=true` skips a stage. ' +
      'Setting a parameter that belongs to one mode, such as `gain.factor`, switches the stage to that mode.',
    table(['preset', 'what it is for', 'chain'], presetRows()),
    ...describeStages().flatMap((stage) => [
      `## ${stage.name}`,
      stage.summary.replaceAll('*', '\\*'),
      table(HEADINGS, parameterRows(stage)),
    ]),
  ].join('\n\n');
}
