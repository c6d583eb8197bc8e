import { StepBack, StepForward } from 'lucide-preact';
import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { FrameCursor } from '../media/frame-cursor.ts';
import { Button } from '../ui/button.tsx';
import { clock } from '../ui/format.ts';

/** As in mpv and on YouTube. */
const STEP_KEYS: Readonly<Record<string, number>> = { ',': -1, '.': 1 };

/** Moves through a video by slider and frame by frame. One that does not tell its length has no slider. */
export function Scrubber({ cursor, duration }: { readonly cursor: FrameCursor; duration?: number }): JSX.Element {
  useEffect(() => {
    function onKey({ key, target, repeat, ctrlKey, metaKey }: KeyboardEvent): void {
      if (!(key in STEP_KEYS) || ctrlKey || metaKey || (target as Element).closest('dialog, [type="text"]')) return;
      // A held key goes only as fast as the server, or it would run on after its release.
      if (!repeat || !cursor.busy) void cursor.step(STEP_KEYS[key]);
    }
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, [cursor]);
  const [time, position] = [clock(cursor.time.value, 3), cursor.position.value];

  return (
    <div class="scrubber">
      <div class="frames">
        <Button icon={StepBack} label="Previous frame" onClick={() => cursor.step(-1)} />
        <output aria-label="This frame's time" title="Give this to --start">
          {time}
        </output>
        <Button icon={StepForward} label="Next frame" onClick={() => cursor.step(1)} />
      </div>
      {duration ? (
        <>
          <input
            type="range"
            aria-label="Time"
            aria-valuetext={time}
            min={0}
            max={Math.floor(10 * duration) / 10}
            step={0.1}
            value={position}
            style={{ '--from': '0%', '--to': `${(100 * position) / duration}%` }}
            onInput={(event) => cursor.seek(event.currentTarget.valueAsNumber)}
            onChange={() => cursor.step(0)}
          />
          <span>{clock(duration, 1)}</span>
        </>
      ) : null}
    </div>
  );
}
