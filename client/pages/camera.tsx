import { useSignal } from '@preact/signals';
import { Activity, Cable, ChevronLeft, Pencil, Share2, SlidersHorizontal } from 'lucide-preact';
import type { JSX } from 'preact';
import { useMemo, useRef } from 'preact/hooks';
import type { StreamInfo } from '../../server/http/schemas.ts';
import { streamPath } from '../connection/address.ts';
import { caller } from '../connection/channel.ts';
import { DrawingArea } from '../drawing/drawing-area.tsx';
import { Drawing } from '../drawing/drawing.ts';
import { deviceCamera } from '../media/device-camera.ts';
import { Blocked, FALLEN_BACK } from '../player/blocked.tsx';
import { RecordButton, SnapshotButton, SoundButton } from '../player/live-controls.tsx';
import { LivePicture, usePlayback } from '../player/live-picture.tsx';
import { Badges, factsOf, OutputFaults } from '../player/stream-status.tsx';
import { FullScreenButton, LayoutPicker, ZoomControls } from '../player/view-controls.tsx';
import type { Layout } from '../player/viewer.tsx';
import { Zoom } from '../player/zoom.ts';
import { hrefOf } from '../route.ts';
import { Scopes } from '../scopes/scopes.tsx';
import { LiveTuning } from '../tuning/live-tuning.tsx';
import { Button } from '../ui/button.tsx';
import { remembered } from '../ui/remembered.ts';
import { useTitle } from '../ui/use-title.ts';
import { ChangeSource, RenameCamera } from './camera-dialogs.tsx';
import { ShareCamera } from './share-dialog.tsx';
import { DeviceCameraButton } from './device-camera-button.tsx';

/** A narrow screen has room for the scopes or the tuning, and starts with the tuning. */
const scopesOpen = remembered<'yes' | 'no'>('scopes', matchMedia('(min-width: 901px)').matches ? 'yes' : 'no');

export function CameraPage({ stream }: { readonly stream: StreamInfo }): JSX.Element {
  const { name } = stream;
  useTitle(name);
  const isAdmin = caller.value!.role === 'admin';
  const layout = useSignal<Layout>('enhanced');
  const heard = useSignal(false);
  const dialog = useSignal<'share' | 'source' | 'rename' | undefined>(undefined);
  const close = (): void => (dialog.value = undefined);
  const zoom = useMemo(() => new Zoom(), []);
  const drawing = useMemo(() => new Drawing(), []);
  const stage = useRef<HTMLElement>(null);
  const playback = usePlayback(name, { stacked: layout.value !== 'enhanced', heard: heard.value });
  const camera = deviceCamera.value?.stream === name ? deviceCamera.value : undefined;
  const [unplayable, unpublishable] = [playback, camera].map((each) => each?.trouble.value.blockage);
  const showScopes = isAdmin && scopesOpen.value === 'yes';
  const toggleScopes = (): void => void (scopesOpen.value = showScopes ? 'no' : 'yes');
  const remedy =
    stream.source === 'whip' ? (
      !camera && <DeviceCameraButton stream={name} />
    ) : (
      <Button icon={Cable} onClick={() => (dialog.value = 'source')}>
        Change the source
      </Button>
    );

  return (
    <main class={`workspace ${isAdmin ? '' : 'bare'} ${showScopes ? 'with-scopes' : ''}`}>
      <header>
        <Button icon={ChevronLeft} label="All cameras" href={hrefOf('cameras')} />
        <h1>{name}</h1>
        <Badges stream={stream} />
        <p class="facts">{factsOf(stream).join(' · ')}</p>
        {isAdmin && (
          <div class="actions">
            <Button class="roomy" icon={Pencil} label="Rename this camera" onClick={() => (dialog.value = 'rename')} />
            <Button
              class="roomy"
              icon={Cable}
              label="Change this camera's source"
              onClick={() => (dialog.value = 'source')}
            />
            <Button class="wide-only" look="quiet" icon={Activity} pressed={showScopes} onClick={toggleScopes}>
              Scopes
            </Button>
            <Button
              class="narrow-only"
              look="quiet"
              icon={showScopes ? SlidersHorizontal : Activity}
              onClick={toggleScopes}
            >
              {showScopes ? 'Tuning' : 'Scopes'}
            </Button>
            <Button class="terse" look="quiet" icon={Share2} label="Share" onClick={() => (dialog.value = 'share')}>
              Share
            </Button>
          </div>
        )}
      </header>
      <section ref={stage} class="stage" aria-label="Player">
        <DrawingArea drawing={drawing} subject={{ path: streamPath(name), chain: stream.chain }}>
          <LivePicture {...{ stream, playback, zoom }} layout={layout.value} remedies={isAdmin && remedy} />
        </DrawingArea>
        {unpublishable ? (
          <Blocked blockage={unpublishable} title="WebRTC cannot connect, so this device's camera cannot be sent." />
        ) : (
          unplayable && <Blocked blockage={unplayable} title={FALLEN_BACK} />
        )}
        {isAdmin && <OutputFaults stream={stream} />}
        <div class="toolbar">
          {isAdmin && <LayoutPicker value={layout.value} onChange={(chosen) => (layout.value = chosen)} />}
          <ZoomControls zoom={zoom} />
          <div class="end">
            <SoundButton stream={stream} heard={heard} />
            <SnapshotButton stream={stream} />
            {isAdmin && <RecordButton stream={stream} />}
            <FullScreenButton target={stage} />
          </div>
        </div>
      </section>
      {showScopes && <Scopes stream={stream} feed={playback.shown.value} />}
      {isAdmin && <LiveTuning stream={stream} drawing={drawing} />}
      {dialog.value === 'share' && <ShareCamera name={name} onClose={close} />}
      {dialog.value === 'rename' && <RenameCamera name={name} onClose={close} />}
      {dialog.value === 'source' && <ChangeSource name={name} onClose={close} />}
    </main>
  );
}
