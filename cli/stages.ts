import type { Command } from 'commander';

export function registerStages(program: Command): void {
  program
    .command('stages')
    .description('list the stages, their parameters and the presets')
    .option('--json', 'print them as JSON')
    .option('--markdown', 'print them as the reference page, docs/stages.md')
    .action(async ({ json, markdown }: { json?: boolean; markdown?: boolean }) => {
      const { referenceJson, referenceMarkdown, referenceText } = await import('./stage-reference.ts');
      console.log(json ? referenceJson() : markdown ? referenceMarkdown() : referenceText());
    });
}
