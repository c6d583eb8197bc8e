#!/usr/bin/env node
/*
 * FFmpeg's calls run on libuv's pool, whose four threads would hold a batch to four cores. The size is read when the
 * pool is first used, and loading an ES module uses it, so this entry is CommonJS.
 */
process.env.UV_THREADPOOL_SIZE ??= '24';

// `main.ts` as `npm run build` bundles it. Loading its modules and zod's one by one would take 0.1 s longer. Zod is
// imported as `* as z`, since its own `z` would bring in every locale.
const BUNDLE = '#dist/command/main.js';
void import(BUNDLE);
