#!/usr/bin/env node
/*
 * The command runs as `npm run build` bundles it, which starts 0.1 s sooner than its modules and zod's one by one. Zod is
 * imported as `* as z`, since its own `z` would bring in every locale.
 */
import { cacheCompiledCode } from './compile-cache.ts';

// FFmpeg's calls run on libuv's pool, whose four threads would hold a batch to four cores. Its first use reads the size.
process.env.UV_THREADPOOL_SIZE ??= '24';

cacheCompiledCode();
await import('./program.ts');
