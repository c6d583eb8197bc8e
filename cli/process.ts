import { type Command, InvalidArgumentError, Option } from 'commander';
import { ENCODER_PRESETS, FORMAT_NAMES, VIDEO_CODECS } from '../pipeline/files/write/formats.ts';
import { parseJobs } from './parse-jobs.ts';
import { addChainOptions } from './chain-options.ts';
import type { ProcessOptions } from './run-process.ts';

function parseNumber(text: string): number {
  if (!/^\d*\.?\d+$/.test(text)) throw new InvalidArgumentError('It must be a number, 0 or more.');
  return Number(text);
}

function parseTime(text: string): number {
  if (!/^(\d+:){0,2}\d*\.?\d+$/.test(text)) throw new InvalidArgumentError('Give seconds, or a time like 1:02:30.5.');
  return text.split(':').reduce((seconds, part) => seconds * 60 + Number(part), 0);
}

function parseRegion(text: string): ProcessOptions['stackRegion'] {
  if (!/^\d+(,\d+){3}$/.test(text)) throw new InvalidArgumentError('Give x,y,width,height in pixels.');
  const [x, y, width, height] = text.split(',').map(Number);
  return { x, y, width, height };
}

export function registerProcess(program: Command): void {
  const command = program
    .command('process')
    .description('enhance videos and pictures')
    .argument('<input...>', 'files, folders, an image sequence like frames/%04d.png, or - for standard input')
    .requiredOption('-o, --output <path>', 'a file, a folder, an image sequence, or - for standard output');
  addChainOptions(command)
    .addOption(new Option('--format <format>', "output format (default: by the output's name)").choices(FORMAT_NAMES))
    .addOption(new Option('--codec <codec>', 'video codec (default: h264; vp9 in WebM)').choices(VIDEO_CODECS))
    .option('--crf <number>', 'video quality: lower is better and larger (default: 18 for h264)', parseNumber)
    .addOption(new Option('--encoder-preset <name>', 'encoding speed (default: veryfast)').choices(ENCODER_PRESETS))
    .option('--quality <1-100>', 'JPEG and WebP quality (default: 92)', parseNumber)
    .option('--start <time>', 'skip to this time; with a picture as output, take the frame there', parseTime)
    .option('--duration <time>', 'keep this much', parseTime)
    .option('--stack <frames>', 'align this many frames from --start, and merge them into one picture', parseNumber)
    .option('--stack-region <x,y,width,height>', 'align by this part of the first frame, such as a plate', parseRegion)
    .option('--stack-scale <1|2>', '2 merges the frames at twice the size', parseNumber)
    .option('--fps <rate>', 'frame rate of an image sequence (default: 25)', parseNumber)
    .option('--compare', 'put the original and the result side by side')
    .option('--report <file.json>', 'write hashes and settings, so that another person can check and repeat the run')
    .option('--overwrite', 'replace outputs that exist')
    .option('--jobs <count>', 'files at a time (default: by the number of cores)', parseJobs)
    .addOption(
      new Option('--queue <url>', 'leave the work to the workers of this Redis (see `imenhance worker`)').conflicts([
        'engine',
        'adapter',
        'jobs',
        'profile',
      ]),
    )
    .option('--json', 'print the result as JSON')
    .option('--profile', 'print where the time and memory went')
    .action(async (inputs: string[], options: ProcessOptions) => {
      // Any user can read a command line, and this one may hold Redis's password. The title replaces it.
      if (options.queue) process.title = 'imenhance process';
      await (await import('./run-process.ts')).runProcess(inputs, options);
    });
}
