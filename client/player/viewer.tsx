import { useSignal, useSignalEffect } from '@preact/signals';
import { ChevronsLeftRight } from 'lucide-preact';
import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import type { Size } from '../../pipeline/frame/format.ts';
import { followGestures } from './gestures.ts';
import type { Zoom } from './zoom.ts';

export type Layout = 'enhanced' | 'wipe' | 'side';

interface Props {
  readonly layout: Layout;
  /** Of one picture. */
  readonly size?: Size;
  readonly before?: HTMLElement;
  readonly after?: HTMLElement;
  /** Without it, the picture takes no input. */
  readonly zoom?: Zoom;
  /** Laid on the picture, with its size. */
  readonly overlay?: ComponentChildren;
  /** Laid over the whole viewer. */
  readonly children?: ComponentChildren;
}

/** From this magnification on, pixels are drawn as squares. */
const CRISP_ZOOM = 4;
const WIPE_KEYS: Readonly<Record<string, number>> = {
  ArrowLeft: -0.02,
  ArrowDown: -0.02,
  ArrowRight: 0.02,
  ArrowUp: 0.02,
  PageDown: -0.1,
  PageUp: 0.1,
  Home: -1,
  End: 1,
};

/** Fits a picture, or a pair of them, into the room that it has. Wipe and zoom are styles, so they redraw nothing. */
export function Viewer({ layout, size, before, after, zoom, overlay, children }: Props): JSX.Element {
  const frame = useRef<HTMLDivElement>(null);
  const wipe = useSignal(0.5);
  const shown = before ? layout : 'enhanced';
  const moveWipe = (share: number): void => void (wipe.value = Math.min(1, Math.max(0, share)));
  useEffect(
    () => zoom && followGestures(frame.current!, zoom, (share) => shown === 'wipe' && moveWipe(share)),
    [zoom, shown],
  );
  useSignalEffect(() => {
    const { scale, x, y } = zoom?.view.value ?? { scale: 1, x: 0, y: 0 };
    const { style, classList } = frame.current!;
    style.setProperty('--zoom', `translate(${100 * x}%, ${100 * y}%) scale(${scale})`);
    classList.toggle('magnified', scale > 1);
    classList.toggle('crisp', scale >= CRISP_ZOOM);
  });
  const aspect = size ? size.width / size.height : 16 / 9;

  return (
    <div
      class={`viewer ${aspect > 1 ? 'landscape' : ''}`}
      data-layout={shown}
      style={{ '--aspect': aspect, '--wipe': `${100 * wipe.value}%` }}
    >
      <div
        ref={frame}
        class="frame"
        hidden={!after}
        {...(zoom && { tabIndex: 0, role: 'group', 'aria-label': 'Picture. Plus and minus zoom, and the arrows pan.' })}
      >
        <Pane name="Before" hidden={shown === 'enhanced'} labelled picture={before} />
        <Pane name="After" labelled={shown !== 'enhanced'} picture={after} />
        {overlay}
        {shown === 'wipe' && (
          <div
            class="wipe"
            role="slider"
            tabIndex={0}
            aria-label="Wipe position"
            aria-valuemin={0}
            aria-valuemax={100}
            aria-valuenow={Math.round(100 * wipe.value)}
            onKeyDown={(event) => {
              if (!(event.key in WIPE_KEYS)) return;
              event.preventDefault();
              moveWipe(wipe.value + WIPE_KEYS[event.key]);
            }}
          >
            <span>
              <ChevronsLeftRight size={18} aria-hidden />
            </span>
          </div>
        )}
      </div>
      {children}
    </div>
  );
}

interface PaneProps {
  readonly name: string;
  readonly picture?: HTMLElement;
  readonly labelled: boolean;
  readonly hidden?: boolean;
}

function Pane({ name, picture, labelled, hidden }: PaneProps): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => holder.current!.replaceChildren(...(picture ? [picture] : [])), [picture]);
  return (
    <div class={`pane ${name.toLowerCase()}`} hidden={hidden}>
      <div ref={holder} class="picture" />
      {labelled && <span class="tag">{name}</span>}
    </div>
  );
}
