import { defineConfig } from 'vitest/config';

export default defineConfig({
  // Node 20 cannot parse `using`.
  oxc: { target: 'es2023' },
  test: { include: ['test/**/*.test.ts'], testTimeout: 60_000, hookTimeout: 60_000 },
});
