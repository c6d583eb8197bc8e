/**
 * Stabilisation in one pass. Registration gives the camera's motion from frame to frame. A steady, virtual camera
 * follows it by an alpha-beta filter, which learns the speed of a pan and so does not lag behind one. The picture is
 * moved by the offset between the two cameras. As that offset uses up the margin, the filter grows quicker.
 *
 * With `lock` the virtual camera stands still, and each frame is registered to one reference, so errors do not add up.
 * A camera that is turned well past the margin is followed until it rests, and is then locked anew.
 */
import { type Vector, vector } from '../graph/raster.ts';
import { carried, progress } from '../graph/statistics.ts';
import { constant, parameter, type Value } from '../graph/value.ts';
import { STEEPEST_NUDGE } from '../signal/nudge.ts';
import { atRest, type Pose, poseOf, Template } from '../signal/pose.ts';
import { type Effort, register } from '../signal/registration.ts';
import type { Signal } from '../signal/signal.ts';
import { warp } from '../signal/warp.ts';
import { choice, defineStage, number, toggle } from './stage.ts';

/** A quarter of 1080p each way is good to a few hundredths of a pixel. The search covers a ninth of the width or more. */
const EFFORT: Effort = { finest: 140_000, reach: 7, steps: 1 };
/** Seconds: the filter's time constant where the margin is used up. Less follows a pan sooner, and lets more shake by. */
const HURRIED = 0.25;
/** Beta over alpha squared; a quarter would be critical damping. More learns a pan sooner, and overshoots at its end. */
const LEARNING = 0.1;
/** The share of a speed that the margin cut off which the virtual camera takes on at once. */
const PUSH = 0.3;
/** The share of the margin that roll may take. */
const ROLL_SHARE = 0.6;
/** A lock lets go at this many margins, and holds again after so many seconds under a speed in margins a second. */
const RELEASE = { beyond: 1.5, seconds: 3, speed: 0.25 };
/** Seconds over which a lock's reference takes on changes of the scene, such as dusk or a parked car. */
const REFERENCE_AGE = 20;

interface Tracking {
  /** Seconds since the frame before. */
  readonly step: Value;
  readonly smoothing: number;
  /** 1 while the virtual camera follows, and 0 while it is locked. */
  readonly follows: Value;
  readonly lost: Value;
}

/** One of shift across, shift down and roll. `unsettled` is 1 where a lock should let go, or not yet hold. */
function steadied(moved: Value, room: Value, tracking: Tracking): { offset: Value; unsettled: Value } {
  const { step, smoothing, follows, lost } = tracking;
  const [offset, speed] = [carried(), carried()];
  const bounded = (value: Value): Value => value.clamp(room.mul(-1), room);

  const ahead = offset.previous.add(moved).sub(speed.previous.mul(step));
  const used = ahead.abs().div(room);
  const urgency = used.squared().mul(used).min(1);
  const rate = urgency.div(HURRIED).add(parameter(1 / smoothing));
  const alpha = constant(1).sub(rate.mul(step).mul(-Math.LOG2E).exp2());
  const eased = ahead.sub(ahead.mul(alpha));
  const pull = alpha
    .squared()
    .mul(LEARNING)
    .mul(ahead)
    .add(eased.sub(bounded(eased)).mul(PUSH));
  const nextSpeed = lost.ifLess(0.5, speed.previous.add(pull.div(step)).mul(follows), 0);
  const nextOffset = lost.ifLess(0.5, ahead.mix(bounded(eased), follows), 0);
  speed.keep(nextSpeed);
  offset.keep(nextOffset);
  const pans = nextSpeed.abs().ifLess(room.mul(RELEASE.speed), 0, 1);
  return { offset: bounded(nextOffset), unsettled: lost.ifLess(0.5, used.ifLess(RELEASE.beyond, pans, 1), 0) };
}

/** Where the virtual camera's view lies in this frame. The middle of it, without `margin` of each side, stays inside. */
function steadyView(signal: Signal, template: Template, margin: number, smoothing: number, lock: boolean): Pose {
  const { pose, previous, lost, keep } = register(signal, template, EFFORT);
  const moved = poseOf((of) => of(pose).sub(of(previous)));
  const step = parameter((clock) => Math.min(clock.step, 1));
  const released = carried();
  const follows = lock ? constant(0).ifLess(released.previous, 1, 0) : constant(1);
  const tracking = { step, smoothing, follows, lost };

  // A roll of 1 moves the view's corners by this much, which the shift cannot use.
  const { sides, longerSide } = template;
  const corner: Vector<number> = vector((axis) => ((0.5 - margin) * sides[axis === 'x' ? 'y' : 'x']) / longerSide);
  const rollRoom = ROLL_SHARE * margin * Math.min(sides.x / corner.x, sides.y / corner.y);
  const roll = steadied(moved.roll, parameter(Math.min(rollRoom, STEEPEST_NUDGE * longerSide)), tracking);
  const shift = vector((axis) => {
    const room = parameter(margin * sides[axis]).sub(roll.offset.abs().mul(parameter(corner[axis])));
    return steadied(moved.shift[axis], room, tracking);
  });

  const unsettled = roll.unsettled.max(shift.x.unsettled).max(shift.y.unsettled);
  released.keep(released.previous.sub(step).mul(constant(1).sub(lost)).max(unsettled.mul(RELEASE.seconds)));
  keep(follows.max(lost), progress(REFERENCE_AGE));
  // The cosine of the roll, less 1, keeps the picture's size.
  const zoom = roll.offset.squared().mul(parameter(-0.5 / longerSide));
  return { shift: vector((axis) => shift[axis].offset), roll: roll.offset, zoom };
}

export const stabilize = defineStage({
  name: 'stabilize',
  summary: 'Takes out the shift and roll of a shaking camera, and follows a pan. It adds no delay.',
  geometric: true,
  timeless: { smoothing: 0, lock: false },
  parameters: {
    smoothing: number({
      unit: 's',
      min: 0,
      max: 10,
      step: 0.05,
      default: 1,
      meaning: 'Motion that is quicker than this counts as shake.',
    }),
    lock: toggle({ default: false, meaning: 'Holds the view still, for a fixed camera that sways.' }),
    margin: number({
      unit: '%',
      min: 1,
      max: 25,
      step: 0.5,
      default: 8,
      meaning: 'The furthest that the picture is moved, as a share of its width and of its height.',
    }),
    borders: choice({
      choices: ['crop', 'fill', 'extend'],
      default: 'crop',
      meaning:
        'crop zooms in by the margin, so that no border shows. fill leaves it black, and extend repeats the edge.',
    }),
  },
  apply(signal, { smoothing, lock, margin: percent, borders }) {
    const { size, pixelAspect } = signal;
    const [margin, tracks] = [percent / 100, lock || smoothing > 0];
    if (!tracks && borders !== 'crop') return signal;
    const template = new Template({ x: 0, y: 0, ...size }, pixelAspect);
    const view = tracks ? steadyView(signal, template, margin, Math.max(smoothing, 1e-3), lock) : atRest();
    const cropped = borders === 'crop' ? margin : 0;
    const start = { x: size.width * cropped, y: size.height * cropped };
    return warp(signal, {
      size,
      nudges: true,
      outside: borders === 'fill' ? 'black' : 'edge',
      from: (point) =>
        template.locate(
          view,
          vector((axis) => point[axis].mul(parameter(1 - 2 * cropped)).add(parameter(start[axis]))),
        ),
    });
  },
});
