import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { BackOff } from '../../pipeline/live/back-off.ts';
import { rendition, RUNGS } from '../../pipeline/live/outputs/renditions.ts';
import { Retimer } from '../../pipeline/live/sources/retimer.ts';
import { Backlog } from '../../pipeline/live/backlog.ts';
import { makePacket } from '../../pipeline/live/sources/feed.ts';
import { RungChooser } from '../../server/webrtc/rung-chooser.ts';

test('attempts are quick in a short outage, rare in a long one, and quick again after a recovery', () => {
  let time = 0;
  const backOff = new BackOff(() => time);
  const waitAt = (until) => {
    for (let wait; ; time += wait) if ((wait = backOff.next()) && time >= until) return wait;
  };
  expect(waitAt(15)).toBeLessThan(0.6);
  expect(waitAt(3600)).toBe(10);
  time += 60;
  expect(backOff.next()).toBe(0.25);
});

test('live times rise and stay near the clock, whatever the source does, and sound keeps its place', async () => {
  const jumps = fc.array(
    fc.oneof(
      fc.constant(0),
      fc.double({ min: 1, max: 1e5, noNaN: true }).chain((size) => fc.constantFrom(size, -size)),
    ),
  );
  await fc.assert(
    fc.property(jumps, (steps) => {
      let [clock, source, last] = [1000, 7, 0];
      const retimer = new Retimer(() => clock);
      for (const jump of steps) {
        clock += 0.04;
        source += 0.04 + jump;
        const offset = retimer.placeVideo(source, 0.04);
        expect(source + offset).toBeGreaterThan(last);
        last = source + offset;
        expect(Math.abs(last - clock)).toBeLessThan(3.01);
        expect(retimer.placeAudio(source - 0.3)).toBe(offset);
      }
    }),
    { seed: 1 },
  );
});

test('a backlog that is behind skips to the newest keyframe, and one that keeps up loses nothing', () => {
  let time = 0;
  using backlog = new Backlog(() => time);
  const push = (key) =>
    backlog.push(makePacket({ index: 0, timeBase: { num: 1, den: 90_000 } }, Buffer.of(1), time, key));
  expect([true, false, true, false].map(push)).toEqual([0, 0, 0, 0]);
  time = 1;
  expect([false, true, false].map(push)).toEqual([0, 5, 0]);
  expect([backlog.length, backlog.skippedTo, backlog.behind]).toEqual([2, 1, false]);
});

test('renditions have even sides that browsers decode, and none needs more bits than the one above', async () => {
  const side = fc.integer({ min: 1, max: 8192 });
  await fc.assert(
    fc.property(side, side, fc.integer({ min: 1, max: RUNGS - 1 }), (width, height, rung) => {
      const [above, own] = [rung - 1, rung].map((each) => rendition({ width, height }, each));
      expect([above.width % 2, above.height % 2]).toEqual([0, 0]);
      expect(above.width * above.height).toBeLessThanOrEqual(4096 * 2304);
      expect(Math.max(above.width, above.height)).toBeLessThanOrEqual(4096);
      expect(own.bitrate).toBeLessThanOrEqual(above.bitrate);
    }),
    { seed: 1 },
  );
});

test.each([
  [8192, 1000, 4096, 500],
  [1000, 8192, 500, 4096],
  [7680, 4320, 4096, 2304],
  [1921, 1081, 1920, 1080],
])('%ix%i is sent as %ix%i at best', (width, height, ...sent) => {
  const best = rendition({ width, height }, 0);
  expect([best.width, best.height]).toEqual(sent);
});

describe('the choice of rendition on a simulated link', () => {
  const BITRATES = [4e6, 2.2e6, 0.77e6, 0.27e6];

  /** The rung at each frame. Every 150th frame is a keyframe of nine times the size. */
  function simulate(seconds, capacityAt, loss = 0) {
    let [time, busyUntil, sent] = [0, 0, 0];
    const chooser = new RungChooser(
      () => BITRATES,
      () => time,
    );
    const inFlight = [];
    return Array.from({ length: seconds * 30 }, (_, frame) => {
      time = frame / 30;
      for (let left = (BITRATES[chooser.rung] / 8 / 30) * (frame % 150 === 0 ? 9 : 1); left > 0; left -= 1200) {
        const bytes = Math.min(left, 1200);
        const lost = busyUntil - time > 0.3 || (++sent * loss) % 1 < loss;
        if (!lost) busyUntil = Math.max(busyUntil, time) + (8 * bytes) / capacityAt(time);
        inFlight.push({ bytes, sentAt: time, arrivedAt: lost ? undefined : busyUntil + 500, known: busyUntil + 0.04 });
      }
      const known = inFlight.findLastIndex((fate) => fate.known <= time) + 1;
      if (known > 0) chooser.observe(inFlight.splice(0, known));
      return chooser.rung;
    });
  }

  test('random loss and keyframes cost no quality', () => {
    expect(new Set(simulate(60, () => 10e6, 0.05))).toEqual(new Set([0]));
  });

  test('a fall to 1 Mbit/s is followed in one step, held without trials, and undone', () => {
    const rungs = simulate(60, (time) => (time > 11 && time < 41 ? 1e6 : 10e6));
    expect(new Set(rungs.slice(30 * 12.5, 30 * 41))).toEqual(new Set([2]));
    expect(new Set(rungs.slice(30 * 47))).toEqual(new Set([0]));
  });
});
