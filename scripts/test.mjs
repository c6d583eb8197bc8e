// `npm test [-- arguments of vitest]`.
import { join } from 'node:path';
import { build, root } from './build.mjs';
import { runIsolated } from './isolate.mjs';
import { installTestTools } from './test-tools.mjs';

build();
const missing = installTestTools();
if (missing.length > 0) {
  console.error(
    `These could not be installed, and tests that need them will be skipped or fail: ${missing.join(', ')}`,
  );
  if (process.env.CI) process.exit(1);
}
process.exit(
  runIsolated([process.execPath, join(root, 'node_modules/vitest/vitest.mjs'), 'run', ...process.argv.slice(2)]),
);
