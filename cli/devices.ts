import type { Command } from 'commander';

export function registerDevices(program: Command): void {
  program
    .command('devices')
    .description("list this machine's cameras, as sources for serve")
    .action(async () => {
      const cameras = await (await import('../pipeline/live/sources/devices.ts')).listCameras();
      if (cameras.length === 0) console.log('no cameras found');
      for (const { source, description, mode } of cameras) {
        console.log(
          `"${source}"  ${description}${mode ? `, ${mode.width}x${mode.height} at ${mode.maxFrameRate} fps` : ''}`,
        );
      }
    });
}
