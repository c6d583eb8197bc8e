import type { Point, Zoom } from './zoom.ts';

const PAN_KEYS: Readonly<Record<string, Point>> = {
  ArrowLeft: { x: 0.1, y: 0 },
  ArrowRight: { x: -0.1, y: 0 },
  ArrowUp: { x: 0, y: 0.1 },
  ArrowDown: { x: 0, y: -0.1 },
};

/**
 * Zooms by wheel, pinch, double click and keys. A drag pans a magnified picture; otherwise, or on the wipe's handle,
 * it goes to `onWipe`. One on a drawing's grip does not pan either. Returns the function that stops listening.
 */
export function followGestures(frame: HTMLElement, zoom: Zoom, onWipe: (share: number) => void): () => void {
  const pointers = new Map<number, PointerEvent>();
  const magnified = (): boolean => zoom.view.peek().scale > 1;
  let wiping = false;

  function locate({ clientX, clientY }: Pick<MouseEvent, 'clientX' | 'clientY'>, near = { clientX, clientY }): Point {
    const panes = [...frame.querySelectorAll('.pane:not([hidden])')].map((pane) => pane.getBoundingClientRect());
    const box = panes.findLast(({ left, top }) => near.clientX >= left && near.clientY >= top) ?? panes[0];
    return { x: (clientX - box.left) / box.width, y: (clientY - box.top) / box.height };
  }

  function move(event: PointerEvent): void {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    pointers.set(event.pointerId, event);
    const other = [...pointers.values()].find((each) => each !== event);
    if (!other && wiping) return onWipe(locate(event).x);
    const [from, to] = [locate(last, event), locate(event)];
    zoom.pan({ x: (to.x - from.x) / pointers.size, y: (to.y - from.y) / pointers.size });
    if (!other) return;
    const gap = ({ clientX, clientY }: PointerEvent): number =>
      Math.max(1, Math.hypot(clientX - other.clientX, clientY - other.clientY));
    const middle = { clientX: (event.clientX + other.clientX) / 2, clientY: (event.clientY + other.clientY) / 2 };
    zoom.by(gap(event) / gap(last), locate(middle));
  }

  function press(event: PointerEvent): void {
    if (event.button !== 0) return;
    frame.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    wiping = pointers.size === 1 && (!magnified() || Boolean((event.target as Element).closest('.wipe, .grip')));
  }

  function wheel(event: WheelEvent): void {
    // A touchpad's pinch comes with `ctrlKey`. A plain wheel is left to scroll the page until the picture is magnified.
    if (!event.ctrlKey && !magnified()) return;
    event.preventDefault();
    zoom.by(Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 100), locate(event));
  }

  function key(event: KeyboardEvent): void {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === '+' || event.key === '=') zoom.by(2);
    else if (event.key === '-') zoom.by(0.5);
    else if (event.key === '0') zoom.reset();
    else if (event.key in PAN_KEYS && event.target === frame && magnified()) zoom.pan(PAN_KEYS[event.key]);
    else return;
    event.preventDefault();
  }

  const listening = new AbortController();
  const options = { signal: listening.signal, passive: false };
  frame.addEventListener('pointerdown', press, options);
  frame.addEventListener('pointermove', move, options);
  frame.addEventListener('lostpointercapture', ({ pointerId }) => pointers.delete(pointerId), options);
  frame.addEventListener('wheel', wheel, options);
  frame.addEventListener('dblclick', (event) => (magnified() ? zoom.reset() : zoom.by(4, locate(event))), options);
  frame.addEventListener('keydown', key, options);
  return () => listening.abort();
}
