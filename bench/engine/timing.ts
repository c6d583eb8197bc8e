import { FRAMES_IN_FLIGHT } from '../../dist/pipeline/engines/engine.js';

export const ROUNDS = 15;
/** Long enough for a ring's filling and draining to be a small part. */
const ROUND_MILLISECONDS = 40;

export function median(numbers) {
  return numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
}

/**
 * Milliseconds a frame from host memory to host memory, over frames taken in turn: `single` a frame at a time, and
 * `stream` with frames overlapping.
 */
export async function timeEngine(engine, { chain, output }, frames, mode) {
  const enhancer = engine.createEnhancer({ chain });

  let index = 0;
  const lane = async (end) => {
    while (index < end) {
      const enhanced = await enhancer.enhance({ ...frames[index % frames.length], time: index++ / 30 }, output);

      enhanced.release();
    }
  };
  const round = async (count) => {
    const [start, end] = [performance.now(), index + count];
    await Promise.all(Array.from({ length: mode === 'single' ? 1 : FRAMES_IN_FLIGHT }, () => lane(end)));
    return (performance.now() - start) / count;
  };
  await round(frames.length);
  const count = frames.length * Math.ceil(ROUND_MILLISECONDS / frames.length / (await round(frames.length)));
  const rounds = [];
  while (rounds.length < ROUNDS) rounds.push(await round(count));
  await enhancer.close();
  return median(rounds);
}
