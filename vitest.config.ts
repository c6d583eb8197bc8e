import { defineConfig } from 'vitest/config';

/** Groups run one after another, so that work which fills the cores never starves a test that runs in real time. */
function group(groupOrder: number, name: string, folders: string, maxWorkers: number | string) {
  const include = [`test/${folders}/**/*.test.ts`];
  return { test: { name, include, maxWorkers, sequence: { groupOrder }, testTimeout: 120_000, hookTimeout: 60_000 } };
}

export default defineConfig({
  test: {
    projects: [
      group(1, 'pictures', '{engines,stages,files,cli}', '100%'),
      group(2, 'servers', '{service,live,deploy}', 2),
      // A browser that plays several videos in software needs two cores.
      group(3, 'studio', 'studio', '50%'),
    ],
  },
});
