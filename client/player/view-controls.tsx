import { Columns2, Maximize, Sparkles, SquareSplitHorizontal, ZoomIn, ZoomOut } from 'lucide-preact';
import type { JSX, RefObject } from 'preact';
import { Button } from '../ui/button.tsx';
import { type Segment, Segments } from '../ui/segments.tsx';
import { report } from '../ui/toast.tsx';
import type { Layout } from './viewer.tsx';
import type { Zoom } from './zoom.ts';

const LAYOUTS: readonly Segment<Layout>[] = [
  { value: 'enhanced', label: 'Enhanced', icon: Sparkles },
  { value: 'wipe', label: 'Wipe', icon: SquareSplitHorizontal },
  { value: 'side', label: 'Side by side', icon: Columns2 },
];

export function LayoutPicker(props: { readonly value: Layout; onChange(layout: Layout): void }): JSX.Element {
  return <Segments class="layouts" label="Before and after" options={LAYOUTS} {...props} />;
}

export function ZoomControls({ zoom }: { readonly zoom: Zoom }): JSX.Element {
  const { scale } = zoom.view.value;
  return (
    <div class="zoom" role="group" aria-label="Zoom">
      <Button icon={ZoomOut} label="Zoom out" onClick={() => zoom.by(0.5)} />
      <button type="button" class="button quiet level" title="Fit the picture" onClick={() => zoom.reset()}>
        {scale === 1 ? 'Fit' : `${Number(scale.toFixed(1))}×`}
      </button>
      <Button icon={ZoomIn} label="Zoom in" onClick={() => zoom.by(2)} />
    </div>
  );
}

interface FullScreenProps {
  readonly target: RefObject<HTMLElement | null>;
}

export function FullScreenButton({ target }: FullScreenProps): JSX.Element {
  function toggle(): void {
    const element = target.current!;
    // An iPhone gives the whole screen to video elements alone.
    const video = element.querySelector<HTMLVideoElement & { webkitEnterFullscreen?(): void }>('video');
    if (document.fullscreenElement) document.exitFullscreen().catch(report);
    else if (document.fullscreenEnabled) element.requestFullscreen().catch(report);
    else if (video?.webkitEnterFullscreen) video.webkitEnterFullscreen();
    else report(new Error('this browser does not allow full screen here'));
  }
  return <Button icon={Maximize} label="Full screen" onClick={toggle} />;
}
