// npm's `prepare`, which runs before `npm pack` and during an install from git.
import { build } from './build.mjs';

build();
