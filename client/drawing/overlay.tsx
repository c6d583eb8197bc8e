import type { Signal } from '@preact/signals';
import { Move } from 'lucide-preact';
import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import type { Size } from '../../pipeline/frame/format.ts';
import type { Zoom } from '../player/zoom.ts';
import { ARROWS, type Drag } from './drag.ts';
import {
  boxAround,
  clamp,
  type Figure,
  type Handle,
  inside,
  ORIGIN,
  type Pixel,
  plus,
  type Shape,
  type Values,
} from './figure.ts';

interface Props {
  readonly figure: Figure;
  readonly size: Size;
  readonly zoom: Zoom;
  readonly drag: Drag;
  /** The label of the handle that was last used. */
  readonly selected: Signal<string | undefined>;
  onChange(values: Values): void;
}

/** A handle that the keyboard reaches is panned this far into view, as a share of the picture's pane. */
const REVEAL_MARGIN = 0.05;

/** A figure's outlines and handles over the picture. They follow its zoom, and keep their size on the screen. */
export function Overlay({ figure, size, zoom, drag, selected, onChange }: Props): JSX.Element {
  const root = useRef<HTMLDivElement>(null);
  const { scale, x: left, y: top } = zoom.view.value;
  /** In shares of the pane. */
  const place = ({ x, y }: Pixel): Pixel => ({
    x: left + (scale * x) / size.width,
    y: top + (scale * y) / size.height,
  });
  const path = (outline: readonly Pixel[]): string => `M${outline.map(place).map(({ x, y }) => `${x} ${y}`)}Z`;

  function locate({ clientX, clientY }: PointerEvent): Pixel {
    const box = root.current!.getBoundingClientRect();
    const view = zoom.view.peek();
    return {
      x: (((clientX - box.left) / box.width - view.x) / view.scale) * size.width,
      y: (((clientY - box.top) / box.height - view.y) / view.scale) * size.height,
    };
  }

  function grab(event: PointerEvent, handle: Handle): void {
    if (event.button !== 0 || !event.isPrimary) return;
    drag.press(event, locate, handle.move, handle.becomes ? handle.move(ORIGIN) : undefined);
    root.current!.querySelector<HTMLElement>(`[aria-label="${handle.label}"]`)!.focus({ preventScroll: true });
    selected.value = handle.becomes ?? handle.label;
  }

  /** On a magnified picture a drag pans instead. */
  function create(event: PointerEvent): void {
    if (event.button !== 0 || !event.isPrimary || scale > 1 || (event.target as Element).closest('.grip')) return;
    const from = inside(locate(event), size);
    selected.value = figure.next;
    drag.press(event, locate, (by) => figure.create(from, inside(plus(from, by), size)));
  }

  function onKey(event: KeyboardEvent, handle: Handle): void {
    const { key, ctrlKey, metaKey, altKey, repeat } = event;
    if (ctrlKey || metaKey || altKey) return;
    const inserts = handle.becomes && (key === 'Enter' || key === ' ');
    const removes = handle.removal && (key === 'Delete' || key === 'Backspace');
    if (!(key in ARROWS || inserts || removes)) return;
    event.preventDefault();
    if (key in ARROWS) drag.key(event, handle.move);
    else if (!repeat) onChange(inserts ? handle.move(ORIGIN)! : handle.removal!.values);
    selected.value = removes ? undefined : (handle.becomes ?? handle.label);
  }

  function select({ label, at }: Handle): void {
    selected.value = label;
    if (drag.active) return;
    const { x, y } = place(at);
    const way = (share: number): number =>
      share < 0 || share > 1 ? clamp(share, REVEAL_MARGIN, 1 - REVEAL_MARGIN) - share : 0;
    zoom.pan({ x: way(x), y: way(y) });
  }

  /** A shape that fills the view leaves its drags to pan the picture, or to draw anew. */
  function isMovable({ look, outline }: Shape): boolean {
    const [from, , to] = boxAround(outline.map(place));
    return look !== 'line' && Math.min(to.x - from.x, to.y - from.y) < 0.999;
  }

  const handles = figure.shapes.flatMap((shape) => {
    const isSelected = shape.handles.some(({ label }) => label === selected.value);
    return shape.handles.filter(({ kind }) => kind !== 'insert' || isSelected);
  });
  return (
    <div
      ref={root}
      class="overlay"
      onPointerDown={create}
      // The browser would take the focus back from the handle that `grab` has given it to.
      onMouseDown={(event) => (event.target as Element).closest('.grip') && event.preventDefault()}
    >
      <svg viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden>
        {figure.shapes.map((shape, index) => (
          <g key={index} class={shape.look}>
            {shape.look === 'kept' && <path class="shade" d={`M-1 -1H2V2H-1Z${path(shape.outline)}`} />}
            <path class="halo" d={path(shape.outline)} />
            <path
              class={isMovable(shape) ? 'outline grip' : 'outline'}
              d={path(shape.outline)}
              onPointerDown={(event) => isMovable(shape) && grab(event, shape.handles[0])}
            />
          </g>
        ))}
      </svg>
      {handles.map((handle) => (
        <button
          key={handle.label}
          type="button"
          class={`handle grip ${handle.kind}`}
          aria-label={handle.label}
          aria-description={`At ${Math.round(handle.at.x)}, ${Math.round(handle.at.y)}. The arrows move it.`}
          aria-current={handle.label === selected.value}
          style={{ left: `${100 * place(handle.at).x}%`, top: `${100 * place(handle.at).y}%` }}
          onPointerDown={(event) => grab(event, handle)}
          onKeyDown={(event) => onKey(event, handle)}
          onFocus={() => select(handle)}
        >
          {handle.kind === 'middle' && <Move size={14} aria-hidden />}
        </button>
      ))}
    </div>
  );
}
