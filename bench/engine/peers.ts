import { spawn, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const NEEDS = { OpenCV: 'cv2', 'OpenCV OpenCL': 'cv2', 'torch.compile': 'torch', 'torch.fft': 'torch' };

/** Debian's OpenCV belongs to the system's Python, which may not be the first on PATH. */
export function pythonWith(module) {
  const has = (python) =>
    spawnSync(python, ['-c', `import importlib.util as u; assert u.find_spec('${module}')`]).status === 0;
  return ['python3', '/usr/bin/python3'].find(has);
}

/** Starts a peer and waits until it has warmed up. Benchmarks run from the package's root. */
export async function startPeer(name, { work, input }, threads, framesPath) {
  const python = pythonWith(NEEDS[name]);
  if (!python) throw new Error(`the ${name} peer needs Python with ${NEEDS[name]}`);
  const outputPath = `${framesPath}.${name}.${threads}`;
  const args = ['bench/engine/peer.py', name, work, input.width, input.height, threads, framesPath, outputPath];
  const child = spawn(python, args.map(String), { stdio: ['pipe', 'pipe', 'inherit'] });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const answer = async () => {
    const { value, done } = await lines.next();
    if (done) throw new Error(`the ${name} peer failed`);
    return JSON.parse(value);
  };
  await answer();
  return {
    name,
    output: readFileSync(outputPath),
    time(mode) {
      child.stdin.write(`${mode}\n`);
      return answer();
    },
    close: () => child.stdin.end(),
  };
}
