/** Times the GPU alone, as a CUDA graph does: the commands of real frames are captured, and then replayed back to back. */
import { globals } from 'webgpu';
import { engineOn } from '../../dist/pipeline/engines/enhancer.js';
import { findAdapter } from '../../dist/pipeline/engines/gpu/adapter.js';
import { gpuBackend, openDevice } from '../../dist/pipeline/engines/gpu/backend.js';
import { pooledCopy } from '../../dist/pipeline/ffmpeg/pooled-copy.js';
import { median, ROUNDS } from './timing.ts';

const { GPUBufferUsage: Usage, GPUMapMode: MapMode } = globals;
const FRAMES_A_ROUND = 200;
/** The only copies are the two trips over the bus. */
const LEFT_OUT = ['copyBufferToBuffer', 'finish'];

function capturing(target, calls) {
  const capture = (name, args) => {
    const inner = [];
    calls.push({ name, args, inner });
    const result = target[name](...args);
    return name === 'beginComputePass' ? capturing(result, inner) : result;
  };
  return new Proxy(
    {},
    {
      get:
        (_, name) =>
        (...args) =>
          capture(name, args),
    },
  );
}

function replay(target, calls) {
  for (const { name, args, inner } of calls) if (!LEFT_OUT.includes(name)) replay(target[name](...args), inner);
}

async function timeReplay(device, captured) {
  const querySet = device.createQuerySet({ type: 'timestamp', count: 2 });
  const resolved = device.createBuffer({ size: 16, usage: Usage.QUERY_RESOLVE | Usage.COPY_SRC });
  const stamps = device.createBuffer({ size: 16, usage: Usage.MAP_READ | Usage.COPY_DST });
  const encoder = device.createCommandEncoder();
  const stamp = (index) =>
    encoder.beginComputePass({ timestampWrites: { querySet, endOfPassWriteIndex: index } }).end();
  stamp(0);
  for (let index = 0; index < FRAMES_A_ROUND; index++) replay(encoder, captured[index % captured.length]);
  stamp(1);
  encoder.resolveQuerySet(querySet, 0, 2, resolved, 0);
  encoder.copyBufferToBuffer(resolved, 0, stamps, 0, 16);
  device.queue.submit([encoder.finish()]);
  await stamps.mapAsync(MapMode.READ);
  const [start, end] = new BigInt64Array(stamps.getMappedRange());
  return Number(end - start) / 1e6 / FRAMES_A_ROUND;
}

/** Milliseconds a frame. Each frame has an enhancer, and so buffers, of its own, and they take turns. */
export async function timeResident({ chain, output }, frames) {
  const { adapter, name } = await findAdapter();
  const device = await openDevice(adapter);
  const engine = engineOn(gpuBackend(device, name, pooledCopy));
  const captured = [];
  const create = device.createCommandEncoder.bind(device);
  device.createCommandEncoder = () => capturing(create(), captured.at(-1));
  for (const frame of frames) {
    captured.push([]);
    (await engine.createEnhancer({ chain }).enhance(frame, output)).release();
  }
  device.createCommandEncoder = create;
  const rounds = [];
  while (rounds.length < ROUNDS) rounds.push(await timeReplay(device, captured));
  await engine.close();
  return median(rounds);
}
